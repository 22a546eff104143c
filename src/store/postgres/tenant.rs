//! One tenant's configuration and stored documents.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;
use tokio_postgres::Row;

use super::projects::ConfigVersion;
use super::{Argument, Connection, Database, number, text};
use crate::os::lock;
use crate::store::config::Config;
use crate::store::documents::{DocumentListing, DocumentStore, ROW_BYTES, Stored, Transaction, Work};
use crate::store::{ConfigChange, ConfigStore, StoreError};

const FIND: &str = "SELECT * FROM guide_documents
    WHERE tenant = $1 AND ($2 IS NULL OR project = $2)
        AND ($3 IS NULL OR lower(category) = lower($3 COLLATE \"C\")) AND ($4 IS NULL OR lower(name) = lower($4 COLLATE \"C\"))
    ORDER BY project, category, name";
const ANY: Argument<'static> = Argument::Text(None);

pub(crate) struct TenantStore {
    database: Arc<Database>,
    name: String,
    cache: Mutex<Cache>,
    /// Requests that find the configuration changed queue here, and share one fetch. The value is
    /// the time of the last failure.
    fetching: Mutex<Option<Instant>>,
    /// This replica's writers queue here, so that they don't tie up the whole pool waiting for the row lock. The value
    /// is the last time that a writer found the database out of reach.
    writing: Mutex<Option<Instant>>,
}

/// The tenant's data as of the cached revision or later. Every request checks the revision before it reads.
#[derive(Default)]
struct Cache {
    version: Arc<ConfigVersion>,
    /// By owner and category.
    categories: HashMap<(String, String), Arc<[Stored]>>,
}

pub(crate) fn stored(row: &Row) -> Stored {
    Stored {
        project: row.get("project"),
        category: row.get("category"),
        name: row.get("name"),
        source: row.get("source"),
        source_type: row.get("source_type"),
        content: row.get("content"),
        metadata: row.get("metadata"),
        mtime: row.get("mtime"),
        created_at: row.get("created_at"),
        updated_at: row.get("updated_at"),
    }
}

/// The rows that a write has changed.
enum WrittenRows {
    Nothing,
    Documents,
    Entries(Vec<(String, Value)>),
    Text(Arc<Config>),
}

/// Runs `work` in its turn. Requests that queued behind a failure fail at once, since each would otherwise wait for the
/// same timeout. [TEAM-8]
fn in_turn<T>(queue: &Mutex<Option<Instant>>, work: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
    let (arrived, mut last_failure) = (Instant::now(), lock(queue));
    if last_failure.is_some_and(|failure| failure > arrived) {
        return Err(StoreError::Unavailable(
            "The database did not answer the request before this one; try again in a moment.".into(),
        ));
    }
    work().inspect_err(|error| *last_failure = matches!(error, StoreError::Unavailable(_)).then(Instant::now))
}

impl TenantStore {
    pub(crate) fn new(database: Arc<Database>, name: &str) -> Self {
        let (cache, fetching, writing) = Default::default();
        Self { database, name: name.into(), cache, fetching, writing }
    }

    fn known(&self) -> Arc<ConfigVersion> {
        lock(&self.cache).version.clone()
    }

    fn remember(&self, version: ConfigVersion) -> Arc<Config> {
        let config = version.config.clone();
        *lock(&self.cache) = Cache { version: version.into(), categories: HashMap::new() };
        config
    }

    /// `wanted` is a revision that is known to be recent enough.
    fn fetch(&self, wanted: Option<u64>) -> Result<Arc<Config>, StoreError> {
        let held = || {
            Some(self.known())
                .filter(|known| Some(known.revision.cast_unsigned()) == wanted)
                .map(|known| known.config.clone())
        };
        let fetch = || {
            let known = self.known();
            let newer = known.newer(&mut self.database.connection()?, &self.name)?;
            Ok(newer.map_or_else(|| known.config.clone(), |newer| self.remember(newer)))
        };
        held().map_or_else(|| in_turn(&self.fetching, || held().map_or_else(fetch, Ok)), Ok)
    }

    /// Runs `work` under the tenant's row lock.
    fn write(
        &self,
        work: impl FnOnce(&mut Writer<'_>, &ConfigVersion) -> Result<WrittenRows, StoreError>,
    ) -> Result<Arc<Config>, StoreError> {
        in_turn(&self.writing, || {
            let (mut writer, tenant) =
                (Writer { connection: self.database.transaction()?, tenant: &self.name }, &self.name);
            let lock = "INSERT INTO guide_tenants (name) VALUES ($1) ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING revision";
            let (rows, known) = (writer.connection.query(lock, &[text(tenant)])?, self.known());
            let is_known = rows.first().is_some_and(|row| row.get::<_, i64>(0) == known.revision);
            let newer = if is_known { None } else { known.newer(&mut writer.connection, tenant)? };
            let before = newer.unwrap_or_else(|| ConfigVersion::clone(&known));
            let (written, mut connection) = (work(&mut writer, &before)?, writer.connection);
            let mut after = match written {
                WrittenRows::Nothing => return connection.end(false).map(|()| before.config),
                WrittenRows::Documents => before,
                WrittenRows::Entries(entries) => before.with_entries(&mut connection, tenant, entries)?,
                WrittenRows::Text(config) => before.with_text(&mut connection, tenant, config)?,
            };
            after.announce(&mut connection, tenant)?;
            connection.end(true).map(|()| self.remember(after))
        })
    }

    /// Fills a tenant that holds nothing yet, in one transaction.
    pub(crate) fn import(&self, config: Arc<Config>, documents: &[Stored]) -> Result<(), StoreError> {
        let imported = self.write(|writer, before| {
            if !before.config.text().is_empty()
                || !writer.connection.query(FIND, &[text(&self.name), ANY, ANY, ANY])?.is_empty()
            {
                return Err(StoreError::Write("that tenant already holds data; import into an empty one".into()));
            }
            documents.iter().try_for_each(|document| writer.put(None, document))?;
            Ok(WrittenRows::Text(config))
        });
        imported.map(drop)
    }
}

impl ConfigStore for TenantStore {
    fn cached(&self) -> Option<Arc<Config>> {
        None
    }

    fn load(&self) -> Result<Arc<Config>, StoreError> {
        self.fetch(None)
    }

    fn load_at(&self, revision: u64) -> Result<Arc<Config>, StoreError> {
        self.fetch(Some(revision))
    }

    fn update(&self, change: ConfigChange<'_>) -> Result<Arc<Config>, StoreError> {
        self.write(|_, before| change_text(&before.config, change))
    }

    fn update_project(&self, key: &str, change: ConfigChange<'_>) -> Result<Arc<Config>, StoreError> {
        self.write(|_, before| {
            // An ignored entry is moved to a free key, and finding a free key needs the whole configuration. [CONF-1]
            if before.config.entry(key).is_some_and(Result::is_err) {
                return change_text(&before.config, change);
            }
            let narrow = before.config.narrowed([key]);
            let entry = change(&narrow)
                .filter(|wanted| wanted != narrow.value())
                .map(|mut wanted| wanted["projects"][key].take());
            Ok(entry.map_or(WrittenRows::Nothing, |entry| WrittenRows::Entries(vec![(key.into(), entry)])))
        })
    }
}

fn change_text(before: &Config, change: ConfigChange<'_>) -> Result<WrittenRows, StoreError> {
    let Some(wanted) = change(before).filter(|wanted| wanted != before.value()) else {
        return Ok(WrittenRows::Nothing);
    };
    Ok(WrittenRows::Text(before.edited(&wanted).map_err(StoreError::Write)?.into()))
}

impl TenantStore {
    fn list_of(&self, owner: &str, category: &str) -> Result<Arc<[Stored]>, StoreError> {
        let key = (owner.to_owned(), category.to_owned());
        let revision = {
            let cache = lock(&self.cache);
            if let Some(documents) = cache.categories.get(&key) {
                return Ok(documents.clone());
            }
            cache.version.revision
        };
        let rows = self.database.query(FIND, &[text(&self.name), text(owner), text(category), ANY])?;
        let documents: Arc<[Stored]> = rows.iter().map(stored).collect();
        let mut cache = lock(&self.cache);
        if cache.version.revision == revision {
            cache.categories.insert(key, documents.clone());
        }
        Ok(documents)
    }
}

impl DocumentStore for TenantStore {
    fn list(&self, owners: &[String], category: &str) -> Result<DocumentListing, StoreError> {
        owners.iter().map(|owner| self.list_of(owner, category)).collect::<Result<_, _>>().map(DocumentListing)
    }

    fn all(&self) -> Result<Vec<Stored>, StoreError> {
        Ok(self.database.query(FIND, &[text(&self.name), ANY, ANY, ANY])?.iter().map(stored).collect())
    }

    fn transact(&self, work: Work<'_>) -> Result<(), StoreError> {
        self.write(|writer, _| Ok(if work(writer)? { WrittenRows::Documents } else { WrittenRows::Nothing })).map(drop)
    }
}

struct Writer<'a> {
    connection: Connection<'a>,
    tenant: &'a str,
}

impl Transaction for Writer<'_> {
    fn find(&mut self, owner: &str, category: Option<&str>, name: Option<&str>) -> Result<Vec<Stored>, StoreError> {
        // PostgreSQL's text can't hold NUL, so nothing has such a name.
        if category.into_iter().chain(name).any(|text| text.contains('\0')) {
            return Ok(Vec::new());
        }
        Ok(self
            .connection
            .query(FIND, &[text(self.tenant), text(owner), Argument::Text(category), Argument::Text(name)])?
            .iter()
            .map(stored)
            .collect())
    }

    fn put(&mut self, replaces: Option<&Stored>, new: &Stored) -> Result<(), StoreError> {
        replaces.into_iter().try_for_each(|old| self.remove(old))?;
        let arguments = [
            text(self.tenant),
            text(&new.category),
            text(&new.name),
            text(&new.source),
            text(&new.source_type),
            text(&new.content),
            Argument::Text(new.metadata.as_deref()),
            Argument::Real(new.mtime),
            text(&new.created_at),
            text(&new.updated_at),
            text(&new.project),
        ];
        if arguments.iter().any(|argument| matches!(argument, Argument::Text(Some(text)) if text.contains('\0'))) {
            return Err(StoreError::Write(format!(
                "{}/{} holds a NUL character, which PostgreSQL can't store",
                new.category, new.name
            )));
        }
        self.connection
            .query("INSERT INTO guide_documents VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)", &arguments)
            .map(drop)
    }

    fn stored_bytes(&mut self) -> Result<u64, StoreError> {
        let sql = "SELECT coalesce(sum(octet_length(content) + coalesce(octet_length(metadata), 0) + $2), 0)::bigint
            FROM guide_documents WHERE tenant = $1";
        Ok(self
            .connection
            .query(sql, &[text(self.tenant), number(ROW_BYTES)])?
            .first()
            .map_or(0, |row| row.get::<_, i64>(0).cast_unsigned()))
    }

    fn remove(&mut self, document: &Stored) -> Result<(), StoreError> {
        let arguments = [text(self.tenant), text(&document.category), text(&document.name), text(&document.project)];
        self.connection
            .query(
                "DELETE FROM guide_documents WHERE tenant = $1 AND category = $2 AND name = $3 AND project = $4",
                &arguments,
            )
            .map(drop)
    }
}
