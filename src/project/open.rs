//! `Project`: one root, with the settings and documents that one tenant has for it.
//!
//! Opening it reads nothing. Each part is read when it is first needed, since most runs of a hook need few.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::failure::Failure;
use super::layered::Layers;
use super::made_from::MadeFrom;
use super::new_entry;
use super::repository::Repository;
use super::shelf::Shelf;
use super::tenant::Tenant;
use crate::content::source::library::Library;
use crate::content::view::scene::{Computed, Notes, Reader, Scene};
use crate::hosts::agent::Agent;
use crate::machine::access::{self, Action, Role, Toolset};
use crate::machine::tasks::Task;
use crate::os::{self, Evidence};
use crate::repo::site::Site;
use crate::rules::finder::{FOLDER, Misnamed};
use crate::store::config::Config;
use crate::store::documents::{SHARED, Stored, owner};
use crate::store::project::ProjectEntry;

/// The server's tools. They work on projects, so a project knows them only by this.
pub(crate) trait KnownTools {
    fn action_of(&self, name: &str) -> Option<Action>;
}

/// How a template refers to the server's prompt and tools.
#[derive(Clone, Copy)]
pub(crate) struct Naming<'a> {
    pub prompt_name: &'a str,
    /// With its `_`, or empty.
    pub tool_prefix: &'a str,
    pub tools: &'a dyn KnownTools,
    pub role: Role,
    pub toolset: Toolset,
}

impl Naming<'_> {
    pub(crate) fn has_tool(&self, name: &str) -> bool {
        self.tools.action_of(name).is_some_and(|action| access::allows(self.role, self.toolset, action))
    }
}

pub(crate) struct Project<'a> {
    pub tenant: &'a Tenant,
    pub site: Arc<Site>,
    /// False where the root is the client's, and not this machine's. [RULE-2]
    pub may_read_root: bool,
    pub naming: Naming<'a>,
    /// All that was left out, for whoever asked.
    pub notes: Rc<Notes>,
    /// The way to the root from where paths start, which for a hook is the top of the checkout.
    pub lead: String,
    /// The name of the host that asks, where that is known. The project file may disable a rule for it.
    pub host: Option<&'static str>,
    /// A command or a hook looks once and ends, so it keeps what it has read here, and does not check it again.
    /// A server has none, and shares its tenant's.
    pub own_shelf: Option<Mutex<Shelf>>,
    pub loaded: OnceCell<Result<Settings, Failure>>,
}

/// The person's settings for a project, with what its repository's `.mcp-guide` decides in their place.
pub(crate) struct Settings {
    pub config: Arc<Config>,
    pub entry: Arc<ProjectEntry>,
    /// Without the project file.
    pub own_entry: Arc<ProjectEntry>,
    pub library: Arc<Library>,
    /// Without the repository's layers.
    pub own_library: Arc<Library>,
    pub layers: Option<Arc<Layers>>,
    /// Whose stored documents it sees: its own, its main checkout's, and the shared ones. [DOC-7]
    pub owners: Vec<String>,
}

pub(crate) fn are_same<T: ?Sized>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| Arc::ptr_eq(a, b))
}

impl<'a> Project<'a> {
    pub(crate) fn new(tenant: &'a Tenant, site: Arc<Site>, may_read_root: bool, naming: Naming<'a>) -> Self {
        let (notes, lead, own_shelf, loaded) = Default::default();
        Self { tenant, site, may_read_root, naming, notes, lead, host: None, own_shelf, loaded }
    }

    pub(crate) fn settings(&self) -> Result<&Settings, Failure> {
        self.loaded.get_or_init(|| self.load(self.tenant.config.load()?)).as_ref().map_err(Failure::clone)
    }

    /// For a caller that has the configuration already.
    pub(crate) fn with_config(self, config: Arc<Config>) -> Result<Self, Failure> {
        Ok(Self { loaded: Ok(self.load(config)?).into(), ..self })
    }

    /// Where no entry is stored, the project has what a new one would. [CONF-1]
    fn load(&self, config: Arc<Config>) -> Result<Settings, Failure> {
        let (site, own_library) = (&self.site, self.tenant.library(&config)?);
        let main = self.may_read_root.then(|| site.main_identity()).flatten();
        let own = match new_entry::stored(&config, site) {
            Ok(entry) => entry,
            Err(ignored) => {
                if let Some(reason) = ignored {
                    self.notes.add(format!(
                        "The stored entry {} is ignored, because {reason}. These are the settings of a new project.",
                        site.key
                    ));
                }
                new_entry::read(&config, site, &new_entry::make(&own_library, &config, site, main)?.0)?
            }
        };
        // The project file is read where rule files are. Without one, that costs a `stat`. [SHARE-1] [RULE-2]
        let has_folder =
            self.may_read_root && site.up_to_top().iter().any(|folder| folder.join(FOLDER).symlink_metadata().is_ok());
        let layers = has_folder.then(|| self.tenant.shelves.layers(site.root.as_str(), &own_library)).flatten();
        for problem in layers.iter().flat_map(|layers| &layers.problems) {
            self.notes.left_out(problem);
        }
        Ok(Settings {
            entry: Layers::entry_with(layers.as_deref(), own.clone(), &config.global_flags),
            own_entry: own,
            library: layers.as_ref().map_or(&own_library, |layers| &layers.library).clone(),
            owners: [&site.identity].into_iter().chain(main).map(owner).chain([SHARED.into()]).collect(),
            config,
            own_library,
            layers,
        })
    }

