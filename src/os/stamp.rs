//! Versions of files.

use std::fs::{self, Metadata};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::system;

/// What one `stat` says about a version of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Stamp {
    file: (u64, u64),
    len: u64,
    changed: SystemTime,
}

/// The file's identity, its length and the time of its last change.
impl From<((u64, u64), u64, SystemTime)> for Stamp {
    fn from((file, len, changed): ((u64, u64), u64, SystemTime)) -> Self {
        Self { file, len, changed }
    }
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self { file: system::file_id(metadata), len: metadata.len(), changed: system::changed(metadata) }
    }

    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|metadata| Self::of(&metadata))
    }

    /// Whether any later edit is sure to change the stamp. File times move in ticks, so what was
    /// read within a tick of the last edit must not be trusted from a cache.
    pub(crate) fn is_settled(&self) -> bool {
        let whole_seconds = self.changed.duration_since(UNIX_EPOCH).is_ok_and(|since| since.subsec_nanos() == 0);
        let tick = Duration::from_millis(if whole_seconds { 2_000 } else { 20 });
        self.changed.elapsed().map_or_else(|ahead| ahead.duration() > tick, |age| age > tick)
    }
}
