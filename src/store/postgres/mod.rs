//! PostgreSQL, as the store that replicas share. All SQL of the product's own tables is in here.

pub(crate) mod connect;
pub(crate) mod export;
pub(crate) mod interactions;
pub(crate) mod parameters;
pub(crate) mod projects;
pub(crate) mod schema;
pub(crate) mod tenant;

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use deadpool_postgres::{Object, Pool};
use deadpool_postgres::{PoolError, TimeoutType};
use tokio::runtime::Handle;
use tokio::sync::broadcast;
use tokio_postgres::Row;
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres::types::{ToSql, Type};

use crate::store::StoreError;
use connect::PATIENCE;

pub(crate) use export::export;
pub(crate) use tenant::TenantStore;

/// When opening a database may change its tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Migration {
    Always,
    /// Only an empty database is migrated, since an earlier release may be using the tables and
    /// can't start on newer ones.
    OnlyIfEmpty,
}

/// In `changes`, this prefix marks the hash of a closed connection. No tenant's name contains it.
pub(crate) const CLOSED: &str = "#";

/// The database needs its own timeouts, or a frozen replica would keep a tenant's row locked. They and the isolation
/// level are set in each transaction, since a pooler shares connections and refuses start-up options.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 2500; SET LOCAL idle_in_transaction_session_timeout = 12000";
/// Under a stricter default isolation level, a lone statement can conflict with a write, and is retried this often.
const MAX_CONFLICTS: usize = 50;

/// A statement's argument. Stating its type saves the round trip that would prepare the statement.
pub(crate) enum Argument<'a> {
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

/// The connection pool. Its synchronous methods block, so they must be called from threads that may block.
pub(crate) struct Database {
    pool: Pool,
    runtime: Handle,
    round_trips: AtomicU64,

    /// The name of each tenant whose data any replica has changed.
    pub changes: broadcast::Sender<String>,
    /// The key that seals `requestState`. Every replica has the same key.
    pub sealing_key: String,
}

fn refusal<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a DbError> {
    std::iter::successors(Some(error), |error| (*error).source()).find_map(|error| error.downcast_ref())
}

fn unavailable(error: impl Error + 'static) -> StoreError {
    // PostgreSQL's error detail may quote a row, so only the error's kind and message are logged. [LIFE-10]
    tracing::warn!(%error, detail = refusal(&error).map(DbError::message), "the database did not answer");
    let is_busy = matches!((&error as &dyn Error).downcast_ref(), Some(PoolError::Timeout(TimeoutType::Wait)))
        || refusal(&error)
            .is_some_and(|it| [SqlState::QUERY_CANCELED, SqlState::T_R_SERIALIZATION_FAILURE].contains(it.code()));
    StoreError::Unavailable(format!(
        "The database is {}; try again in a moment.",
        if is_busy { "busy" } else { "out of reach" }
    ))
}

/// Why the server can't start, and what to do.
fn unusable(error: &(dyn Error + 'static)) -> String {
    let cause = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string();
    let remedy = match refusal(error).map(DbError::code) {
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) if cause.contains("denied for table") => {
            "; grant this role SELECT, INSERT, UPDATE and DELETE on the `guide_` tables"
        }
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
            "; run `mcp-guide store migrate` as a role that may create tables, and grant this one their use"
        }
        _ if cause.contains("does not support TLS") => "; turn on TLS there, or accept plain text with sslmode=disable",
        _ if cause.contains("client certificate") => "; add sslcert=FILE and sslkey=FILE to the URL",
        _ if cause.contains("certificate") => {
            "; if a private CA signed it, add sslrootcert=FILE to the URL, and use the host name that it was made for"
        }
        _ => "",
    };
    format!("the database can't be used: {cause}{remedy}")
}

impl Database {
    pub(crate) async fn open(url: &str, migration: Migration) -> Result<Arc<Self>, String> {
        let (settings, tls) = connect::settings(url)?;
        let pool = connect::pool(settings.clone(), tls.clone())?;
        let client = pool.get().await.map_err(|error| unusable(&error))?;
        let version = schema::applied(&client).await.map_err(|error| unusable(&error))?;
        if migration == Migration::OnlyIfEmpty && (1..schema::VERSION).contains(&version) {
            return Err(format!(
                "the database has schema {version}; stop its servers, and run `mcp-guide store migrate`"
            ));
        }
        let sealing_key = schema::migrate(&client).await.map_err(|error| unusable(&error))?;
        let sealing_key = sealing_key.ok_or(schema::TOO_NEW)?;

        let changes = broadcast::Sender::new(256);
        tokio::spawn(connect::listen(settings, tls, changes.clone()));
        let (runtime, round_trips) = (Handle::current(), AtomicU64::new(0));
        Ok(Arc::new(Self { pool, runtime, round_trips, changes, sealing_key }))
    }

    pub(crate) fn round_trips(&self) -> u64 {
        self.round_trips.load(Ordering::Relaxed)
    }

    /// Pings the database without a blocking thread, so that a busy replica does not look dead.
    pub(crate) async fn is_ready(&self) -> bool {
        let ask = async { self.pool.get().await.ok()?.simple_query("SELECT 1").await.ok() };
        tokio::time::timeout(PATIENCE, ask).await.is_ok_and(|answer| answer.is_some())
    }

    fn connection(&self) -> Result<Connection<'_>, StoreError> {
        let client = self.runtime.block_on(self.pool.get()).map_err(unavailable)?;
        Ok(Connection { database: self, client: Some(client), reusable: true })
    }

    /// One statement, as a transaction of its own.
    fn query(&self, sql: &'static str, arguments: &[Argument<'_>]) -> Result<Vec<Row>, StoreError> {
        self.connection()?.query(sql, arguments)
    }

    /// Begins a transaction, which is rolled back if the connection is dropped before the transaction ends.
    fn transaction(&self) -> Result<Connection<'_>, StoreError> {
        let mut connection = self.connection()?;
        connection.reusable = false;
        connection.batch(BEGIN).map(|()| connection)
    }
}

struct Connection<'a> {
    database: &'a Database,
    client: Option<Object>,
    /// This is false after a failure and inside a transaction. The connection is then closed on drop, which rolls back.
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
        let typed = Vec::from_iter(typed);
        self.send(async |client| client.query_typed(sql, &typed).await)
    }

    fn batch(&mut self, sql: &'static str) -> Result<(), StoreError> {
        self.send(async |client| client.batch_execute(sql).await)
    }

    fn end(mut self, commits: bool) -> Result<(), StoreError> {
        self.batch(if commits { "COMMIT" } else { "ROLLBACK" }).map(|()| self.reusable = true)
    }

    fn send<T: Default>(
        &mut self,
        statement: impl AsyncFn(&Object) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, StoreError> {
        let Some(client) = &self.client else { return Ok(T::default()) };
        let attempts = async {
            for _ in 0..if self.reusable { MAX_CONFLICTS } else { 0 } {
                self.database.round_trips.fetch_add(1, Ordering::Relaxed);
                match statement(client).await {
                    Err(error) if error.code() == Some(&SqlState::T_R_SERIALIZATION_FAILURE) => {}
                    answer => return answer,
                }
            }
            self.database.round_trips.fetch_add(1, Ordering::Relaxed);
            statement(client).await
        };
        let answer = self.database.runtime.block_on(async { tokio::time::timeout(PATIENCE, attempts).await });
        let answer = answer.map_err(unavailable).and_then(|answer| answer.map_err(unavailable));
        self.reusable &= answer.is_ok();
        answer
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        if let Some(client) = self.client.take().filter(|_| !self.reusable) {
            drop(Object::take(client));
        }
    }
}
