//! What one caller can see at one moment.

use std::cell::Cell;
use std::sync::Arc;

use serde_json::Value;

use super::caller::Caller;
use super::enabled::enabled;
use super::fit::Fit;
use super::new_project;
use super::server::Guide;
use super::shared::Shared;
use crate::content::source::library::Library;
use crate::content::view::scene::{Computed, Notes, Reader, Scene};
use crate::guide::reply::failure::Failure;
use crate::hosts::AgentHost;
use crate::hosts::facts::Facts;
use crate::machine::Era;
use crate::machine::access::{Action, Role};
use crate::machine::tasks::{Enabled, Task};
use crate::rules::team;
use crate::runtime::{Ledger, Session};
use crate::store::StoreError;
use crate::store::config::Config;
use crate::store::documents::{SHARED, owner};
use crate::store::project::Project;

/// The tools. They work on a view, so a view knows them only by this.
pub(crate) trait Toolbox {
    fn action_of(&self, name: &str) -> Option<Action>;

    /// Of every tool that the role may use, the unlisted ones too.
    fn definitions(&self, guide: &Guide, role: Role) -> Vec<Value>;
}

pub struct View<'a> {
    pub guide: &'a Guide,
    pub(crate) toolbox: &'a dyn Toolbox,
    pub caller: &'a Caller,
    pub(crate) ledger: &'a dyn Ledger,
    pub session: Option<Arc<Session>>,
    /// In place of a Session, for a root that is only looked at. It has no id, and the core never sees it.
    pub(crate) visited: Option<Arc<Session>>,
    pub(crate) fit: Option<&'a Fit>,
    pub config: Arc<Config>,
    pub library: Arc<Library>,
    /// Without the repository's layers.
    pub(crate) own_library: Arc<Library>,
    pub(crate) shared: Option<Arc<Shared>>,
    pub(crate) project: Option<Arc<Project>>,
    /// If this failed, the fields above are empty, and serve only to deliver an instruction.
    pub(crate) loaded: Result<(), Failure>,
    pub(crate) has_stored: Cell<bool>,
    pub notes: Notes,
}

