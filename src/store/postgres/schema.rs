//! Brings the tables up to date. A database that is up to date needs no right to create anything.

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

/// Migrations are applied in order, each once. A released migration is never changed.
const MIGRATIONS: [&str; 3] = [include_str!("0001.sql"), include_str!("0002.sql"), include_str!("0003.sql")];
pub(crate) const VERSION: usize = MIGRATIONS.len();
pub(crate) const TOO_NEW: &str = "the database was migrated by a later mcp-guide; run that version";

/// Counts the applied migrations. It uses no named prepared statement, since a pooler may not support those.
pub(crate) async fn applied(client: &Client) -> Result<usize, Error> {
    if client.query_typed("SELECT WHERE to_regclass('guide_migrations') IS NOT NULL", &[]).await?.is_empty() {
        return Ok(0);
    }
    Ok(client.query_typed("SELECT FROM guide_migrations", &[]).await?.len())
}

/// Gives the sealing key, or `None` if the schema is newer than this build.
pub(crate) async fn migrate(client: &Client) -> Result<Option<String>, Error> {
    if applied(client).await? < MIGRATIONS.len() {
        // Replicas may start together.
        let start = "BEGIN ISOLATION LEVEL READ COMMITTED;
            SET LOCAL client_min_messages = warning; SET LOCAL statement_timeout = 0;
            SELECT pg_advisory_xact_lock(hashtext('mcp-guide'));
            CREATE TABLE IF NOT EXISTS guide_migrations (version bigint PRIMARY KEY)";
        client.batch_execute(start).await?;
        let before = applied(client).await?;
        for (version, sql) in (1_i64..).zip(MIGRATIONS).skip(before) {
            client.batch_execute(sql).await?;
            client.query_typed("INSERT INTO guide_migrations VALUES ($1)", &[(&version, Type::INT8)]).await?;
        }
        let key = "INSERT INTO guide_keys VALUES ('seal', $1) ON CONFLICT DO NOTHING";
        client.query_typed(key, &[(&crate::os::secret(), Type::TEXT)]).await?;

        client.batch_execute("COMMIT").await?;
    }
    let key = client.query_typed("SELECT secret FROM guide_keys WHERE name = 'seal'", &[]).await?;
    let is_known = applied(client).await? == MIGRATIONS.len();
    Ok(key.first().filter(|_| is_known).map(|row| row.get(0)))
}
