//! What is kept of a project between requests.
//!
//! A shelf is shared by the interactions on its root, so it holds only what is stored, and nothing
//! that an agent has told its Session. [LIFE-8]

use super::documents::{CategoryFile, DocumentRules};
use super::layered::Layers;
use super::made_from::MadeFrom;
use super::repository::Repository;
use crate::content::source::corpus::Corpus;
use crate::content::source::document::Document;
use crate::content::source::fronts::Fronts;
use crate::content::source::library::Library;
use crate::content::source::search::SearchIndex;
use crate::os::{self, Evidence, Watcher};
use crate::root::Identity;
use crate::rules::scope::Scope;
use crate::text::problem::Problem;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// Past this many projects, the shelf that was used longest ago is dropped.
const MAX_SHELVES: usize = 128;

pub(crate) struct Shelves {
    /// By project, the most recently used last.
    shelves: Mutex<Vec<(String, Arc<Mutex<Shelf>>)>>,
    /// By root. Apart from the shelves, which a long walk may hold.
    shared: Mutex<HashMap<String, Arc<Layers>>>,
    pub(crate) corpus: Mutex<Option<Arc<Mutex<Corpus>>>>,
    pub(crate) fronts: Mutex<Fronts>,
    /// Two, so that an agent's edits in its repository do not put the docroot in doubt.
    pub(crate) docroot_watcher: Watcher,
    pub(crate) repository_watcher: Arc<Watcher>,
    /// For a hook: the folder that keeps each project file as it last could be read.
    pub(crate) last_good: Option<std::path::PathBuf>,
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
            last_good: None,
            docroot_watcher: watcher(),
            repository_watcher: watcher().into(),
        }
    }

    pub(crate) fn layers(&self, root: &str, own_library: &Arc<Library>) -> Option<Arc<Layers>> {
        let known = os::lock(&self.shared).get(root).cloned();
        known.filter(|known| known.is_current(own_library)).or_else(|| {
            let (read, mut all) =
                (Arc::new(Layers::read(root, own_library, self.last_good.as_deref())?), os::lock(&self.shared));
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

/// Every document of the project's categories, for search.
#[derive(Default)]
pub(crate) struct Catalogue {
    pub documents: Vec<(CategoryFile, Arc<Document>)>,
    pub problems: Vec<Problem>,
    pub made_from: Option<MadeFrom>,
}

#[derive(Default)]
pub(crate) struct Shelf {
    pub catalogue: Arc<Catalogue>,
    pub repository: Option<Repository>,
    pub document_rules: Option<Arc<DocumentRules>>,
    pub(crate) index: Option<SearchIndex>,
    pub(crate) indexed: (Arc<Catalogue>, Vec<Arc<Scope>>, Evidence),
}
