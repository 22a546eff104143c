//! Wraps every call in admission and delivery, so that no tool deals with either.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::catalogue::tool::Tool;
use super::catalogue::{self, Tools};
use super::context::arguments::{self, Arguments};
use super::context::caller::Caller;
use super::context::fit::Fit;
use super::context::server::Guide;
use super::context::turn::Turn;
use super::context::view::View;
use super::envelope::{Envelope, Outcome};
use super::reading::read;
use super::tasks::instructions::{self, Courier};
use crate::content::actions::commands::Acted;
use crate::machine::Era;
use crate::machine::access::Role;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::root::{sha256_hex, sha256_u64};
use crate::session::evidence;
use crate::session::request::{Ledger, Request};
use crate::store::config::Config;

#[derive(Clone)]
pub(crate) enum Call {
    Tool(&'static Tool, Map<String, Value>),
    Prompt(Map<String, Value>),
    Resource(String),
}

impl Call {
    fn evidence(&self, caller: &Caller) -> evidence::AuditedCall {
        let tool = match self {
            Self::Tool(tool, _) => tool.name,
            Self::Prompt(_) => "prompt",
            Self::Resource(_) => "resource",
        };
        let principal = &caller.visitor.principal;
        evidence::AuditedCall { tenant: principal.tenant.clone(), caller: principal.name.clone(), tool: tool.into() }
    }

    /// Since MCP revision 2026-07-28, reading a resource that does not exist is a protocol error. [MCP-9]
    pub(crate) fn is_protocol_error(&self, caller: &Caller, envelope: &Envelope) -> bool {
        let is_missing = envelope.failure.as_ref().and_then(Failure::error_type) == Some(ErrorType::NotFound);
        is_missing && matches!(self, Self::Resource(_)) && caller.visitor.era == Era::Modern
    }

    pub(crate) fn may_write(&self) -> bool {
        matches!(self, Self::Tool(tool, _) if !tool.is_read_only)
    }
}

/// [AUDIT-3]
fn evidence_of(outcome: &Outcome, wrote: bool) -> evidence::AuditedReply {
    let digest = |value: &Value| sha256_hex(value.as_str().map_or_else(|| value.to_string(), String::from).as_bytes());
    let (outcome, sha256) = match outcome {
        Outcome::Done(Envelope { failure: Some(failure), .. }) => (failure.kind, None),
        Outcome::Done(envelope) => ("ok", Some(digest(&envelope.value))),
        Outcome::Ask(_) => ("input_required", None),
    };
    evidence::AuditedReply { outcome: outcome.into(), wrote, sha256 }
}

impl Guide {
    /// Finds a tool by name. A tool that the role may not use is treated as missing. [TEAM-2] [TEAM-3]
    pub(crate) fn tool(&self, name: &str, role: Role) -> Option<&'static Tool> {
        let name = name.strip_prefix(&self.settings.tool_prefix)?;
        catalogue::all().find(|tool| tool.name == name).filter(|tool| self.offers(role, tool))
    }

    /// Returns the cached configuration if the call can run without waiting for a lock or another machine.
    pub(crate) fn without_waiting(&self, call: &Call, caller: &Caller) -> Option<Arc<Config>> {
        // Reading a skill or rule file may walk the whole repository, which is too slow for the protocol's thread.
        let may_walk = |word: Option<&str>| word.is_some_and(|word| word.contains(['$', '@', '%']));
        let is_quick = match call {
            Call::Tool(tool, given) => {
                tool.is_quick && !may_walk(arguments::given(given, "uri").and_then(Value::as_str))
            }
            Call::Prompt(given) => !may_walk(given.get("arg1").and_then(Value::as_str)),
            Call::Resource(uri) => !may_walk(Some(uri)),
        };
        let is_at_hand = || !self.interactions.may_bind_unasked() && caller.tenant.documents.is_cached();
        (is_quick && self.interactions.is_in_memory() && is_at_hand()).then(|| caller.tenant.config.cached())?
    }

    /// By the time this returns, the request holds no lease, so the client's next one can't race it.
    pub(crate) fn handle(
        &self,
        call: &Call,
        caller: &Caller,
        config: Option<Arc<Config>>,
        courier: &dyn Courier,
    ) -> Outcome {
        self.handle_fitted(call, caller, config, None, courier)
    }

