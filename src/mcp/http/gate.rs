//! What happens to each request before and after rmcp: credentials, limits and the audit.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use futures_util::StreamExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::Value;

use super::discovery::{Discovery, challenge};
use super::handshakes::{self, SESSION_HEADER};
use super::limits::RateLimits;
use super::options::{Options, SLOW_CLIENT};
use super::refusal::TurnedAway;
use super::verdict::Refused;
use crate::mcp::audit::{AuditEntry, Metrics, Ticket};
use crate::mcp::connection::Handler;
use crate::mcp::subscriptions::{Admitted, Versions};
use crate::mcp::{METHODS, Pass, Service, skills};

pub(crate) const MAX_BODY_BYTES: usize = 4 << 20;
const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

pub(crate) struct Gate {
    pub service: Arc<Service>,
    pub options: Options,
    pub scheme: &'static str,
    pub metrics: Arc<Metrics>,
    pub is_draining: AtomicBool,
    mcp: StreamableHttpService<Handler, LocalSessionManager>,
    pub limits: RateLimits,
    pub uses: handshakes::Uses,
    anonymous: Pass,
}

/// As much of a message as the gate needs. It comes from the body, never from the headers. [TEAM-1]
#[derive(Default, Deserialize)]
#[serde(default)]
struct Peek {
    method: String,
    params: Option<PeekedParams>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PeekedParams {
    name: Value,
    uri: Value,
    notifications: Value,
}

impl Gate {
    pub(crate) fn new(service: Arc<Service>, options: Options, address: SocketAddr, scheme: &'static str) -> Self {
        let own_origins = LOOPBACK_HOSTS.map(|host| format!("{scheme}://{host}:{}", address.port()));
        let mut config = StreamableHttpServerConfig::default()
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_BODY_BYTES)
            // rmcp checks no origin unless it is told to. [MCP-4]
            .with_allowed_origins(options.allowed_origins.iter().cloned().chain(own_origins))
            .enforce_origin_validation();
        config = match options.allowed_hosts.is_empty() && !address.ip().is_loopback() {
            true => config.disable_allowed_hosts(),
            false => config.with_allowed_hosts(
                options
                    .allowed_hosts
                    .iter()
                    .cloned()
                    .chain(["localhost", "127.0.0.1", "::1", &address.ip().to_string()].map(String::from)),
            ),
        };
        config.session_store = service.database.clone().map(|database| Arc::new(handshakes::Store(database)) as _);
        let mut sessions = LocalSessionManager::default();
        // rmcp's own five minutes would end a connection long before its interaction. [LIFE-6]
        sessions.session_config.keep_alive = Some(options.idle_timeout + SLOW_CLIENT);
        let (shared, sessions) = (service.clone(), Arc::new(sessions));
        if let Some(database) = &service.database {
            tokio::spawn(handshakes::close_when_told(database.changes.subscribe(), sessions.clone()));
        }
        let mcp = StreamableHttpService::new(move || Ok(Handler::new(shared.clone(), None)), sessions, config);
        let (limits, anonymous) = (
            RateLimits::new(options.rates),
            Pass::anonymous(service.tenant.clone(), crate::mcp::http::limits::MAX_STREAMS),
        );
        Self {
            uses: handshakes::Uses::new(options.idle_timeout),
            service,
            options,
            scheme,
            metrics: Arc::default(),
            is_draining: AtomicBool::new(false),
            mcp,
            limits,
            anonymous,
        }
    }

    pub(crate) async fn serve(&self, request: Request) -> Response {
        let entry = Arc::new(AuditEntry::new(self.metrics.clone(), self.options.auth.is_some()));
        match self.admit(request, &entry).await {
            Ok(response) => {
                entry.note_status(response.status());
                response
            }
            Err(TurnedAway(outcome, response)) => {
                entry.settle(outcome);
                *response
            }
        }
    }

