//! Runs the briefing machine for a hook, on one context's file.

use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::locked::{LockedFile, peek};
use crate::machine::briefing::{Briefing, Effect, Event, Limits, transition};
use crate::os;

/// Half a millisecond apart, which outlasts the 16 ms of Windows.
const MAX_CLOCK_TRIES: usize = 40;

/// `notes` are the caller's own, and no rule depends on them.
pub(crate) struct ContextFile<T> {
    locked: LockedFile,
    pub state: Briefing,
    pub notes: T,
}

/// Another context's notes, without its lock.
pub(crate) fn notes_in<T: Default + DeserializeOwned>(path: &Path) -> T {
    peek::<(Briefing, T)>(path).1
}

impl<T: Default + Serialize + DeserializeOwned> ContextFile<T> {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let (locked, (state, notes)) = LockedFile::open(path)?;
        Ok(Self { locked, state, notes })
    }

    pub(crate) fn why_not_kept(&self) -> Option<&str> {
        self.locked.file.as_ref().err().map(String::as_str)
    }

    /// The times of files come from a clock that lags by up to a tick. After this, whatever is written
    /// has a later time than `moment`.
    pub(crate) fn wait_for_file_clock(&mut self, moment: SystemTime) {
        for _ in 0..MAX_CLOCK_TRIES {
            let written = self.save().ok().and_then(|()| self.locked.file.as_ref().ok()?.metadata().ok());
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

    /// The file's time says when a hook last ran, so it is always written.
    pub(crate) fn save(&mut self) -> io::Result<()> {
        self.locked.save(&(&self.state, &self.notes), true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_written_after_the_wait_is_later_than_its_moment() {
        let folder = tempfile::tempdir().unwrap();
        let mut context = ContextFile::<u8>::open(&folder.path().join("context")).unwrap();
        for number in 0..5 {
            let (moment, file) = (SystemTime::now(), folder.path().join(number.to_string()));
            context.wait_for_file_clock(moment);
            std::fs::write(&file, "").unwrap();
            assert!(os::changed(&file.metadata().unwrap()) > moment);
        }
    }
}
