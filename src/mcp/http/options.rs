//! How the endpoint is set up.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::auth::Auth;
use super::limits::Rates;

/// The timeout for the TLS handshake, the first request's headers, and any request's body.
pub(crate) const SLOW_CLIENT: Duration = Duration::from_secs(10);

pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub struct Options {
    /// Ends in `/mcp`. [MCP-4]
    pub path: String,
    /// The certificate's file and the key's.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub auth: Option<Arc<Auth>>,
    pub rates: Rates,
    pub idle_timeout: Duration,
    /// How long to go on serving with readiness false, so that a balancer can notice.
    pub drain_delay: Duration,
}
