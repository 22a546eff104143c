//! Files, accounts and processes. Calls that differ between systems are in `unix` and `windows`.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod watch;

use std::fs::{self, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use system::{create_private, default_config_home, is_running, stop_requested};
pub use watch::Watch;

/// A panic is caught at the request boundary, and must not take later requests with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// 64 hex digits that hold 244 random bits.
pub fn secret() -> String {
    format!("{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple())
}

pub fn random_number() -> u64 {
    // The few fixed bits of one half meet random ones of the other.
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}

pub fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).map_or(0.0, |since| since.as_secs_f64())
}

/// What one `stat` says about a version of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    file: (u64, u64),
    len: u64,
    changed: SystemTime,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self { file: system::file_id(metadata), len: metadata.len(), changed: system::changed(metadata) }
    }

    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|metadata| Self::of(&metadata))
    }

    /// Whether any later edit is sure to change the stamp. File times move in ticks, so what was
    /// read within a tick of the last edit must not be trusted from a cache.
    pub fn is_settled(&self) -> bool {
        let whole_seconds = self.changed.duration_since(UNIX_EPOCH).is_ok_and(|since| since.subsec_nanos() == 0);
        let tick = Duration::from_millis(if whole_seconds { 2_000 } else { 20 });
        self.changed.elapsed().map_or_else(|ahead| ahead.duration() > tick, |age| age > tick)
    }
}

/// A text file as editors save it: UTF-8, or UTF-16 behind its BOM. [DOC-4]
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8")),
    }
}

/// Reads a regular file of at most `limit` bytes. A FIFO or device is refused, never waited on.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let file = system::open_without_waiting(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
    }
    if metadata.len() > limit {
        let message = format!("it has {} bytes, and the limit is {limit}; split it", metadata.len());
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or_default());
    file.take(limit).read_to_end(&mut bytes)?;
    decode(&bytes)
}

/// Replaces a file's content in one step, and returns once that is on disk. A symlink stays one,
/// and the file keeps its permissions. The caller keeps other writers away.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let dangling = || fs::read_link(path).map(|target| path.with_file_name("").join(target));
    let target = std::path::absolute(fs::canonicalize(path).or_else(|_| dangling()).unwrap_or_else(|_| path.into()))?;
    let folder = target.with_file_name("");
    fs::create_dir_all(&folder)?;
    // A fixed name, so that killed processes leave at most one behind.
    let draft = target.with_added_extension("saving");
    let written = (|| {
        let mut file = fs::File::create(&draft)?;
        if let Ok(existing) = fs::metadata(&target) {
            file.set_permissions(existing.permissions())?;
        }
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&draft, &target)
    })();
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.and_then(|()| system::sync_folder(&folder))
}

/// Expands `~`, `~user`, `$VAR` and `${VAR}` with this process's accounts and environment.
/// [PATH-2] [PATH-5]
pub fn expand(text: &str) -> Result<String, String> {
    let variables =
        |text| shellexpand::env(text).map_err(|error| format!("the variable {} is not set", error.var_name));
    let Some(rest) = text.strip_prefix('~') else { return Ok(variables(text)?.into_owned()) };
    let (user, rest) = rest.split_at(rest.find(['/', '\\']).unwrap_or(rest.len()));
    let home = if user.is_empty() { std::env::home_dir() } else { system::home_of(user) };
    let home = home.ok_or_else(|| format!("~{user} names no account with a home folder"))?;
    Ok(format!("{}{}", home.display(), variables(rest)?))
}

/// One of the server's own paths, expanded and made absolute. [PATH-5]
pub fn own_path(text: &str) -> Result<PathBuf, String> {
    std::path::absolute(expand(text)?).map_err(|error| error.to_string())
}

/// Resolves the symlinks in as much of the path as exists.
pub fn resolve_links(path: &Path) -> PathBuf {
    let resolved =
        path.ancestors().find_map(|part| Some((fs::canonicalize(part).ok()?, path.strip_prefix(part).ok()?)));
    resolved.map_or_else(|| path.into(), |(real, rest)| real.components().chain(rest.components()).collect())
}
