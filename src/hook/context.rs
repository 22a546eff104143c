//! Runs the briefing machine for a hook: one small locked file for each context. [HOOK-8]

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::machine::briefing::{Briefing, Effect, Event, Limits, Part, Via, transition};
use crate::os;

const VERSION: u32 = 2;
const PATIENCE: Duration = Duration::from_secs(3);
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_FILES: usize = 2_000;

/// `notes` are the caller's own, and no rule depends on them.
#[derive(Default, Serialize, Deserialize)]
struct Kept<T> {
    version: u32,
    briefing: Briefing,
    notes: T,
}

pub(crate) struct ContextFile<T> {
    file: File,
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
        let file = os::open_private(path, false)?;
        os::lock_file(&file, PATIENCE).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => io::Error::new(ErrorKind::TimedOut, "another hook held the context's lock"),
            _ => error,
        })?;
        let mut bytes = Vec::new();
        (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        let Kept { briefing, notes, .. } = parse(&bytes);
        Ok(Self { file, state: briefing, notes })
    }

    pub(crate) fn step(&mut self, event: Event) -> Vec<Effect> {
        let effects;
        (self.state, effects) = transition(Limits::SHIPPED, std::mem::take(&mut self.state), event);
        effects
    }

    pub(crate) fn save(&mut self) -> io::Result<()> {
        let bytes = serde_json::to_vec(&Kept { version: VERSION, briefing: self.state.clone(), notes: &self.notes })?;
        self.file.rewind()?;
        self.file.write_all(&bytes)?;
        self.file.set_len(bytes.len() as u64)
    }

    /// A refusal that could not be counted might be repeated for ever, so the first save comes before
    /// the print. A text counts as given only after it.
    pub(crate) fn print(
        &mut self,
        via: Via,
        parts: Vec<Part>,
        print: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        self.save()?;
        print()?;
        self.step(Event::Printed { via, parts });
        // If this fails, the text is only given again.
        let _ = self.save();
        Ok(())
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
