//! What a connection holds, and who is calling on it.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use axum::http::request::Parts;
use rmcp::model::{ErrorData, *};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::AbortOnDropHandle;

use super::audit::Ticket;
use super::{INSTRUCTIONS_EXTENSION, Pass, Service};
use crate::content::view::forms::Dialogue;
use crate::hosts::AgentHost;
use crate::machine::{ConnectionId, Era};
use crate::session::request::Visitor;
use crate::tools::context::caller::Caller;

pub(crate) type Context = RequestContext<RoleServer>;

pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
/// The one connection that stdio has.
pub(crate) const STDIO: ConnectionId = ConnectionId(1);
const MAX_CLIENT_NAME_CHARS: usize = 200;

pub(crate) struct Handler {
    pub service: Arc<Service>,
    /// The caller's pass on stdio. On HTTP this is `None`, since each request brings its own.
    pass: Option<Pass>,
    pub initialized: AtomicBool,
    /// An HTTP connection's place in its caller's limit.
    pub seat: OnceLock<OwnedSemaphorePermit>,
    pub subscriptions: Subscriptions,
}

/// Builds one of rmcp's values from its form on the wire.
pub(crate) fn from_wire<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

pub(crate) fn ticket(context: &Context) -> Option<&Arc<Ticket>> {
    context.extensions.get::<Parts>()?.extensions.get()
}

/// Records how a request ended, for the audit log.
pub(crate) fn audit(context: &Context, outcome: &'static str) {
    if let Some(ticket) = ticket(context) {
        ticket.settle(outcome);
    }
}

pub(crate) fn era(context: &Context) -> Era {
    let version = context.meta.get(VERSION_KEY).and_then(Value::as_str);
    if version.is_some_and(|version| version >= ProtocolVersion::V_2026_07_28.as_str()) {
        Era::Modern
    } else {
        Era::Handshake
    }
}

impl Handler {
    pub(crate) fn new(service: Arc<Service>, pass: Option<Pass>) -> Self {
        Self {
            service,
            pass,
            initialized: AtomicBool::new(false),
            seat: OnceLock::new(),
            subscriptions: Subscriptions::default(),
        }
    }

    pub(crate) fn is_on_stdio(&self) -> bool {
        self.pass.is_some()
    }

    /// Returns the pass that the transport checked. Identity never comes from `_meta`, which the
    /// client controls. [TEAM-1]
    pub(crate) fn pass<'a>(&'a self, context: &'a Context) -> Result<&'a Pass, ErrorData> {
        self.pass
            .as_ref()
            .or_else(|| Some(&ticket(context)?.pass))
            .ok_or_else(|| ErrorData::invalid_request("The request has no caller.", None))
    }

    pub(crate) fn caller(&self, context: &Context) -> Result<Caller, ErrorData> {
        let era = era(context);
        let greeting = if era == Era::Handshake { greeting_of(&context.peer) } else { Value::Null };
        let connection = ticket(context).map_or(Some(STDIO), |ticket| ticket.connection);
        Ok(caller_of(&self.service, self.pass(context)?, era, &context.meta, &greeting, connection))
    }

    pub(crate) fn meta(&self, context: &Context) -> MetaObject {
        result_meta(&self.service, era(context))
    }
}

/// The params of the peer's `initialize`, or null.
pub(crate) fn greeting_of(peer: &Peer<RoleServer>) -> Value {
    peer.peer_info().map(|info| json!(*info)).unwrap_or_default()
}

/// Builds the caller. A modern client describes itself in each request's `meta`, and a handshake client in `greeting`.
pub(crate) fn caller_of(
    service: &Service,
    pass: &Pass,
    era: Era,
    meta: &RequestMetaObject,
    greeting: &Value,
    connection: Option<ConnectionId>,
) -> Caller {
    let meta = |key: &str| meta.get(key).unwrap_or(&Value::Null);
    let (revision, client, capabilities) = match era {
        Era::Modern => (
            meta(VERSION_KEY),
            meta("io.modelcontextprotocol/clientInfo"),
            meta("io.modelcontextprotocol/clientCapabilities"),
        ),
        Era::Handshake => (&greeting["protocolVersion"], &greeting["clientInfo"], &greeting["capabilities"]),
    };
    let short = |text: &Value| text.as_str().unwrap_or_default().chars().take(MAX_CLIENT_NAME_CHARS).collect();
    let visitor = Visitor {
        principal: pass.principal.clone(),
        era,
        revision: short(revision),
        client_name: short(&client["name"]),
        client_version: short(&client["version"]),
        connection: connection.filter(|_| era == Era::Handshake),
        is_agent_host: client["name"].as_str().and_then(AgentHost::of_client).is_some(),
        extension: capabilities["extensions"].get(INSTRUCTIONS_EXTENSION).is_some(),
    };
    let elicitation = &capabilities["elicitation"];
    let has_forms = elicitation.is_object() && (elicitation.get("form").is_some() || elicitation.get("url").is_none());
    // With a database, a handshake client is never asked: its answer is a separate request, and may
    // reach another replica.
    let can_ask = has_forms && (era == Era::Modern || service.database.is_none());
    Caller {
        visitor,
        role: pass.role,
        tenant: pass.tenant.clone(),
        dialogue: Dialogue { can_ask, ..Dialogue::default() },
    }
}

pub(crate) fn result_meta(service: &Service, era: Era) -> MetaObject {
    let mut meta = MetaObject::new();
    if era == Era::Modern {
        meta.insert(
            "io.modelcontextprotocol/serverInfo".into(),
            json!({"name": service.name, "version": env!("CARGO_PKG_VERSION")}),
        );
    }
    meta
}

/// A connection's subscriptions that are not a `subscriptions/listen`, by URI.
#[derive(Default)]
pub(crate) struct Subscriptions(pub Mutex<HashMap<String, AbortOnDropHandle<()>>>);
