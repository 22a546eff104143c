//! One audit line and one count for each request, refusals included. [TEAM-3]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use axum::http::StatusCode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::sync::OwnedSemaphorePermit;

use super::Pass;
use crate::machine::ConnectionId;
use crate::machine::access::Principal;
use crate::store::postgres::Database;

/// No label names a tenant or caller, so the route needs no credentials.
pub(crate) struct Metrics {
    requests: Family<[(&'static str, &'static str); 2], Counter>,
    seconds: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        Self { requests: Family::default(), seconds: Histogram::new(exponential_buckets(0.0001, 4.0, 10)) }
    }
}

impl Metrics {
    pub(crate) fn render(&self, database: Option<&Database>) -> String {
        let mut registry = Registry::with_prefix("mcp_guide");
        registry.register("requests", "Requests to the MCP endpoint", self.requests.clone());
        registry.register("call_seconds", "How long tool calls took", self.seconds.clone());
        if let Some(database) = database {
            registry.register(
                "database_round_trips",
                "Statements sent to PostgreSQL",
                ConstCounter::new(database.round_trips()),
            );
        }
        let mut text = String::new();
        // Writing to a `String` does not fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }
}

/// The audit line is written when its last holder drops it, so a request is logged once however it ends.
pub(crate) struct AuditEntry {
    metrics: Arc<Metrics>,
    /// A server without callers only counts requests, since a log line would have nobody to name.
    is_logged: AtomicBool,
    /// Why the request's credentials were refused.
    reason: OnceLock<&'static str>,
    started: Instant,
    caller: OnceLock<Arc<Principal>>,
    request: OnceLock<(&'static str, String)>,
    status: OnceLock<StatusCode>,
    outcome: OnceLock<&'static str>,
}

impl AuditEntry {
    pub(crate) fn new(metrics: Arc<Metrics>, is_logged: bool) -> Self {
        let (caller, request, status, outcome, reason) = Default::default();
        Self { metrics, is_logged: is_logged.into(), reason, started: Instant::now(), caller, request, status, outcome }
    }

    pub(crate) fn note_caller(&self, caller: Arc<Principal>) {
        self.caller.get_or_init(|| caller);
    }

    pub(crate) fn note_request(&self, method: &'static str, name: impl FnOnce() -> String) {
        self.request.get_or_init(|| (method, if self.is_logged.load(Relaxed) { name() } else { String::new() }));
    }

    pub(crate) fn note_reason(&self, reason: &'static str) {
        self.reason.get_or_init(|| reason);
    }

    /// Counts the request without logging it, so that unauthenticated clients can't fill the log.
    pub(crate) fn only_count(&self) {
        self.is_logged.store(false, Relaxed);
    }

    pub(crate) fn note_status(&self, status: StatusCode) {
        self.status.get_or_init(|| status);
        // rmcp gives this status for nothing else.
        if status == StatusCode::FORBIDDEN {
            self.note_reason("the Host or Origin is not allowed; see --allowed-host and --allowed-origin");
        }
    }

    pub(crate) fn settle(&self, outcome: &'static str) {
        self.outcome.get_or_init(|| outcome);
    }
}

impl Drop for AuditEntry {
    fn drop(&mut self) {
        let outcome = self.outcome.get().copied().unwrap_or(match self.status.get().copied() {
            None => "abandoned",
            Some(StatusCode::FORBIDDEN) => "forbidden",
            Some(StatusCode::NOT_FOUND) => "not_found",
            Some(status) if status.is_success() => "ok",
            Some(status) if status.is_client_error() => "bad_request",
            Some(_) => "failed",
        });
        let (method, name) = self.request.take().unwrap_or(("unread", String::new()));
        self.metrics.requests.get_or_create(&[("method", method), ("outcome", outcome)]).inc();
        if method == "tools/call" {
            self.metrics.seconds.observe(self.started.elapsed().as_secs_f64());
        }
        if *self.is_logged.get_mut() {
            let caller = self.caller.take().unwrap_or_default();
            tracing::info!(target: "audit", tenant = caller.tenant, caller = caller.name, method, name, outcome, reason = self.reason.get());
        }
    }
}

/// What the gate hands to the handler with each request.
pub(crate) struct Ticket {
    pub pass: Pass,
    pub connection: Option<ConnectionId>,
    seat: Mutex<Option<OwnedSemaphorePermit>>,
    entry: Arc<AuditEntry>,
}

impl Ticket {
    pub(crate) fn new(
        pass: Pass,
        connection: Option<ConnectionId>,
        seat: Option<OwnedSemaphorePermit>,
        entry: Arc<AuditEntry>,
    ) -> Self {
        Self { pass, connection, seat: Mutex::new(seat), entry }
    }

    pub(crate) fn settle(&self, outcome: &'static str) {
        self.entry.settle(outcome);
    }

    /// Takes the connection's permit under its caller's limit. `initialize` keeps it for the connection's life.
    pub(crate) fn take_seat(&self) -> Option<OwnedSemaphorePermit> {
        crate::os::lock(&self.seat).take()
    }
}