    async fn admit(&self, request: Request, entry: &Arc<AuditEntry>) -> Result<Response, TurnedAway> {
        let (mut parts, body) = request.into_parts();
        let pass = self.authenticate(&parts, entry).await?;
        entry.note_caller(pass.principal.clone());
        let mut body = read_body(&parts, body).await?;
        // A repeated key fails the direct parse. rmcp takes the key's last value, so the fallback must do the same.
        let peek = serde_json::from_slice(&body)
            .or_else(|_| serde_json::from_slice(&body).and_then(serde_json::from_value::<Peek>));
        let peek = peek.unwrap_or(Peek { method: METHODS[0].into(), params: None });
        let params = peek.params.unwrap_or_default();
        let method = match parts.method {
            Method::GET => "stream",
            Method::DELETE => "close",
            _ => METHODS.into_iter().find(|known| *known == peek.method).unwrap_or("other"),
        };
        entry.note_request(method, || self.name_for_audit(&params));
        // Without credentials, callers are told apart by their address.
        let address = parts
            .extensions
            .get::<ConnectInfo<SocketAddr>>()
            .filter(|_| self.options.auth.is_none())
            .map(|peer| peer.ip());
        self.limits.check_rate(&pass.principal, address, method)?;

        let mut stream = matches!(method, "stream" | "subscriptions/listen")
            .then(|| crate::mcp::http::limits::take(&pass.streams, "open streams"))
            .transpose()?;
        let seat = (method == "initialize").then(|| self.limits.take_seat(&pass.principal)).transpose()?;
        if let Some(rerouted) = (method == "skills/list").then(|| skills::rerouted(&body)).flatten() {
            body = rerouted.into();
            parts
                .headers
                .get_mut("mcp-method")
                .filter(|named| **named == "skills/list")
                .into_iter()
                .for_each(|named| *named = HeaderValue::from_static(skills::OWN_LIST));
        }
        if let Some(permit) = stream.take_if(|_| method == "subscriptions/listen") {
            let versions = Versions::before_listening(
                &self.service,
                &pass,
                &serde_json::from_value(params.notifications).unwrap_or_default(),
            );
            versions.clone().await;
            parts.extensions.insert(Admitted { versions, permit: permit.into() });
        }
        let signer = self
            .options
            .auth
            .as_ref()
            .map(|_| handshakes::SessionTagger { key: &self.service.key, principal: pass.principal.clone() });
        signer.iter().for_each(|signer| signer.check(&mut parts.headers));
        let connection = parts.headers.get(SESSION_HEADER).map(|id| handshakes::connection(id.as_bytes()));
        if let Some((database, id)) = self.service.database.as_ref().zip(parts.headers.get(SESSION_HEADER)) {
            self.uses.note(database, id.as_bytes());
        }
        // The handler needs none of the credentials, and rmcp logs requests at trace level.
        parts.headers.remove(header::AUTHORIZATION);
        parts.extensions.insert(Arc::new(Ticket::new(pass, connection, seat, entry.clone())));

        // rmcp checks that the protocol headers agree with the body. [MCP-3] [ERA-7]
        let mut response = self.mcp.handle(Request::from_parts(parts, Body::from(body))).await.map(Body::new);
        signer.iter().for_each(|signer| signer.sign(response.headers_mut()));
        if let Some(connection) = connection.filter(|_| method == "close" && response.status().is_success()) {
            // [ERA-3]
            let service = self.service.clone();
            let _ = tokio::task::spawn_blocking(move || service.guide.interactions.close(connection)).await;
            // Python clients log rmcp's 202 as a failure.
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        // An event stream holds its permit until it ends.
        if let Some(permit) = stream {
            let stopping = self.service.stopping.clone();
            let until = async move { (stopping.cancelled().await, permit) };
            response = response.map(|body| Body::from_stream(body.into_data_stream().take_until(until)));
        }
        Ok(response)
    }

    /// Checks the credentials. This runs for every request, lists included. [TEAM-1]
    async fn authenticate(&self, parts: &Parts, entry: &AuditEntry) -> Result<Pass, TurnedAway> {
        let Some(auth) = &self.options.auth else { return Ok(self.anonymous.clone()) };
        let header = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let refused = match header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, token)) => match auth.clone().pass(token.trim().into()).await {
                Ok(pass) => return Ok(pass),
                Err(refused) => Some(refused),
            },
            None => None,
        };
        // Only refusals are counted: behind a proxy, strangers share their address with every caller.
        let address = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        self.limits.check_stranger(address).inspect_err(|_| entry.only_count())?;
        entry.note_reason(match refused {
            Some(Refused::Invalid(reason) | Refused::Forbidden(reason)) => reason,
            Some(Refused::NoKeys) => "the issuer's keys are out of reach",
            None => "there is no bearer token",
        });
        Err(challenge(Discovery::of(&self.options, self.scheme, &parts.headers), &self.options.path, refused))
    }

    /// Returns a name that is safe to log: a known tool or prompt, or a URI's first word. Other
    /// text may hold ids and paths.
    fn name_for_audit(&self, params: &PeekedParams) -> String {
        let settings = &self.service.guide.settings;
        let is_known = |name: &&str| {
            *name == settings.prompt_name
                || crate::tools::catalogue::all()
                    .any(|tool| name.strip_prefix(&settings.tool_prefix) == Some(tool.name))
        };
        let first_word = params.uri.as_str().and_then(|uri| uri.strip_prefix("guide://")?.split(['/', '?']).next());
        let first_word = first_word.filter(|word| {
            crate::root::is_name(word.trim_start_matches('$'), crate::store::project::MAX_ITEM_NAME_CHARS)
        });
        params.name.as_str().filter(is_known).or(first_word).unwrap_or_default().into()
    }
}

async fn read_body(parts: &Parts, body: Body) -> Result<Bytes, TurnedAway> {
    let too_large = || {
        TurnedAway::new(
            "too_large",
            StatusCode::PAYLOAD_TOO_LARGE,
            &format!("A request has at most {MAX_BODY_BYTES} bytes."),
        )
    };
    let declared =
        parts.headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if declared.is_some_and(|length| length > MAX_BODY_BYTES as u64) {
        return Err(too_large());
    }
    let read = tokio::time::timeout(SLOW_CLIENT, axum::body::to_bytes(body, MAX_BODY_BYTES)).await;
    read.map_err(|_| {
        TurnedAway::new(
            "too_slow",
            StatusCode::REQUEST_TIMEOUT,
            &format!("A request's body must arrive within {} s.", SLOW_CLIENT.as_secs()),
        )
    })?
    .map_err(|_| too_large())
}
