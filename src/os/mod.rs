//! Files, accounts and processes. Calls that differ between systems are in `unix` and `windows`.

mod events;
mod evidence;
mod stamp;
mod sync;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod watch;

use std::fs::{self};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use evidence::{Evidence, Watcher};
pub use stamp::Stamp;
pub use sync::lock;
pub use system::{create_private, default_config_home, is_running, stop_requested};
pub use watch::Watch;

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

/// A text file as editors save it: UTF-8, or UTF-16 behind its BOM. [DOC-4]
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8")),
    }
}

/// Reads a regular file of at most `limit` bytes. A FIFO or device is refused, never waited on.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    decode(&read_bytes(path, limit)?)
}

/// As `read_text`, for a file in which a stray byte must not cost the rest.
pub(crate) fn read_lossy(path: &Path, limit: u64) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path, limit)?).0.into_owned())
}

pub(crate) fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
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
    Ok(bytes)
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

/// Makes a folder, and those above it, for the user alone.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    system::private_folders().recursive(true).create(path)
}

/// Replaces a private file that can be made again, in one step, without waiting for the disk.
pub(crate) fn replace_cache(path: &Path, content: &[u8]) -> io::Result<()> {
    create_private_folder(&path.with_file_name(""))?;
    let draft = path.with_added_extension(format!("{:x}", random_number()));
    let written = create_private(&draft)?.write_all(content).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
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
