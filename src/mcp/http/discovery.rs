//! How a client finds out where to get a token: RFC 9728's metadata, and the challenge that points to it. [TEAM-12]

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use serde_json::Value;

use super::options::{METADATA_PATH, Options};
use super::refusal::TurnedAway;
use super::verdict::Refused;

pub(crate) struct Discovery(Value);

impl Discovery {
    /// Returns `None` if there are only static tokens, since MCP's metadata must name an authorization server.
    pub(crate) fn of(options: &Options, scheme: &str, headers: &HeaderMap) -> Option<Self> {
        let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        // These headers need no check, since a client that forges them misleads only itself.
        let says = |name: &str, word: &str| {
            headers
                .get(name)
                .and_then(|it| it.to_str().ok())
                .is_some_and(|it| it.to_lowercase().replace('"', "").contains(word))
        };
        let scheme =
            if says("x-forwarded-proto", "https") || says("forwarded", "proto=https") { "https" } else { scheme };
        let own_url = format!("{scheme}://{}{}", host.as_ref().map_or("localhost", Authority::as_str), options.path);
        Some(options.auth.as_ref()?.metadata(&own_url)).filter(|it| it.get("authorization_servers").is_some()).map(Self)
    }

    /// The resource's origin and path.
    fn resource(&self) -> (&str, &str) {
        let url = self.0["resource"].as_str().unwrap_or_default().trim_end_matches('/');
        url.split_at(url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at))
    }

    /// The metadata, if that is what the path asks for.
    pub(crate) fn at(&self, path: &str, endpoint: &str) -> Option<String> {
        ["", endpoint, self.resource().1]
            .contains(&path.strip_prefix(METADATA_PATH)?.trim_end_matches('/'))
            .then(|| self.0.to_string())
    }
}

/// Builds the reply to refused credentials. `refused` is `None` if the request had no token.
pub(crate) fn challenge(discovery: Option<Discovery>, endpoint: &str, refused: Option<Refused>) -> TurnedAway {
    const SEND: &str = "Send a valid token in the header `Authorization: Bearer TOKEN`.";
    let (refusal, error) = match refused {
        Some(Refused::NoKeys) => {
            let text = "The issuer's keys are out of reach; try again.";
            return TurnedAway::new("unavailable", StatusCode::SERVICE_UNAVAILABLE, text)
                .with(header::RETRY_AFTER, "10");
        }
        Some(Refused::Forbidden(_)) => {
            let text = "The token is valid, but gives no role in a tenant of this server.";
            (TurnedAway::new("forbidden", StatusCode::FORBIDDEN, text), Some("insufficient_scope"))
        }
        refused => (TurnedAway::new("unauthorized", StatusCode::UNAUTHORIZED, SEND), refused.map(|_| "invalid_token")),
    };
    let mut parameters = Vec::from_iter(error.map(|error| format!("error=\"{error}\"")));
    if let Some(discovery) = discovery {
        let (origin, path) = discovery.resource();
        parameters.push(format!(
            "resource_metadata=\"{origin}{METADATA_PATH}{}\"",
            if path.is_empty() { endpoint } else { path }
        ));
        let scopes = discovery.0["scopes_supported"]
            .as_array()
            .map(|scopes| Vec::from_iter(scopes.iter().filter_map(Value::as_str)));
        parameters.extend(scopes.map(|scopes| format!("scope=\"{}\"", scopes.join(" "))));
    }
    parameters.extend(parameters.is_empty().then(|| "realm=\"mcp-guide\"".into()));
    refusal.with(header::WWW_AUTHENTICATE, &format!("Bearer {}", parameters.join(", ")))
}
