//! All that belongs to one tenant. A server without callers has a single one. [TEAM-2]

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::error_type::ErrorType;
use super::failure::Failure;
use super::shelf::Shelves;
use crate::content::source::fronts::Fronts;
use crate::content::source::library::Library;
use crate::os::{self, Watcher};
use crate::store::ConfigStore;
use crate::store::config::Config;
use crate::store::config_file::ConfigFile;
use crate::store::documents::DocumentStore;
use crate::store::sqlite::Sqlite;

/// Of one tenant's stored documents, unless `--max-stored` says otherwise.
const MAX_STORED_BYTES: u64 = 1_000_000_000;
/// In the config folder.
pub(crate) const CACHE_FOLDER: &str = "cache";
/// Another program may hold the lock on a store, and a host waits for its hooks.
const HOOK_PATIENCE: Duration = Duration::from_secs(2);

/// The kind of process that a tenant is opened in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifespan {
    Server,
    Command,
    Hook,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Docroots {
    /// A tenant's own, which lies over the shared one.
    pub own: Option<PathBuf>,
    /// As written: it may hold `~` and variables.
    pub shared: String,
    /// Whether this is the server's only tenant, whose `config.yaml` may name another docroot.
    pub follows_config: bool,
    /// The docroot that it has if none is named, where that is known.
    pub usual: Option<PathBuf>,
    pub allowed: Vec<PathBuf>,
    pub use_builtin: bool,
}

fn is_same_folder(written: &str, folder: &Path) -> bool {
    os::own_path(written).is_ok_and(|path| os::resolve_links(&path) == os::resolve_links(folder))
}

impl Docroots {
    fn is_usual(&self, written: &str) -> bool {
        self.usual.as_ref().is_some_and(|usual| is_same_folder(written, usual))
    }

    /// The shared docroot. `config.yaml` decides, unless it only has the default that was written into it. [DOC-6]
    pub fn in_force<'a>(&'a self, config: &'a Config) -> &'a str {
        let is_chosen = |stored: &&str| self.follows_config && *stored != self.shared && !self.is_usual(stored);
        config.docroot().filter(is_chosen).unwrap_or(&self.shared)
    }

    /// Says so if `--docroot` named a folder in vain, since `config.yaml` names another.
    pub fn overruled_note(&self, config: &Config) -> Option<String> {
        let stored = Some(self.in_force(config)).filter(|stored| *stored != self.shared)?;
        let given = os::own_path(&self.shared).ok().filter(|_| self.usual.is_some() && !self.is_usual(&self.shared))?;
        (!is_same_folder(stored, &given)).then(|| {
            format!(
                "--docroot {} is ignored, because config.yaml names the docroot {stored}. Put a repository's own documents in its .mcp-guide/docs.",
                given.display()
            )
        })
    }
}

pub struct Tenant {
    pub config: Arc<dyn ConfigStore>,
    pub documents: Arc<dyn DocumentStore>,
    pub docroots: Docroots,
    pub(crate) shelves: Shelves,
    pub(crate) max_stored_bytes: u64,
    /// The config folder, where the stores are files.
    pub folder: Option<PathBuf>,
    /// With the docroot that `config.yaml` named when it was made.
    library: Mutex<Option<(String, Arc<Library>)>>,
}

impl Tenant {
    pub fn new(config: Arc<dyn ConfigStore>, documents: Arc<dyn DocumentStore>, docroots: Docroots) -> Self {
        Self {
            config,
            documents,
            docroots,
            shelves: Shelves::default(),
            folder: None,
            max_stored_bytes: MAX_STORED_BYTES,

            library: Mutex::default(),
        }
    }

    /// With its stores and caches in a config folder.
    pub fn in_folder(folder: &Path, docroots: Docroots, life: Lifespan) -> Self {
        let (mut config, mut documents) = (ConfigFile::new(folder), Sqlite::new(folder));
        if life == Lifespan::Hook {
            (config.patience, documents.patience) = (HOOK_PATIENCE, HOOK_PATIENCE);
        }
        // Reports of changes pay only in a process that lasts.
        let watcher = if life == Lifespan::Server { Watcher::listening } else { Watcher::default };
        let mut shelves = Shelves::new(Fronts::kept_in(&folder.join(CACHE_FOLDER)), watcher);
        shelves.last_good = (life == Lifespan::Hook).then(|| folder.join(CACHE_FOLDER).join(LAST_GOOD_FOLDER));
        Self { shelves, folder: Some(folder.into()), ..Self::new(Arc::new(config), Arc::new(documents), docroots) }
    }

    pub(crate) fn storing_at_most(self, bytes: Option<u64>) -> Self {
        Self { max_stored_bytes: bytes.unwrap_or(MAX_STORED_BYTES), ..self }
    }

    /// The docroot in force, if it was named and is not there.
    pub(crate) fn missing_docroot(&self, config: &Config) -> Option<PathBuf> {
        let written = self.docroots.in_force(config);
        let is_named = self.docroots.usual.is_some() && !self.docroots.is_usual(written);
        os::own_path(written).ok().filter(|docroot| is_named && !docroot.is_dir())
    }

    /// Why the documents may not be those that the person expects. [DOC-6]
    pub(crate) fn docroot_doubts(&self, config: &Config) -> Vec<String> {
        let missing = self.missing_docroot(config);
        let missing = missing
            .map(|it| format!("The docroot {} does not exist, so none of its documents are served.", it.display()));
        self.docroots.overruled_note(config).into_iter().chain(missing).collect()
    }

    pub fn library(&self, config: &Config) -> Result<Arc<Library>, Failure> {
        let Docroots { own, allowed, use_builtin, .. } = &self.docroots;
        let docroot = config.docroot().unwrap_or_default();
        let mut known = os::lock(&self.library);
        if let Some((_, library)) = known.as_ref().filter(|(made_for, _)| made_for == docroot) {
            return Ok(library.clone());
        }
        // Without the paths, which may be a client's. [LIFE-10]
        if self.docroots.overruled_note(config).is_some() {
            tracing::warn!("--docroot is ignored, because config.yaml names another docroot");
        }
        if self.missing_docroot(config).is_some() {
            tracing::warn!("the docroot does not exist, so none of its documents are served");
        }
        let shared = os::own_path(self.docroots.in_force(config))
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

/// In the cache folder.
pub(crate) const LAST_GOOD_FOLDER: &str = "project-files";
