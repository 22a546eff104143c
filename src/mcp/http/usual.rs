//! Whether a call has the very headers that clients usually send, so that it may take the shortcut.
//!
//! This is narrower than what rmcp accepts, and rmcp judges all the rest. [MCP-11]

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{Method, header};
use rmcp::model::ProtocolVersion;

use super::handshakes::SESSION_HEADER;

const ACCEPTS: [&str; 2] = ["application/json, text/event-stream", "text/event-stream, application/json"];

/// `allowed_hosts` is rmcp's own list, which is empty if any host will do.
pub fn has_usual_headers(request: &Parts, tool: &str, allowed_hosts: &[String]) -> bool {
    let only = |name: &str| {
        let mut values = request.headers.get_all(name).iter();
        values.next().filter(|_| values.next().is_none())?.to_str().ok()
    };
    let is_allowed = |host: Authority| {
        allowed_hosts.is_empty() || allowed_hosts.iter().any(|it| it == host.host() || it == host.as_str())
    };
    request.method == Method::POST
        // [MCP-4]
        && !request.headers.contains_key(header::ORIGIN)
        && only("host").and_then(|host| host.parse().ok()).is_some_and(is_allowed)
        && only("accept").is_some_and(|accept| ACCEPTS.contains(&accept))
        && only("content-type") == Some("application/json")
        // [MCP-3]
        && !request.headers.contains_key(SESSION_HEADER)
        && only("mcp-protocol-version") == Some(ProtocolVersion::V_2026_07_28.as_str())
        && only("mcp-method") == Some("tools/call")
        && only("mcp-name") == Some(tool)
}
