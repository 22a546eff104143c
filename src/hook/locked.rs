//! A small private file of state, which one hook at a time holds. [HOOK-8]

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::os;

const VERSION: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(3);
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_FILES: usize = 2_000;
const MAX_FOLDER_BYTES: u64 = 512 << 20;

#[derive(Default, Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,

    state: T,
}

pub(crate) struct LockedFile {
    /// The error says why nothing can be kept. Then each hook starts afresh.
    pub file: Result<File, String>,
    saved: Vec<u8>,
}

/// A file that is damaged, or of another version, counts as empty.
fn parse<T: Default + DeserializeOwned>(bytes: &[u8]) -> T {
    // A save that was killed before it cut the file leaves an old end behind.
    let first = Versioned::deserialize(&mut serde_json::Deserializer::from_slice(bytes));
    first.ok().filter(|kept: &Versioned<T>| kept.version == VERSION).unwrap_or_default().state
}

/// Another hook's state, without its lock.
pub(crate) fn peek<T: Default + DeserializeOwned>(path: &Path) -> T {
    parse(&os::when_free(|| os::read_bytes(path, MAX_FILE_BYTES)).unwrap_or_default())
}

impl LockedFile {
    pub(crate) fn unkept(reason: String) -> Self {
        Self { file: Err(reason), saved: Vec::new() }
    }

    /// The lock ends with the process, however that ends.
    pub(crate) fn open<T: Default + DeserializeOwned>(path: &Path) -> io::Result<(Self, T)> {
        let file = match os::open_private(path, false) {
            Ok(file) => file,
            Err(error) => {
                let reason = format!("{} can't be written: {error}", path.parent().unwrap_or(path).display());
                return Ok((Self::unkept(reason), T::default()));
            }
        };
        os::lock_file(&file, PATIENCE).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => io::Error::new(ErrorKind::TimedOut, "another hook held the context's lock"),
            _ => error,
        })?;
        let mut saved = Vec::new();
        (&file).take(MAX_FILE_BYTES).read_to_end(&mut saved)?;
        let state = parse(&saved);
        Ok((Self { file: Ok(file), saved }, state))
    }

    /// With `is_forced` it writes even what the file holds already.
    pub(crate) fn save(&mut self, state: &impl Serialize, is_forced: bool) -> io::Result<()> {
        let bytes = serde_json::to_vec(&Versioned { version: VERSION, state })?;
        let file = self.file.as_mut().map_err(|reason| io::Error::other(reason.clone()))?;
        if bytes == self.saved && !is_forced {
            return Ok(());
        }
        // What needs new room goes first. If the disk is full, the old state is then still whole.
        let (head, tail) = bytes.split_at(self.saved.len().min(bytes.len()));
        for (start, part) in [(head.len(), tail), (0, head)].into_iter().filter(|(_, part)| !part.is_empty()) {
            file.seek(SeekFrom::Start(start as u64))?;
            file.write_all(part)?;
        }
        self.saved = bytes;
        file.set_len(self.saved.len() as u64)
    }
}

/// A folder's files with the times of their last change, the oldest first.
pub(crate) fn by_age(folder: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let described = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut files = Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().filter_map(described));
    files.sort();
    files
}

/// Removes the files that are old, or too many.
pub(crate) fn prune(folder: &Path) {
    let mut total = 0;
    for (newer, (changed, size, path)) in by_age(folder).into_iter().rev().enumerate() {
        total += size;
        if newer >= MAX_FILES || total > MAX_FOLDER_BYTES || changed.elapsed().is_ok_and(|age| age > MAX_AGE) {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_keeps_its_newest_files_up_to_its_size() {
        let folder = tempfile::tempdir().unwrap();
        for (age, bytes) in [1, MAX_FOLDER_BYTES - 1, 1].into_iter().enumerate() {
            let file = File::create(folder.path().join(age.to_string())).unwrap();
            file.set_len(bytes).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age as u64)).unwrap();
        }
        prune(folder.path());
        assert_eq!(["0", "1", "2"].map(|name| folder.path().join(name).exists()), [true, true, false]);
    }

    #[test]
    fn a_state_that_is_the_same_is_written_only_if_that_is_forced() {
        let folder = tempfile::tempdir().unwrap();
        let (mut locked, _) = LockedFile::open::<u8>(&folder.path().join("state")).unwrap();
        let is_written = |(state, is_forced): (u8, bool)| {
            locked.file.as_ref().unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            locked.save(&state, is_forced).unwrap();
            by_age(folder.path())[0].0 > SystemTime::UNIX_EPOCH
        };
        assert_eq!([(1, false), (1, false), (1, true)].map(is_written), [true, false, true]);
    }
}
