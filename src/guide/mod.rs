//! What each tool, prompt and resource does. It is synchronous, and knows nothing of rmcp.
//!
//! [`Guide::handle`] wraps every call in admission and delivery, so no tool deals with either.

mod arguments;
mod completion;
mod envelope;
mod instructions;
mod new_project;
mod paging;
mod read;
pub mod shelf;
mod tasks;
mod tenant;
pub mod tools;
mod turn;
mod view;

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::content::view::forms::{Dialogue, Question};
use crate::machine::Era;
use crate::machine::access::{self, Action, Principal, Role, Toolset};
use crate::runtime::{Interactions, Ledger, Request, Visitor};
use crate::store::config::Config;
use arguments::Arguments;
use tools::Tool;
use turn::Turn;

pub use completion::Completing;
pub use envelope::{Envelope, Failure};
pub use instructions::{Courier, Notice};
pub use paging::MIN_PAGE_BYTES;
pub use read::{NO_MATCH, PROMPT_ARGUMENTS, PROMPT_DESCRIPTION, TEMPLATES};
pub use tenant::{Docroots, Tenant};
pub use view::View;

#[derive(Clone, Debug)]
pub struct Settings {
    /// With its `_`, or empty.
    pub tool_prefix: String,
    pub prompt_name: String,
    pub toolset: Toolset,
    pub page_bytes: Option<usize>,
    /// The inherited `PWD`, for `--use-pwd`.
    pub pwd: Option<String>,
    pub form_timeout: std::time::Duration,
    pub run_tasks: bool,
    pub max_interactions_per_caller: usize,
}

pub struct Guide {
    pub settings: Settings,
    pub interactions: Arc<dyn Interactions>,
}

#[derive(Clone)]
pub struct Caller {
    pub visitor: Visitor,
    pub role: Role,
    pub tenant: Arc<Tenant>,
    pub dialogue: Dialogue,
}

impl Caller {
    /// One that is no particular client: a person at a terminal, or a subscription.
    pub fn nameless(principal: Arc<Principal>, era: Era, role: Role, tenant: Arc<Tenant>) -> Self {
        let (revision, client_name, client_version) = Default::default();
        let visitor =
            Visitor { principal, era, revision, client_name, client_version, connection: None, extension: false };
        Self { visitor, role, tenant, dialogue: Dialogue::default() }
    }
}

#[derive(Clone)]
pub enum Call {
    Tool(&'static Tool, Map<String, Value>),
    Prompt(Map<String, Value>),
    Resource(String),
}

/// What a call comes to.
#[expect(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub enum Outcome {
    Done(Envelope),
    /// The call is to be repeated with the user's answers.
    Ask(Vec<Question>),
}

impl From<Envelope> for Outcome {
    fn from(envelope: Envelope) -> Self {
        Self::Done(envelope)
    }
}

impl Guide {
    pub fn allows(&self, role: Role, action: Action) -> bool {
        access::allows(role, self.settings.toolset, action)
    }

    /// A tool that the role may not use is one that does not exist. [TEAM-2] [TEAM-3]
    pub fn tool(&self, name: &str, role: Role) -> Option<&'static Tool> {
        let name = name.strip_prefix(&self.settings.tool_prefix)?;
        tools::all().find(|tool| tool.name == name).filter(|tool| self.allows(role, tool.action))
    }

    /// The configuration, if with it the call will not have to wait for a lock or a machine.
    pub fn without_waiting(&self, call: &Call, caller: &Caller) -> Option<Arc<Config>> {
        let is_quick = !matches!(call, Call::Tool(tool, _) if !tool.is_quick);
        (is_quick && self.interactions.is_in_memory()).then(|| caller.tenant.config.cached())?
    }

    /// By the time this returns, the request holds no lease, so the client's next one can't race it.
    pub fn handle(&self, call: &Call, caller: &Caller, config: Option<Arc<Config>>, courier: &dyn Courier) -> Outcome {
        self.visit(caller, |ledger| {
            let mut request = Request::new(ledger, &caller.visitor);
            let (session_id, needs_project) = match call {
                Call::Tool(tool, given) => (tool.session_id(given), tool.needs_project),
                Call::Prompt(given) => (read::prompt_session_id(given), true),
                Call::Resource(uri) => (read::uri_session_id(uri), true),
            };
            // A resource is named by its URI alone, so the connection does not stand in. [ERA-5]
            let binds_pwd = request.arrive(session_id.as_deref(), !matches!(call, Call::Resource(_)), needs_project)?;
            let mut turn = Turn::new(View::new(self, caller, ledger, request.session().cloned(), config), request);
            let mut outcome = turn
                .run(call, binds_pwd, session_id.as_deref())
                .unwrap_or_else(|failure| Envelope::from(failure).into());
            if let Outcome::Done(envelope) = &mut outcome {
                envelope.add_notes(turn.notes.take());
                instructions::deliver(&turn, envelope, courier);
                envelope.name_session(turn.session.as_deref(), caller.visitor.era);
            }
            ledger.outage().map_or(Ok(outcome), |reason| Err(Failure::unavailable(reason)))
        })
        .unwrap_or_else(|failure| Envelope::from(failure).into())
    }

    /// Looks at what a caller would see, without being a request on its Session. [LIFE-8]
    pub fn look<T>(
        &self,
        caller: &Caller,
        session_id: Option<&str>,
        look: impl FnOnce(&View<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.visit(caller, |ledger| {
            let watch = |id| {
                caller
                    .visitor
                    .watch(ledger, id)
                    .ok_or_else(|| ledger.outage().map_or_else(Failure::invalid_session, Failure::unavailable))
            };
            let view = View::new(self, caller, ledger, session_id.map(watch).transpose()?, None);
            view.loaded.clone()?;
            look(&view)
        })
    }

    fn visit<T>(&self, caller: &Caller, work: impl FnOnce(&dyn Ledger) -> Result<T, Failure>) -> Result<T, Failure> {
        let (mut work, mut result) = (Some(work), None);
        self.interactions.visit(&caller.visitor, &mut |ledger| result = work.take().map(|work| work(ledger)));
        result.unwrap_or_else(|| Err(Failure::unavailable("The server gave no answer; try again.")))
    }
}

impl Turn<'_> {
    fn run(&mut self, call: &Call, binds_pwd: bool, session_id: Option<&str>) -> Result<Outcome, Failure> {
        self.loaded.clone()?;
        if binds_pwd {
            self.bind_pwd(session_id)?;
        }
        match call {
            Call::Tool(tool, given) => {
                if tool.needs_project {
                    self.project()?;
                }
                let arguments = Arguments::read(tool.parameters, given, &self.notes)?;
                (tool.run)(self, &arguments)
            }
            Call::Prompt(given) => read::prompt(self, given),
            Call::Resource(uri) => read::act_on(self, uri).map(read::whole),
        }
    }
}
