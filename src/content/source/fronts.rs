//! Which documents are rules, known without parsing them again in each new process.
//!
//! The file is only a cache: one that is missing, damaged or of another version is made again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::document::Document;
use super::library::{Entry, Library};
use crate::os::{self, Stamp};
use crate::rules::conditions::Conditions;
use crate::text::problem::Problem;

const VERSION: u32 = 1;
/// Below this many documents no cache is written, since parsing them is as fast as reading it.
const MIN_DOCUMENTS: usize = 50;
/// A cache with this many documents is discarded, which also drops the entries of deleted files.
const MAX_DOCUMENTS: usize = 200_000;
const MAX_FILE_BYTES: u64 = 128 << 20;

/// The keys that say when a document applies, and the line of its globs.
pub(crate) type Front = (Map<String, Value>, usize);

#[derive(Default, Serialize, Deserialize)]
struct SavedFronts {
    version: u32,
    documents: HashMap<PathBuf, (Stamp, Option<Front>)>,
}

#[derive(Default)]
pub(crate) struct Fronts {
    file: Option<PathBuf>,
    saved: Option<SavedFronts>,
    has_changed: bool,
}

/// `None` for a document without globs or conditions.
pub(crate) fn front_of(document: &Document) -> Option<Front> {
    let decides = |key: &str| matches!(key, "globs" | "contains" | "exists") || key.starts_with("requires-");
    let keys = document.front.iter().filter(|(key, _)| decides(key)).map(|(key, value)| (key.clone(), value.clone()));
    (!document.get("globs").is_null() || Conditions::are_in(&document.front))
        .then(|| (keys.collect(), document.line_of("globs")))
}

impl Fronts {
    pub(crate) fn kept_in(folder: &Path) -> Self {
        Self { file: Some(folder.join("fronts.json")), ..Self::default() }
    }

    pub(crate) fn get(&mut self, library: &Library, entry: &Entry) -> Result<Option<Front>, Problem> {
        let Some((path, stamp)) = entry.disk_path().zip(library.stamp(entry)) else {
            return Ok(front_of(&*library.read(entry)?));
        };
        let load = || serde_json::from_slice(&os::read_bytes(self.file.as_ref()?, MAX_FILE_BYTES).ok()?).ok();
        let is_usable = |saved: &SavedFronts| saved.version == VERSION && saved.documents.len() < MAX_DOCUMENTS;
        let saved = self.saved.get_or_insert_with(|| load().filter(is_usable).unwrap_or_default());
        if let Some((_, front)) = saved.documents.get(path).filter(|(known, _)| *known == stamp) {
            return Ok(front.clone());
        }
        let is_settled = stamp.is_settled();
        let front = front_of(&*library.read(entry)?);
        if is_settled && path.to_str().is_some() && saved.documents.len() < MAX_DOCUMENTS {
            saved.documents.insert(path.into(), (stamp, front.clone()));
            self.has_changed = true;
        }
        Ok(front)
    }

    /// Writes the cache, but never creates the config folder. A failure only slows the next process, so it is ignored.
    pub(crate) fn save(&mut self) {
        if let (Some(file), Some(saved)) = (&self.file, &mut self.saved)
            && std::mem::take(&mut self.has_changed)
            && saved.documents.len() >= MIN_DOCUMENTS
            && file.ancestors().nth(2).is_some_and(Path::is_dir)
        {
            saved.version = VERSION;
            let _ = serde_json::to_vec(saved).map(|bytes| os::replace_cache(file, &bytes));
        }
    }
}
