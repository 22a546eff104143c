//! What a browser needs to hear before it lets a page of `--allowed-origin` call this server. [MCP-10]

use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};

/// The scheme with the host, and the port.
fn parts(origin: &str) -> (String, Option<&str>) {
    let origin = origin.trim().trim_end_matches('/');
    let with_port = origin.rsplit_once(':').filter(|(_, port)| *port == "*" || port.parse::<u16>().is_ok());
    with_port.map_or((origin.to_lowercase(), None), |(start, port)| (start.to_lowercase(), Some(port)))
}

/// Returns the request's origin if it is allowed. As in rmcp, an entry without a port allows any port.
pub(crate) fn allowed(allowed: &[String], headers: &HeaderMap) -> Option<HeaderValue> {
    let origin = headers.get(header::ORIGIN)?;
    let (start, port) = parts(origin.to_str().ok()?);
    let port = port.unwrap_or(if start.starts_with("https:") { "443" } else { "80" });
    let fits = |(its_start, its_port): (String, Option<&str>)| {
        its_start == start && its_port.is_none_or(|it| it == "*" || it == port)
    };
    allowed.iter().map(|entry| parts(entry)).any(fits).then(|| origin.clone())
}

/// A preflight has no credentials, so it is answered before they are asked for.
pub(crate) fn preflight(method: &Method, headers: &HeaderMap) -> Option<Response> {
    headers.get(header::ACCESS_CONTROL_REQUEST_METHOD).filter(|_| method == Method::OPTIONS)?;
    let fixed = [(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"), (header::ACCESS_CONTROL_MAX_AGE, "600")];
    let mut response = (StatusCode::NO_CONTENT, fixed).into_response();
    let asked = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    response.headers_mut().extend(asked.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
    Some(response)
}

pub(crate) fn grant(origin: HeaderValue, headers: &mut HeaderMap) {
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("mcp-session-id, www-authenticate, retry-after"),
    );
    headers.append(header::VARY, HeaderValue::from_static("origin"));
}
