//! Tells whether anything in some folders may have changed, for caches over thousands of files.

use std::path::Path;
use std::time::{Duration, Instant};

use super::events::Events;

/// The system does not report edits behind a symlink or from another machine, so silence is
/// believed only this long.
const TRUST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Watch {
    events: Events,
    /// `None` if some folder is not being watched.
    since: Option<Instant>,
}

impl Watch {
    /// Whether nothing changed since the last time this said no. After a no, the caller looks at
    /// its files again, and calls `add` for each folder before it reads there.
    pub fn is_quiet(&mut self) -> bool {
        let quiet = !self.events.drain() && self.since.is_some_and(|since| since.elapsed() < TRUST);
        if !quiet {
            self.since = Some(Instant::now());
        }
        quiet
    }

    /// A folder that does not exist is covered by the nearest one above it that does.
    pub fn add(&mut self, folder: &Path) {
        if !folder.ancestors().find(|folder| folder.is_dir()).is_some_and(|folder| self.events.add(folder)) {
            self.since = None;
        }
    }
}
