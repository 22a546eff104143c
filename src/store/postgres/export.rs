//! Reads all that one tenant holds, from a database of any released schema, and changes nothing.

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

use super::tenant::stored;
use super::{connect, schema, unusable};
use crate::store::config::Config;
use crate::store::documents::Stored;

#[derive(Default)]
struct ExportedRows {
    text: String,
    /// Each project's key and entry, where that was saved after the text.
    entries: Vec<(String, String)>,
    documents: Vec<Stored>,
}

/// Reads a tenant without migrating the schema, because an export is the backup that is made before
/// an upgrade. [TEAM-14]
pub(crate) async fn export(url: &str, tenant: &str) -> Result<(Config, Vec<Stored>), String> {
    let (settings, tls) = connect::settings(url)?;
    let client = connect::pool(settings, tls)?.get().await.map_err(|error| unusable(&error))?;
    let rows = read(&client, tenant).await.map_err(|error| unusable(&error))?.ok_or(schema::TOO_NEW)?;
    let mut entries = Vec::new();
    for (key, entry) in rows.entries {
        entries.push((key, serde_json::from_str(&entry).map_err(|error| error.to_string())?));
    }
    Ok((Config::parse(rows.text)?.with_entries(entries), rows.documents))
}

/// `None` if the schema is newer than this build.
async fn read(client: &Client, tenant: &str) -> Result<Option<ExportedRows>, Error> {
    client.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
    let (version, mut rows) = (schema::applied(client).await?, ExportedRows::default());
    if !(1..=schema::VERSION).contains(&version) {
        return Ok((version == 0).then_some(rows));
    }
    let query = async |sql: &str| client.query_typed(sql, &[(&tenant, Type::TEXT)]).await;
    rows.text.extend(
        query("SELECT config FROM guide_tenants WHERE name = $1").await?.first().map(|row| row.get::<_, &str>(0)),
    );
    if version >= 2 {
        let found = query("SELECT key, entry FROM guide_projects WHERE tenant = $1 ORDER BY position").await?;
        rows.entries.extend(found.iter().map(|row| (row.get(0), row.get(1))));
    }
    let project = if version >= 3 { "" } else { ", '' AS project" };
    let sql = format!("SELECT *{project} FROM guide_documents WHERE tenant = $1 ORDER BY category, name");
    rows.documents.extend(query(&sql).await?.iter().map(stored));
    Ok(Some(rows))
}