    /// What a template can see when it is rendered for `reader`.
    pub(crate) fn scene<'s>(&'s self, reader: &'s dyn Reader) -> Result<Scene<'s>, Failure> {
        let Settings { config, entry, library, owners, .. } = self.settings()?;
        let (documents, notes, computed) = (&*self.tenant.documents, &*self.notes, Computed::default());
        Ok(Scene {
            library,
            config,
            project: Some(entry),
            documents,
            owners,
            is_tenants: false,
            reader,
            notes,
            computed,
        })
    }

    /// Lends the shelf, whose repository is up to date. It has none where the root may not be read.
    pub(crate) fn with_shelf<T>(&self, work: impl FnOnce(&mut Shelf) -> T) -> T {
        if let Some(shelf) = &self.own_shelf {
            return work(&mut os::lock(shelf));
        }
        let (root, shelves) = (self.site.root.as_str(), &self.tenant.shelves);
        let shelf = shelves.of(&self.site.identity);
        let shelf = &mut *os::lock(&shelf);
        let open = || Repository::around(root, shelves.repository_watcher.clone(), Misnamed::Name);
        let known = shelf.repository.take().filter(|known| self.may_read_root && known.is_still_at(root));
        shelf.repository = known.or_else(|| self.may_read_root.then(open)?);
        if let Some(repository) = &mut shelf.repository {
            repository.refresh();
        }
        shelves.docroot_watcher.catch_up();
        work(shelf)
    }

    /// `None` where the root may not be read.
    pub(crate) fn with_repository<T>(&self, work: impl FnOnce(&mut Repository) -> T) -> Option<T> {
        self.with_shelf(|shelf| shelf.repository.as_mut().map(work))
    }

    pub(crate) fn note_if_unread(&self, shelf: &Shelf) {
        if shelf.repository.is_none() {
            self.notes.add("Only the docroot was used: this server can't read the project's own folder.");
        }
    }

    fn stored(&self, settings: &Settings) -> Vec<Arc<[Stored]>> {
        let list = |name: &String| self.tenant.documents.list(&settings.owners, name).unwrap_or_default().0;
        settings.entry.categories.keys().flat_map(list).collect()
    }

    /// Whether `make` would make the same again.
    pub(crate) fn is_current(&self, made_from: &Option<MadeFrom>) -> bool {
        let (Some(old), Ok(settings)) = (made_from, self.settings()) else { return false };
        let is_same_entry = Arc::ptr_eq(&old.entry, &settings.entry)
            || (old.entry.categories == settings.entry.categories
                && old.entry.collections == settings.entry.collections
                && old.entry.flags == settings.entry.flags);
        is_same_entry
            && Arc::ptr_eq(&old.library, &settings.library)
            && are_same(&old.stored, &self.stored(settings))
            && old.evidence.holds(&self.tenant.shelves.docroot_watcher)
    }

    /// Makes something of the project's documents, and tells what from.
    pub(crate) fn make<T>(&self, make: impl FnOnce(&Scene<'_>, &ProjectEntry) -> T) -> Result<(T, MadeFrom), Failure> {
        let settings = self.settings()?;
        let (entry, library, stored) = (settings.entry.clone(), settings.library.clone(), self.stored(settings));
        let (made, evidence) = self.recording(|scene| make(scene, &entry))?;
        Ok((made, MadeFrom { entry, library, stored, evidence }))
    }

    /// What is made here is shared, so it is rendered for nobody in particular.
    pub(crate) fn recording<T>(&self, make: impl FnOnce(&Scene<'_>) -> T) -> Result<(T, Evidence), Failure> {
        let scene = self.scene(self)?;
        let (made, evidence) =
            scene.library.recording(|library| make(&Scene { library, computed: Computed::default(), ..scene }));
        Ok((made, evidence.watched(&self.tenant.shelves.docroot_watcher)))
    }
}

/// Nobody in particular: no client, and nothing that an agent has reported.
impl Reader for Project<'_> {
    fn agent(&self) -> Value {
        Agent::named("").template_view(("", ""))
    }

    fn export_folder(&self) -> &'static str {
        Agent::named("").export_folder()
    }

    fn protocol(&self) -> &'static str {
        ""
    }

    fn root(&self) -> Option<&str> {
        Some(self.site.root.as_str())
    }

    fn prompt_name(&self) -> &str {
        self.naming.prompt_name
    }

    fn tool_prefix(&self) -> &str {
        self.naming.tool_prefix
    }

    fn has_tool(&self, name: &str) -> bool {
        self.naming.has_tool(name)
    }

    fn task_data(&self, _: Task) -> Value {
        Value::Null
    }

    fn running_tasks(&self) -> Vec<Task> {
        Vec::new()
    }
}