impl<'a> View<'a> {
    pub(crate) fn new(
        guide: &'a Guide,
        toolbox: &'a dyn Toolbox,
        caller: &'a Caller,
        ledger: &'a dyn Ledger,
        session: Option<Arc<Session>>,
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
            visited: None,
            fit: None,
            config,
            own_library: library.clone(),
            library,
            shared: None,
            project: None,
            loaded,
            has_stored: Cell::new(false),
            notes: Notes::default(),
        };
        if view.loaded.is_ok() {
            view.loaded = view.select_project();
        }
        view
    }

    /// Finds the Session's entry. Where none is stored, it has what a new project would. [CONF-1]
    pub(crate) fn select_project(&mut self) -> Result<(), Failure> {
        let Ok(session) = self.site().cloned() else { return Ok(()) };
        let session = &session;
        let own = match new_project::stored(&self.config, session) {
            Ok(project) => project,
            Err(ignored) => {
                if let Some(reason) = ignored {
                    self.notes.add(format!(
                        "The stored entry {} is ignored, because {reason}. These are the settings of a new project.",
                        session.key
                    ));
                }
                new_project::read(&self.config, session, &self.new_entry(&self.config, session)?.0)?
            }
        };
        self.shared = self.shared_at(session);
        self.library = self.shared.as_ref().map_or(&self.own_library, |shared| &shared.library).clone();
        self.shared.iter().flat_map(|shared| &shared.problems).for_each(|problem| self.notes.left_out(problem));
        self.project = Some(self.with_shared(own));
        Ok(())
    }

    /// It is read where rule files are. Without one, that costs a `stat`. [SHARE-1] [RULE-2]
    fn shared_at(&self, session: &Session) -> Option<Arc<Shared>> {
        let (root, places) = (session.root.as_str(), self.ledger.may_read_root().then_some(&session.team_places)?);
        places.get_or_init(|| team::may_be_at(root)).iter().find(|place| place.symlink_metadata().is_ok())?;
        self.caller.tenant.shelves.shared(root, &self.own_library)
    }

    pub(crate) fn with_shared(&self, own: Arc<Project>) -> Arc<Project> {
        self.shared.as_ref().and_then(|shared| shared.over(&own, &self.config.global_flags)).map_or(own, Arc::new)
    }

    /// Refuses a change to a category, collection or flag that the project file decides.
    pub(crate) fn refuse_if_decided(&self, section: &str, name: &str) -> Result<(), Failure> {
        self.shared.as_ref().filter(|it| it.decided.has(section, name)).map_or(Ok(()), |it| Err(it.refusal(name)))
    }

    pub fn project(&self) -> Result<&Arc<Project>, Failure> {
        self.project.as_ref().ok_or_else(Failure::no_project)
    }

    pub fn session(&self) -> Result<&Arc<Session>, Failure> {
        self.session.as_ref().ok_or_else(Failure::no_project)
    }

    /// The Session, or else the root that is being looked at.
    pub(crate) fn site(&self) -> Result<&Arc<Session>, Failure> {
        self.session.as_ref().or(self.visited.as_ref()).ok_or_else(Failure::no_project)
    }

    /// The host that results are to suit.
    pub(crate) fn host(&self) -> Option<&'static Facts> {
        self.fit.and_then(|_| AgentHost::of_client(&self.caller.visitor.client_name)).map(AgentHost::facts)
    }

    pub fn may(&self, action: Action) -> bool {
        self.guide.allows(self.caller.role, action)
    }

    pub(crate) fn enabled_tasks(&self) -> Vec<Enabled> {
        enabled(&self.guide.settings, &self.config, self.project.as_deref())
    }

    pub(crate) fn new_entry(&self, config: &Config, session: &Session) -> Result<(Value, Option<String>), Failure> {
        new_project::entry(&self.own_library, self.ledger, config, session)
    }

    /// Whose stored documents this project sees: its own, its main checkout's, and the shared ones. [DOC-7]
    pub(crate) fn owners(&self) -> &[String] {
        let Ok(session) = self.site() else { return &[] };
        session.owners.get_or_init(|| {
            let main = new_project::main_identity(self.ledger, session);
            [&session.identity].into_iter().chain(&main).map(owner).chain([SHARED.into()]).collect()
        })
    }

    pub fn scene(&self) -> Scene<'_> {
        self.scene_for(self)
    }

    pub(crate) fn scene_for<'s>(&'s self, reader: &'s dyn Reader) -> Scene<'s> {
        let (library, config, project, documents) =
            (&*self.library, &*self.config, self.project.as_deref(), &*self.caller.tenant.documents);
        let (owners, is_tenants) = (self.owners(), !self.caller.visitor.principal.tenant.is_empty());
        Scene {
            library,
            config,
            project,
            documents,
            owners,
            is_tenants,
            reader,
            notes: &self.notes,
            computed: Computed::default(),
        }
    }
}

impl Reader for View<'_> {
    fn client(&self) -> (&str, &str) {
        (&self.caller.visitor.client_name, &self.caller.visitor.client_version)
    }

    fn protocol(&self) -> &'static str {
        match self.caller.visitor.era {
            Era::Modern => "MCP 2026-07-28",
            Era::Handshake => "legacy",
        }
    }

    fn root(&self) -> Option<&str> {
        Some(self.site().ok()?.root.as_str())
    }

    fn prompt_name(&self) -> &str {
        &self.guide.settings.prompt_name
    }

    fn tool_prefix(&self) -> &str {
        &self.guide.settings.tool_prefix
    }

    fn has_tool(&self, name: &str) -> bool {
        self.toolbox.action_of(name).is_some_and(|action| self.may(action))
    }

    fn task_data(&self, task: Task) -> Value {
        self.session.as_ref().map(|session| session.task_data(task)).unwrap_or_default()
    }

    fn running_tasks(&self) -> Vec<Task> {
        self.enabled_tasks().iter().map(|enabled| enabled.task).collect()
    }
}
