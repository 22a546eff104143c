//! PostgreSQL, as the store that replicas share. All SQL of the product's own tables is in here.

mod connect;
pub mod interactions;
mod tenant;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use deadpool_postgres::{Object, Pool};
use tokio::runtime::Handle;
use tokio::sync::broadcast;
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use super::StoreError;
use connect::PATIENCE;

pub use tenant::TenantStore;

/// In `changes`, the start of a closed connection's hash. No tenant's name has it.
pub const CLOSED: &str = "#";

/// Applied in order, each once. A released one is never changed.
const MIGRATIONS: [&str; 1] = [include_str!("0001.sql")];

/// A statement's argument. Stating its type saves the round trip that would prepare the statement.
pub enum Argument<'a> {
    Text(Option<&'a str>),
    Number(Option<i64>),
    Real(Option<f64>),
}

fn text(text: &str) -> Argument<'_> {
    Argument::Text(Some(text))
}

fn number(number: i64) -> Argument<'static> {
    Argument::Number(Some(number))
}

/// Its methods wait, so they are called from threads that may block.
pub struct Database {
    pool: Pool,
    runtime: Handle,
    round_trips: AtomicU64,
    /// The name of each tenant whose data any replica has changed.
    pub changes: broadcast::Sender<String>,
    /// The same on every replica. It seals `requestState`.
    pub sealing_key: String,
}

fn unavailable(error: impl std::error::Error) -> StoreError {
    // The server's own detail may quote a row, so only its kind and message are logged. [LIFE-10]
    let detail = error.source().and_then(|source| source.downcast_ref::<tokio_postgres::error::DbError>());
    tracing::warn!(%error, detail = detail.map(|detail| detail.message()), "the database did not answer");
    StoreError::Unavailable("The database is out of reach; try again in a moment.".into())
}

impl Database {
    pub async fn open(url: &str) -> Result<Arc<Self>, String> {
        let (settings, tls) = connect::settings(url)?;
        let pool = connect::pool(settings.clone(), tls.clone())?;
        let failed = |error: &dyn std::error::Error| {
            let first_cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
            format!("the database can't be used: {first_cause}")
        };
        let mut client = pool.get().await.map_err(|error| failed(&error))?;
        let sealing_key = migrate(&mut client).await.map_err(|error| failed(&error))?;
        let sealing_key = sealing_key.ok_or("the database was migrated by a later mcp-guide; run that version")?;
        let changes = broadcast::Sender::new(256);
        tokio::spawn(connect::listen(settings, tls, changes.clone()));
        Ok(Arc::new(Self { pool, runtime: Handle::current(), round_trips: AtomicU64::new(0), changes, sealing_key }))
    }

    pub fn round_trips(&self) -> u64 {
        self.round_trips.load(Ordering::Relaxed)
    }

    /// It needs no blocking thread, so a busy replica does not look like a dead one.
    pub async fn is_ready(&self) -> bool {
        let ask = async { self.pool.get().await.ok()?.simple_query("SELECT 1").await.ok() };
        tokio::time::timeout(PATIENCE, ask).await.is_ok_and(|answer| answer.is_some())
    }

    fn connection(&self) -> Result<Connection<'_>, StoreError> {
        let client = self.runtime.block_on(self.pool.get()).map_err(unavailable)?;
        Ok(Connection { database: self, client: Some(client), reusable: true })
    }

    fn query(&self, sql: &'static str, arguments: &[Argument<'_>]) -> Result<Vec<Row>, StoreError> {
        self.connection()?.query(sql, arguments)
    }
}

struct Connection<'a> {
    database: &'a Database,
    client: Option<Object>,
    /// False after a failure and inside a transaction. Closing it then rolls that back.
    reusable: bool,
}

impl Connection<'_> {
    /// The SQL is fixed text; whatever a client sent is an argument. [DOC-5]
    fn query(&mut self, sql: &'static str, arguments: &[Argument<'_>]) -> Result<Vec<Row>, StoreError> {
        let typed = arguments.iter().map(|argument| match argument {
            Argument::Text(value) => (value as &(dyn ToSql + Sync), Type::TEXT),
            Argument::Number(value) => (value as _, Type::INT8),
            Argument::Real(value) => (value as _, Type::FLOAT8),
        });
        let Some(client) = &self.client else { return Ok(Vec::new()) };
        self.database.round_trips.fetch_add(1, Ordering::Relaxed);
        let answer = self
            .database
            .runtime
            .block_on(async { tokio::time::timeout(PATIENCE, client.query_typed(sql, &Vec::from_iter(typed))).await });
        let rows = answer.map_err(unavailable).and_then(|rows| rows.map_err(unavailable));
        self.reusable &= rows.is_ok();
        rows
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        if let Some(client) = self.client.take().filter(|_| !self.reusable) {
            drop(Object::take(client));
        }
    }
}

/// Gives the sealing key, or `None` if the schema is newer than this build.
async fn migrate(client: &mut Object) -> Result<Option<String>, tokio_postgres::Error> {
    let transaction = client.transaction().await?;
    // Replicas may start together.
    let start = "SET LOCAL client_min_messages = warning; SET LOCAL statement_timeout = 0;
                 SELECT pg_advisory_xact_lock(hashtext('mcp-guide'));
                 CREATE TABLE IF NOT EXISTS guide_migrations (version bigint PRIMARY KEY)";
    transaction.batch_execute(start).await?;
    let applied: i64 = transaction.query_one("SELECT count(*) FROM guide_migrations", &[]).await?.get(0);
    if applied > MIGRATIONS.len() as i64 {
        return Ok(None);
    }
    for (version, sql) in (1_i64..).zip(MIGRATIONS).filter(|(version, _)| *version > applied) {
        transaction.batch_execute(sql).await?;
        transaction.execute("INSERT INTO guide_migrations VALUES ($1)", &[&version]).await?;
    }
    transaction
        .execute("INSERT INTO guide_keys VALUES ('seal', $1) ON CONFLICT DO NOTHING", &[&crate::os::secret()])
        .await?;
    let key = transaction.query_one("SELECT secret FROM guide_keys WHERE name = 'seal'", &[]).await?.get(0);
    transaction.commit().await.map(|()| Some(key))
}
