//! One tenant's configuration and stored documents.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use tokio_postgres::Row;

use super::{Argument, Connection, Database, number, text};
use crate::os::lock;
use crate::store::config::Config;
use crate::store::documents::{DocumentStore, Stored, Transaction, Work};
use crate::store::{Change, ConfigStore, StoreError};

const FIND: &str = "SELECT category, name, source, source_type, content, metadata, mtime, created_at, updated_at FROM guide_documents
    WHERE tenant = $1 AND ($2 IS NULL OR lower(category) = lower($2 COLLATE \"C\")) AND ($3 IS NULL OR lower(name) = lower($3 COLLATE \"C\"))
    ORDER BY category, name";

pub struct TenantStore {
    database: Arc<Database>,
    name: String,
    cache: Mutex<Cache>,
    /// The last text that was parsed. Requests that all find it changed wait here for one parse.
    parsed: Mutex<Arc<Config>>,
    /// Writers of one replica wait here, so that they do not hold the whole pool in a lock queue.
    /// It holds the time at which one last found the database out of reach.
    writing: Mutex<Option<Instant>>,
}

/// What was true at `revision` or later. Every request checks the revision before it reads.
#[derive(Default)]
struct Cache {
    revision: i64,
    config: Arc<Config>,
    categories: HashMap<String, Arc<[Stored]>>,
}

fn stored(row: &Row) -> Stored {
    let (category, name, source, source_type, content) = (row.get(0), row.get(1), row.get(2), row.get(3), row.get(4));
    Stored {
        category,
        name,
        source,
        source_type,
        content,
        metadata: row.get(5),
        mtime: row.get(6),
        created_at: row.get(7),
        updated_at: row.get(8),
    }
}

impl TenantStore {
    pub fn new(database: Arc<Database>, name: &str) -> Self {
        let (cache, parsed, writing) = Default::default();
        Self { database, name: name.into(), cache, parsed, writing }
    }

    fn parse(&self, text: String) -> Result<Arc<Config>, StoreError> {
        let known = lock(&self.cache).config.clone();
        if known.text() == text {
            return Ok(known);
        }
        let mut parsed = lock(&self.parsed);
        if parsed.text() != text {
            let unreadable = |error| StoreError::Read(format!("The stored configuration can't be read: {error}"));
            *parsed = Arc::new(Config::parse(text).map_err(unreadable)?);
        }
        Ok(parsed.clone())
    }

    fn remember(&self, revision: i64, config: &Arc<Config>) {
        let mut cache = lock(&self.cache);
        if revision != cache.revision {
            *cache = Cache { revision, config: config.clone(), categories: HashMap::new() };
        }
    }

    /// Runs `work` under the tenant's row lock. It gives the configuration to commit, or `None`.
    fn write(
        &self,
        work: impl FnOnce(&mut Writer<'_>, &Arc<Config>) -> Result<Option<Arc<Config>>, StoreError>,
    ) -> Result<Arc<Config>, StoreError> {
        let (arrived, mut last_failure) = (Instant::now(), lock(&self.writing));
        // Those who queued behind a failure would each wait for the same timeout in turn. [TEAM-8]
        if last_failure.is_some_and(|failure| failure > arrived) {
            return Err(StoreError::Unavailable("The database is out of reach; try again in a moment.".into()));
        }
        let written = self.write_in_turn(work);
        if matches!(written, Err(StoreError::Unavailable(_))) {
            *last_failure = Some(Instant::now());
        }
        written
    }

    fn write_in_turn(
        &self,
        work: impl FnOnce(&mut Writer<'_>, &Arc<Config>) -> Result<Option<Arc<Config>>, StoreError>,
    ) -> Result<Arc<Config>, StoreError> {
        let mut writer = self.writer()?;
        let begin = "INSERT INTO guide_tenants (name, revision) VALUES ($1, $2)
                     ON CONFLICT (name) DO UPDATE SET revision = $2 RETURNING revision, config, pg_notify('guide_changes', $1)::text";
        writer.connection.query("BEGIN", &[])?;
        let rows =
            writer.connection.query(begin, &[text(&self.name), number(crate::os::random_number().cast_signed())])?;
        let row = rows.first().ok_or_else(|| StoreError::Write("the tenant's row is missing".into()))?;
        let before = self.parse(row.get(1))?;
        let after = work(&mut writer, &before)?;
        if let Some(after) = after.as_ref().filter(|after| after.text() != before.text()) {
            writer.connection.query(
                "UPDATE guide_tenants SET config = $2 WHERE name = $1",
                &[text(&self.name), text(after.text())],
            )?;
        }
        writer.connection.query(if after.is_some() { "COMMIT" } else { "ROLLBACK" }, &[])?;
        writer.connection.reusable = true;
        after.iter().for_each(|after| self.remember(row.get(0), after));
        Ok(after.unwrap_or(before))
    }

    fn writer(&self) -> Result<Writer<'_>, StoreError> {
        let mut connection = self.database.connection()?;
        connection.reusable = false;
        Ok(Writer { connection, tenant: &self.name })
    }

    /// Fills a tenant that holds nothing yet, in one transaction.
    pub fn import(&self, config: Arc<Config>, documents: &[Stored]) -> Result<(), StoreError> {
        let imported = self.write(|writer, before| {
            if !before.text().is_empty()
                || !writer
                    .connection
                    .query(FIND, &[text(&self.name), Argument::Text(None), Argument::Text(None)])?
                    .is_empty()
            {
                return Err(StoreError::Write("that tenant already holds data; import into an empty one".into()));
            }
            documents.iter().try_for_each(|document| writer.put(None, document))?;
            Ok(Some(config))
        });
        imported.map(drop)
    }
}

impl ConfigStore for TenantStore {
    fn cached(&self) -> Option<Arc<Config>> {
        None
    }

    fn load(&self) -> Result<Arc<Config>, StoreError> {
        let (known, config) =
            Some(lock(&self.cache)).map(|cache| (cache.revision, cache.config.clone())).unwrap_or_default();
        let rows = self.database.query(
            "SELECT revision, config FROM guide_tenants WHERE name = $1 AND revision <> $2",
            &[text(&self.name), number(known)],
        )?;
        let Some(row) = rows.first() else { return Ok(config) };
        self.parse(row.get(1)).inspect(|config| self.remember(row.get(0), config))
    }

    fn load_at(&self, revision: u64) -> Result<Arc<Config>, StoreError> {
        let known = Some(lock(&self.cache))
            .filter(|cache| cache.revision.cast_unsigned() == revision)
            .map(|cache| cache.config.clone());
        known.map_or_else(|| self.load(), Ok)
    }

    fn update(&self, change: Change<'_>) -> Result<Arc<Config>, StoreError> {
        self.write(|_, before| {
            let wanted = change(before).filter(|wanted| wanted != before.value());
            wanted.map(|wanted| before.edited(&wanted).map(Arc::new).map_err(StoreError::Write)).transpose()
        })
    }
}

impl DocumentStore for TenantStore {
    fn list(&self, category: &str) -> Result<Arc<[Stored]>, StoreError> {
        let revision = {
            let cache = lock(&self.cache);
            if let Some(documents) = cache.categories.get(category) {
                return Ok(documents.clone());
            }
            cache.revision
        };
        let rows = self.database.query(FIND, &[text(&self.name), text(category), Argument::Text(None)])?;
        let documents: Arc<[Stored]> = rows.iter().map(stored).collect();
        let mut cache = lock(&self.cache);
        if cache.revision == revision {
            cache.categories.insert(category.into(), documents.clone());
        }
        Ok(documents)
    }

    fn all(&self) -> Result<Vec<Stored>, StoreError> {
        Ok(self
            .database
            .query(FIND, &[text(&self.name), Argument::Text(None), Argument::Text(None)])?
            .iter()
            .map(stored)
            .collect())
    }

    fn transact(&self, work: Work<'_>) -> Result<(), StoreError> {
        self.write(|writer, config| Ok(work(writer)?.then(|| config.clone()))).map(drop)
    }
}

struct Writer<'a> {
    connection: Connection<'a>,
    tenant: &'a str,
}

impl Transaction for Writer<'_> {
    fn find(&mut self, category: &str, name: Option<&str>) -> Result<Vec<Stored>, StoreError> {
        // PostgreSQL's text can't hold NUL, so nothing has such a name.
        if category.contains('\0') || name.is_some_and(|name| name.contains('\0')) {
            return Ok(Vec::new());
        }
        Ok(self
            .connection
            .query(FIND, &[text(self.tenant), text(category), Argument::Text(name)])?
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
        ];
        if arguments.iter().any(|argument| matches!(argument, Argument::Text(Some(text)) if text.contains('\0'))) {
            return Err(StoreError::Write(format!(
                "{}/{} holds a NUL character, which PostgreSQL can't store",
                new.category, new.name
            )));
        }
        self.connection
            .query("INSERT INTO guide_documents VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)", &arguments)
            .map(drop)
    }

    fn remove(&mut self, document: &Stored) -> Result<(), StoreError> {
        let arguments = [text(self.tenant), text(&document.category), text(&document.name)];
        self.connection
            .query("DELETE FROM guide_documents WHERE tenant = $1 AND category = $2 AND name = $3", &arguments)
            .map(drop)
    }
}
