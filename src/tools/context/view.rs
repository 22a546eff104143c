//! What one caller can see at one moment.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use super::caller::Caller;
use super::enabled::enabled;
use super::fit::Fit;
use super::server::Guide;
use crate::content::source::library::Library;
use crate::content::view::scene::{Computed, Notes, Reader, Scene};
use crate::hosts::AgentHost;
use crate::hosts::agent::Agent;
use crate::hosts::facts::Facts;
use crate::machine::Era;
use crate::machine::access::{Action, Role};
use crate::machine::tasks::{Enabled, Task};
use crate::project::failure::Failure;
use crate::project::layered::Layers;
use crate::project::open::{KnownTools, Naming, Project, Settings};
use crate::repo::site::Site;
use crate::session::bound::BoundSession;
use crate::session::request::Ledger;
use crate::store::StoreError;
use crate::store::config::Config;
use crate::store::project::ProjectEntry;

/// The server's tools. They depend on `View`, so `View` reaches them through this trait to avoid an import cycle.
pub(crate) trait Toolbox: KnownTools {
    /// Returns the definition of every tool that the role may use, unlisted tools included.
    fn definitions(&self, guide: &Guide, role: Role) -> Vec<Value>;
}

pub(crate) struct View<'a> {
    pub guide: &'a Guide,
    pub toolbox: &'a dyn Toolbox,
    pub caller: &'a Caller,
    pub ledger: &'a dyn Ledger,
    pub session: Option<Arc<BoundSession>>,
    pub fit: Option<&'a Fit>,
    pub config: Arc<Config>,
    /// Once there is a project, this library includes the repository's layers.
    pub library: Arc<Library>,
    pub own_library: Arc<Library>,
    /// The Session's project, or a project that is read without being bound, which the core never sees.
    project: Option<Project<'a>>,
    /// If loading failed, the fields above are empty, and the view is used only to deliver an instruction.
    pub loaded: Result<(), Failure>,
    pub has_stored: Cell<bool>,
    pub notes: Rc<Notes>,
}

impl<'a> View<'a> {
    pub(crate) fn new(
        guide: &'a Guide,
        toolbox: &'a dyn Toolbox,
        caller: &'a Caller,
        ledger: &'a dyn Ledger,
        session: Option<Arc<BoundSession>>,
        config: Option<Arc<Config>>,
    ) -> Self {
        let store = &caller.tenant.config;
        let load = || ledger.revision().map_or_else(|| store.load(), |revision| store.load_at(revision));
        let found = config
            .map_or_else(load, Ok::<_, StoreError>)
            .map_err(Failure::from)
            .and_then(|config| Ok((caller.tenant.library(&config)?, config)));
        let loaded = found.as_ref().map(drop).map_err(Failure::clone);
        let (library, config) =
            found.unwrap_or_else(|_| (Arc::new(Library::new(Vec::new(), Vec::new(), true)), Arc::default()));
        let mut view = Self {
            guide,
            toolbox,
            caller,
            ledger,
            session,
            fit: None,
            config,
            own_library: library.clone(),
            library,
            project: None,
            loaded,
            has_stored: Cell::new(false),
            notes: Rc::default(),
        };
        if view.loaded.is_ok() {
            view.loaded = view.follow_session();
        }
        view
    }

    /// Opens the Session's project, with the configuration as it is now.
    pub(crate) fn follow_session(&mut self) -> Result<(), Failure> {
        self.session.as_ref().map(|session| session.site.clone()).map_or(Ok(()), |site| self.open(site))
    }

    pub(crate) fn open(&mut self, site: Arc<Site>) -> Result<(), Failure> {
        let project = Project::new(&self.caller.tenant, site, self.ledger.may_read_root(), self.naming());
        let host = AgentHost::of_client(&self.caller.visitor.client_name).map(|host| host.facts().name);
        let project = Project { notes: self.notes.clone(), host, ..project }.with_config(self.config.clone())?;
        self.library = project.settings()?.library.clone();
        self.project = Some(project);
        Ok(())
    }

    fn naming(&self) -> Naming<'a> {
        let options = &self.guide.settings;
        let (prompt_name, tool_prefix) = (&options.prompt_name, &options.tool_prefix);
        Naming { prompt_name, tool_prefix, tools: self.toolbox, role: self.caller.role, toolset: options.toolset }
    }

    pub(crate) fn project(&self) -> Result<&Project<'a>, Failure> {
        self.project.as_ref().ok_or_else(Failure::no_project)
    }

    fn settings(&self) -> Option<&Settings> {
        self.project.as_ref()?.settings().ok()
    }

    pub(crate) fn entry(&self) -> Result<&Arc<ProjectEntry>, Failure> {
        Ok(&self.project()?.settings()?.entry)
    }

    pub(crate) fn layers(&self) -> Option<&Layers> {
        self.settings()?.layers.as_deref()
    }

    pub(crate) fn owners(&self) -> &[String] {
        self.settings().map_or(&[], |settings| &settings.owners)
    }

    /// Refuses a change to a category, collection or flag that the project file decides.
    pub(crate) fn refuse_if_decided(&self, section: &str, name: &str) -> Result<(), Failure> {
        self.layers()
            .filter(|layers| layers.decided.has(section, name))
            .map_or(Ok(()), |layers| Err(layers.refusal(name)))
    }

    pub(crate) fn session(&self) -> Result<&Arc<BoundSession>, Failure> {
        self.session.as_ref().ok_or_else(Failure::no_project)
    }

    /// Returns the known host that results are fitted to, if any.
    pub(crate) fn host(&self) -> Option<&'static Facts> {
        self.fit.and_then(|_| AgentHost::of_client(&self.caller.visitor.client_name)).map(AgentHost::facts)
    }

    pub(crate) fn may(&self, action: Action) -> bool {
        self.guide.allows(self.caller.role, action)
    }

    pub(crate) fn enabled_tasks(&self) -> Vec<Enabled> {
        enabled(&self.guide.settings, &self.config, self.settings().map(|settings| &*settings.entry))
    }

    pub(crate) fn scene(&self) -> Scene<'_> {
        Scene {
            library: &self.library,
            config: &self.config,
            project: self.settings().map(|settings| &*settings.entry),
            documents: &*self.caller.tenant.documents,
            owners: self.owners(),
            is_tenants: !self.caller.visitor.principal.tenant.is_empty(),
            reader: self,
            notes: &self.notes,
            computed: Computed::default(),
        }
    }
}

impl Reader for View<'_> {
    fn agent(&self) -> Value {
        let visitor = &self.caller.visitor;
        Agent::named(&visitor.client_name).template_view((&visitor.client_name, &visitor.client_version))
    }

    fn export_folder(&self) -> &'static str {
        Agent::named(&self.caller.visitor.client_name).export_folder()
    }

    fn protocol(&self) -> &'static str {
        match self.caller.visitor.era {
            Era::Modern => "MCP 2026-07-28",
            Era::Handshake => "legacy",
        }
    }

    fn root(&self) -> Option<&str> {
        Some(self.project.as_ref()?.site.root.as_str())
    }

    fn prompt_name(&self) -> &str {
        &self.guide.settings.prompt_name
    }

    fn tool_prefix(&self) -> &str {
        &self.guide.settings.tool_prefix
    }

    fn has_tool(&self, name: &str) -> bool {
        self.naming().has_tool(name)
    }

    fn task_data(&self, task: Task) -> Value {
        self.session.as_ref().map(|session| session.task_data(task)).unwrap_or_default()
    }

    fn running_tasks(&self) -> Vec<Task> {
        self.enabled_tasks().iter().map(|enabled| enabled.task).collect()
    }
}
