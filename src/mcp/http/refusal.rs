//! A request that is turned away before rmcp sees it.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

/// A refusal, with its name in the audit log.
pub(crate) struct TurnedAway(pub &'static str, pub Box<Response>);

impl TurnedAway {
    pub(crate) fn new(outcome: &'static str, status: StatusCode, text: &str) -> Self {
        Self(outcome, Box::new((status, format!("{text}\n")).into_response()))
    }

    pub(crate) fn with(mut self, name: header::HeaderName, value: &str) -> Self {
        self.1.headers_mut().extend(HeaderValue::from_str(value).map(|value| (name, value)));
        self
    }
}
