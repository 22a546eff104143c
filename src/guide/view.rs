//! What one caller can see at one moment.

use std::sync::Arc;

use serde_json::Value;

use super::{Caller, Failure, Guide, new_project, tasks};
use crate::content::source::library::Library;
use crate::content::view::scene::{Computed, Notes, Reader, Scene};
use crate::machine::Era;
use crate::machine::access::Action;
use crate::machine::tasks::Task;
use crate::runtime::{Ledger, Session};
use crate::store::StoreError;
use crate::store::config::Config;
use crate::store::project::Project;

pub struct View<'a> {
    pub guide: &'a Guide,
    pub caller: &'a Caller,
    pub(super) ledger: &'a dyn Ledger,
    pub session: Option<Arc<Session>>,
    pub config: Arc<Config>,
    pub library: Arc<Library>,
    pub(super) project: Option<Arc<Project>>,
    /// If this failed, the fields above are empty, and serve only to deliver an instruction.
    pub(super) loaded: Result<(), Failure>,
    pub notes: Notes,
}

impl<'a> View<'a> {
    pub(super) fn new(
        guide: &'a Guide,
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
        let mut view =
            Self { guide, caller, ledger, session, config, library, project: None, loaded, notes: Notes::default() };
        if view.loaded.is_ok() {
            view.loaded = view.select_project();
        }
        view
    }

    /// Finds the Session's entry. Where none is stored, it has what a new project would. [CONF-1]
    pub(super) fn select_project(&mut self) -> Result<(), Failure> {
        let Some(session) = &self.session else { return Ok(()) };
        self.project = Some(match new_project::stored(&self.config, session) {
            Ok(project) => project,
            Err(ignored) => {
                if let Some(reason) = ignored {
                    self.notes.add(format!(
                        "The stored entry {} is ignored, because {reason}. These are the settings of a new project.",
                        session.key
                    ));
                }
                new_project::read(&self.config, session, &new_project::entry(self, &self.config, session)?.0)?
            }
        });
        Ok(())
    }

    pub fn project(&self) -> Result<&Arc<Project>, Failure> {
        self.project.as_ref().ok_or_else(Failure::no_project)
    }

    pub fn session(&self) -> Result<&Arc<Session>, Failure> {
        self.session.as_ref().ok_or_else(Failure::no_project)
    }

    pub fn may(&self, action: Action) -> bool {
        self.guide.allows(self.caller.role, action)
    }

    pub fn scene(&self) -> Scene<'_> {
        self.scene_for(self)
    }

    pub(super) fn scene_for<'s>(&'s self, reader: &'s dyn Reader) -> Scene<'s> {
        let (library, config, project, documents) =
            (&*self.library, &*self.config, self.project.as_deref(), &*self.caller.tenant.documents);
        Scene { library, config, project, documents, reader, notes: &self.notes, computed: Computed::default() }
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
        Some(self.session.as_ref()?.root.as_str())
    }

    fn prompt_name(&self) -> &str {
        &self.guide.settings.prompt_name
    }

    fn tool_prefix(&self) -> &str {
        &self.guide.settings.tool_prefix
    }

    fn has_tool(&self, name: &str) -> bool {
        crate::guide::tools::all().any(|tool| tool.name == name && self.may(tool.action))
    }

    fn task_data(&self, task: Task) -> Value {
        self.session.as_ref().map(|session| session.task_data(task)).unwrap_or_default()
    }

    fn running_tasks(&self) -> Vec<Task> {
        tasks::enabled(self).iter().map(|enabled| enabled.task).collect()
    }
}
