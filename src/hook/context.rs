//! Runs the briefing machine for a hook: one small locked file for each context. [HOOK-8]

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::machine::briefing::{Briefing, Effect, Event, Limits, transition};
use crate::os;

const VERSION: u32 = 2;
const PATIENCE: Duration = Duration::from_secs(3);
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_FILES: usize = 2_000;
/// Half a millisecond apart, which outlasts the 16 ms of Windows.
const MAX_CLOCK_TRIES: usize = 40;

/// `notes` are the caller's own, and no rule depends on them.
#[derive(Default, Serialize, Deserialize)]
struct Kept<T> {
    version: u32,
    briefing: Briefing,
    notes: T,
}

pub(crate) struct ContextFile<T> {
    /// The error says why nothing can be kept. Then each hook starts afresh.
    file: Result<File, String>,
    saved_bytes: usize,
    pub state: Briefing,
    pub notes: T,
}

/// A file that is damaged, or of another version, counts as empty.
fn parse<T: Default + DeserializeOwned>(bytes: &[u8]) -> Kept<T> {
    // A save that was killed before it cut the file leaves an old end behind.
    let first = Kept::deserialize(&mut serde_json::Deserializer::from_slice(bytes));
    first.ok().filter(|kept| kept.version == VERSION).unwrap_or_default()
}

/// Another context's notes, without its lock.
pub(crate) fn notes_in<T: Default + DeserializeOwned>(path: &Path) -> T {
    parse(&os::when_free(|| os::read_bytes(path, MAX_FILE_BYTES)).unwrap_or_default()).notes
}

impl<T: Default + Serialize + DeserializeOwned> ContextFile<T> {
    /// The lock ends with the process, however that ends.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = match os::open_private(path, false) {
            Ok(file) => file,
            Err(error) => {
                let file = Err(format!("{} can't be written: {error}", path.parent().unwrap_or(path).display()));
                return Ok(Self { file, saved_bytes: 0, state: Briefing::default(), notes: T::default() });
            }
        };
        os::lock_file(&file, PATIENCE).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => io::Error::new(ErrorKind::TimedOut, "another hook held the context's lock"),
            _ => error,
        })?;
        let mut bytes = Vec::new();
        (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        let Kept { briefing, notes, .. } = parse(&bytes);
        Ok(Self { file: Ok(file), saved_bytes: bytes.len(), state: briefing, notes })
    }

    pub(crate) fn why_not_kept(&self) -> Option<&str> {
        self.file.as_ref().err().map(String::as_str)
    }

    /// The times of files come from a clock that lags by up to a tick. After this, whatever is written
    /// has a later time than `moment`.
    pub(crate) fn wait_for_file_clock(&mut self, moment: SystemTime) {
        for _ in 0..MAX_CLOCK_TRIES {
            let written = self.save().ok().and_then(|()| self.file.as_ref().ok()?.metadata().ok());
            if written.is_none_or(|file| os::changed(&file) > moment + Duration::from_micros(1)) {
                return;
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    pub(crate) fn step(&mut self, event: Event) -> Vec<Effect> {
        let effects;
        (self.state, effects) = transition(Limits::SHIPPED, std::mem::take(&mut self.state), event);
        effects
    }

    pub(crate) fn save(&mut self) -> io::Result<()> {
        let bytes = serde_json::to_vec(&Kept { version: VERSION, briefing: self.state.clone(), notes: &self.notes })?;
        let file = self.file.as_mut().map_err(|reason| io::Error::other(reason.clone()))?;
        // What needs new room goes first. If the disk is full, the old state is then still whole.
        let (head, tail) = bytes.split_at(self.saved_bytes.min(bytes.len()));
        for (start, part) in [(head.len(), tail), (0, head)].into_iter().filter(|(_, part)| !part.is_empty()) {
            file.seek(SeekFrom::Start(start as u64))?;
            file.write_all(part)?;
        }
        self.saved_bytes = bytes.len();
        file.set_len(bytes.len() as u64)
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
    let files = by_age(folder);
    for (at, (changed, _, path)) in files.iter().enumerate() {
        if files.len() - at > MAX_FILES || changed.elapsed().is_ok_and(|age| age > MAX_AGE) {
            let _ = fs::remove_file(path);
        }
    }
}