    pub(crate) fn handle_fitted(
        &self,
        call: &Call,
        caller: &Caller,
        config: Option<Arc<Config>>,
        fit: Option<&Fit>,
        courier: &dyn Courier,
    ) -> Outcome {
        self.visit(caller, |ledger| {
            let (request, mut has_stored) = (Request::new(ledger, &caller.visitor), false);
            let noted = ledger.journal().map(|journal| journal.note_call(request.id(), call.evidence(caller)));
            let (outcome, request) =
                self.serve(call, (caller, config, fit), (ledger, request), courier, &mut has_stored);
            noted.iter().for_each(|noted| noted.reply(evidence_of(&outcome, has_stored)));
            drop(request);
            Ok(outcome)
        })
        .unwrap_or_else(|failure| Envelope::from(failure).into())
    }

    /// Runs the call and returns the `Request` too, so that the journal gets the outcome before the request finishes.
    fn serve<'a>(
        &'a self,
        call: &Call,
        (caller, config, fit): (&'a Caller, Option<Arc<Config>>, Option<&'a Fit>),
        (ledger, mut request): (&'a dyn Ledger, Request<'a>),
        courier: &dyn Courier,
        has_stored: &mut bool,
    ) -> (Outcome, Request<'a>) {
        let failed = |failure| Outcome::from(Envelope::from(failure));
        let (session_id, needs_project) = match call {
            Call::Tool(tool, given) => (tool.session_id(given), tool.needs_project),
            Call::Prompt(given) => (read::prompt_session_id(given), true),
            Call::Resource(uri) => (read::uri_session_id(uri), true),
        };
        // A resource is named by its URI alone, so a read never falls back on the connection's Session. [ERA-5]
        let binds_pwd = match request.arrive(session_id.as_deref(), !matches!(call, Call::Resource(_)), needs_project) {
            Ok(binds_pwd) => binds_pwd,
            Err(error) => return (failed(Failure::from(error)), request),
        };
        let mut view = View::new(self, &Tools, caller, ledger, request.session().cloned(), config);
        view.fit = fit;
        let mut turn = Turn::new(view, request);
        let mut outcome = turn.run(call, binds_pwd, session_id.as_deref()).unwrap_or_else(failed);
        if let Outcome::Done(envelope) = &mut outcome {
            envelope.add_notes(turn.notes.take());
            // A protocol error can't carry an instruction, so the instruction stays in the queue. [SEND-5]
            if !call.is_protocol_error(caller, envelope) {
                instructions::deliver(&turn, envelope, courier);
            }
            envelope.name_session(turn.session.as_deref(), caller.visitor.era);
        }
        *has_stored = turn.has_stored.get();
        (ledger.outage().map_or(outcome, |reason| failed(Failure::unavailable(reason))), turn.request)
    }

    /// Looks at what a caller would see, without being a request on its Session. [LIFE-8]
    pub(crate) fn look<T>(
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
            let view = View::new(self, &Tools, caller, ledger, session_id.map(watch).transpose()?, None);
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
                if tool.needs_project && !tool.may_find_project {
                    self.entry()?;
                }
                if let Some(name) = arguments::unknown(tool.parameters, given).next().filter(|_| tool.is_destructive) {
                    // An unknown argument may be a safeguard, such as `dry_run`, that the caller relies on.
                    return Err(Failure::argument(
                        &format!("{name:.60}"),
                        "this tool has no such argument, so nothing was changed",
                    ));
                }
                let arguments = Arguments::read(tool.parameters, given, &self.notes)?;
                (tool.run)(self, &arguments)
            }
            Call::Prompt(given) => read::prompt(self, given),
            Call::Resource(uri) => read::resource(self, uri),
        }
    }
}

impl Guide {
    /// Returns a digest that changes whenever reading the URI would give this caller something else. Returns `None`
    /// while the caller has no Session to read with, or the store is out of reach. [MCP-6]
    pub(crate) fn version_of(&self, caller: &Caller, uri: &str) -> Option<u64> {
        let uri = read::parse(uri).ok()?;
        let read =
            self.look(caller, uri.session_id.as_deref(), |view| read::resolve(view, &uri, read::prepare(view, &uri)?));
        let seen = match read {
            Ok(Acted::Done(content)) => format!("{:?}{:?}{}", content.disposition, content.instruction, content.text),
            Ok(Acted::Ask(_)) => String::new(),
            Err(failure)
                if matches!(
                    failure.error_type(),
                    Some(ErrorType::InvalidSession | ErrorType::NoProject | ErrorType::Unavailable)
                ) =>
            {
                return None;
            }
            Err(failure) => failure.text,
        };
        Some(sha256_u64(seen.as_bytes()))
    }
}
