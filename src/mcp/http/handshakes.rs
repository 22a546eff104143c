//! Handshake-era HTTP sessions: whose they are, and how another replica takes one up.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use axum::http::{HeaderMap, HeaderValue};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionManager, SessionState, SessionStore, SessionStoreError};
use tokio::sync::broadcast;

use crate::machine::ConnectionId;
use crate::machine::access::Principal;
use crate::os;
use crate::root::{sha256_hex, sha256_u64};
use crate::session::replicated::touch_period;
use crate::session::rows::now;
use crate::store::StoreError;
use crate::store::postgres::{CLOSED, Database};

pub(crate) const SESSION_HEADER: &str = "mcp-session-id";

/// Derives a connection's id from its session id. Every replica gets the same id, and never `ConnectionId::PWD`.
pub(crate) fn connection(session: &[u8]) -> ConnectionId {
    ConnectionId(sha256_u64(session).max(1))
}

/// rmcp takes a session id from anyone who knows it. So the id that a client gets ends in a tag
/// that only fits that caller, and without the tag it names no session. [TEAM-2]
pub(crate) struct SessionTagger<'a> {
    pub key: &'a str,
    pub principal: Arc<Principal>,
}

impl SessionTagger<'_> {
    fn tag(&self, id: &str) -> String {
        let message = serde_json::json!(["handshake", self.principal.tenant, self.principal.name, id]).to_string();
        BASE64_URL_SAFE_NO_PAD
            .encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.key.as_bytes()), message.as_bytes()))
    }

    pub(crate) fn sign(&self, headers: &mut HeaderMap) {
        replace(headers, |id| format!("{id}.{}", self.tag(id)));
    }

    /// Strips the id's tag. Another caller's id is replaced by an unknown id, so that rmcp answers both alike. [TEAM-3]
    pub(crate) fn check(&self, headers: &mut HeaderMap) {
        let fits =
            |(id, given): &(&str, &str)| verify_slices_are_equal(self.tag(id).as_bytes(), given.as_bytes()).is_ok();
        replace(headers, |given| given.split_once('.').filter(fits).map_or("unknown", |(id, _)| id).into());
    }
}

/// Records at intervals that a connection is in use, so that its row is not swept away.
pub(crate) struct Uses {
    period: Duration,
    written: Mutex<HashMap<ConnectionId, Instant>>,
}

impl Uses {
    pub(crate) fn new(idle_timeout: Duration) -> Self {
        Self { period: Duration::from_millis(touch_period(idle_timeout.as_millis() as u64)), written: Mutex::default() }
    }

    pub(crate) fn note(&self, database: &Arc<Database>, id: &[u8]) {
        let mut written = os::lock(&self.written);
        if written.get(&connection(id)).is_none_or(|at| at.elapsed() >= self.period) {
            written.insert(connection(id), Instant::now());
            let (database, id_hash) = (database.clone(), sha256_hex(id));
            tokio::task::spawn_blocking(move || database.touch_handshake(&id_hash, now()));
        }
    }

    pub(crate) fn tidy(&self) {
        os::lock(&self.written).retain(|_, at| at.elapsed() < self.period);
    }
}

fn replace(headers: &mut HeaderMap, change: impl FnOnce(&str) -> String) {
    if let Some(old) = headers.remove(SESSION_HEADER) {
        headers.insert(
            SESSION_HEADER,
            HeaderValue::try_from(change(old.to_str().unwrap_or_default()))
                .unwrap_or(HeaderValue::from_static("unknown")),
        );
    }
}

/// Ends this replica's copy of each session that a client has ended on another. [ERA-3]
pub(crate) async fn close_when_told(mut changes: broadcast::Receiver<String>, sessions: Arc<LocalSessionManager>) {
    loop {
        match changes.recv().await {
            Ok(change) => {
                let Some(id_hash) = change.strip_prefix(CLOSED) else { continue };
                let ended =
                    sessions.sessions.read().await.keys().find(|id| sha256_hex(id.as_bytes()) == id_hash).cloned();
                if let Some(id) = ended {
                    let _ = sessions.close_session(&id).await;
                }
            }
            // A session whose close notice was missed still ends at the idle limit.
            Err(broadcast::error::RecvError::Lagged(_)) => {}
            Err(broadcast::error::RecvError::Closed) => return,
        }
    }
}

pub(crate) struct Store(pub Arc<Database>);

impl Store {
    async fn run<T: Send + 'static>(
        &self,
        id: &str,
        work: impl FnOnce(&Database, &str) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, SessionStoreError> {
        let (database, id_hash) = (self.0.clone(), sha256_hex(id.as_bytes()));
        Ok(tokio::task::spawn_blocking(move || work(&database, &id_hash)).await?.map_err(|error| error.to_string())?)
    }
}

#[async_trait::async_trait]
impl SessionStore for Store {
    async fn load(&self, id: &str) -> Result<Option<SessionState>, SessionStoreError> {
        Ok(self.run(id, Database::find_handshake).await?.map(|greeting| serde_json::from_str(&greeting)).transpose()?)
    }

    async fn store(&self, id: &str, state: &SessionState) -> Result<(), SessionStoreError> {
        let (greeting, connection) = (serde_json::to_string(state)?, connection(id.as_bytes()));
        self.run(id, move |database, id_hash| database.save_handshake(id_hash, connection.0, &greeting, now())).await
    }

    async fn delete(&self, id: &str) -> Result<(), SessionStoreError> {
        self.run(id, Database::delete_handshake).await
    }
}
