//! All that belongs to one tenant. A server without callers has a single one. [TEAM-2]

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::shelf::Shelves;
use crate::content::source::fronts::Fronts;
use crate::content::source::library::Library;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::os::{self, Watcher};
use crate::store::ConfigStore;
use crate::store::config::Config;
use crate::store::documents::DocumentStore;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Docroots {
    /// A tenant's own, which lies over the shared one.
    pub own: Option<PathBuf>,
    /// As written: it may hold `~` and variables.
    pub shared: String,
    /// Whether this is the server's only tenant, whose `config.yaml` may name another docroot.
    pub follows_config: bool,
    pub allowed: Vec<PathBuf>,
    pub use_builtin: bool,
}

pub struct Tenant {
    pub config: Arc<dyn ConfigStore>,
    pub documents: Arc<dyn DocumentStore>,
    pub docroots: Docroots,
    pub(crate) shelves: Shelves,
    /// With the docroot that it was made for.
    library: Mutex<Option<(String, Arc<Library>)>>,
}

impl Tenant {
    pub fn new(config: Arc<dyn ConfigStore>, documents: Arc<dyn DocumentStore>, docroots: Docroots) -> Self {
        Self { config, documents, docroots, shelves: Shelves::default(), library: Mutex::default() }
    }

    /// With a folder for what can be made again. A process that soon ends takes no reports of changes.
    pub(crate) fn caching_in(self, folder: &Path, is_lasting: bool) -> Self {
        let watcher = if is_lasting { Watcher::listening } else { Watcher::default };
        Self { shelves: Shelves::new(Fronts::kept_in(folder), watcher), ..self }
    }

    pub fn library(&self, config: &Config) -> Result<Arc<Library>, Failure> {
        let Docroots { own, shared, follows_config, allowed, use_builtin } = &self.docroots;
        let docroot = config.docroot().filter(|_| *follows_config).unwrap_or(shared);
        let mut known = os::lock(&self.library);
        if let Some((_, library)) = known.as_ref().filter(|(made_for, _)| made_for == docroot) {
            return Ok(library.clone());
        }
        let shared = os::own_path(docroot)
            .map_err(|reason| Failure::of(ErrorType::ConfigRead, format!("The docroot can't be found: {reason}.")))?;
        let library =
            Arc::new(Library::new(own.iter().cloned().chain([shared]).collect(), allowed.clone(), *use_builtin));
        *known = Some((docroot.into(), library.clone()));
        Ok(library)
    }

    /// Whether the topmost docroot is this tenant's alone, so that its tools may add folders there.
    pub fn owns_docroot(&self) -> bool {
        self.docroots.follows_config || self.docroots.own.is_some()
    }
}
