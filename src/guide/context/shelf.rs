//! What is kept of a project between requests.
//!
//! A shelf is shared by the interactions on its root, so it holds only what is stored, and nothing
//! that an agent has told its Session. [LIFE-8]

use super::shared::Shared;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::content::source::corpus::Corpus;
use crate::content::source::document::Document;
use crate::content::source::fronts::Fronts;
use crate::content::source::library::{Entry, Library};
use crate::content::source::search::Index;
use crate::os::{self, Evidence, Watcher};
use crate::root::Identity;
use crate::rules::conditions::Conditions;
use crate::rules::{Repository, Scope, globs};
use crate::store::documents::Stored;
use crate::store::project::Project;
use crate::text::problem::Problem;

/// Past this many projects, the shelf that was used longest ago is dropped.
const MAX_SHELVES: usize = 128;

pub struct Shelves {
    /// By project, the most recently used last.
    shelves: Mutex<Vec<(String, Arc<Mutex<Shelf>>)>>,
    /// By root. Apart from the shelves, which a long walk may hold.
    shared: Mutex<HashMap<String, Arc<Shared>>>,
    pub(crate) corpus: Mutex<Option<Arc<Mutex<Corpus>>>>,
    pub(crate) fronts: Mutex<Fronts>,
    /// Two, so that an agent's edits in its repository do not put the docroot in doubt.
    pub(crate) docroot_watcher: Watcher,
    pub(crate) repository_watcher: Arc<Watcher>,
}

impl Default for Shelves {
    fn default() -> Self {
        Self::new(Fronts::default(), Watcher::listening)
    }
}

impl Shelves {
    pub(crate) fn new(fronts: Fronts, watcher: fn() -> Watcher) -> Self {
        let (shelves, corpus, shared) = Default::default();
        Self {
            shelves,
            shared,
            corpus,
            fronts: fronts.into(),
            docroot_watcher: watcher(),
            repository_watcher: watcher().into(),
        }
    }

    pub(crate) fn shared(&self, root: &str, own_library: &Arc<Library>) -> Option<Arc<Shared>> {
        let known = os::lock(&self.shared).get(root).cloned();
        known.filter(|known| known.is_current(own_library)).or_else(|| {
            let (read, mut all) = (Arc::new(Shared::read(root, own_library)?), os::lock(&self.shared));
            if all.len() == MAX_SHELVES {
                all.clear();
            }
            all.insert(root.into(), read.clone());
            Some(read)
        })
    }

    pub(crate) fn of(&self, identity: &Identity) -> Arc<Mutex<Shelf>> {
        let (key, mut shelves) = (format!("{}-{}", identity.name, identity.hash), os::lock(&self.shelves));
        let known = shelves.iter().rposition(|(held, _)| *held == key).map(|at| shelves.remove(at).1);
        if shelves.len() == MAX_SHELVES {
            shelves.remove(0);
        }
        let shelf = known.unwrap_or_default();
        shelves.push((key, shelf.clone()));
        shelf
    }
}

/// A document of one of the project's categories.
pub struct Shelved {
    pub category: String,
    pub file: String,
    pub path: Arc<str>,
    pub document: Arc<Document>,
    pub globs: Vec<String>,
}

#[derive(Default)]
pub struct Catalogue {
    pub documents: Vec<Shelved>,
    /// Owners are positions in `documents`.
    pub matcher: globs::Matcher,
    pub problems: Vec<Problem>,
    pub(crate) made_from: Option<MadeFrom>,
}

pub(crate) struct MadeFrom {
    pub(crate) project: Arc<Project>,
    pub(crate) library: Arc<Library>,
    pub(crate) stored: Vec<Arc<[Stored]>>,
    pub(crate) evidence: Evidence,
}

/// The documents that are rules. Their texts are read only when they apply.
#[derive(Default)]
pub(crate) struct Scoped {
    pub documents: Vec<ScopedDocument>,
    /// Owners are positions in `documents`.
    pub matcher: globs::Matcher,
    pub problems: Vec<Problem>,
    pub made_from: Option<MadeFrom>,
}

pub(crate) struct ScopedDocument {
    pub category: String,
    pub file: String,
    pub path: Arc<str>,
    pub held: Held,
    pub conditions: Conditions,
    pub globs: Vec<String>,
}

pub(crate) enum Held {
    File(Entry),
    Stored(Arc<Document>),
}

#[derive(Default)]
pub struct Shelf {
    pub catalogue: Arc<Catalogue>,
    pub repository: Option<Repository>,
    pub(crate) scoped: Arc<Scoped>,
    pub(crate) index: Option<Index>,
    pub(crate) indexed: (Arc<Catalogue>, Vec<Arc<Scope>>, Evidence),
}
