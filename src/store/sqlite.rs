//! `documents.db`, in the Python program's format. It is created by the first write.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, Params, TransactionBehavior, params};

use super::StoreError;
use super::documents::ROW_BYTES;
use super::documents::{DocumentStore, Stored, Transaction, Work};
use crate::os::{self, Stamp};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS documents (
        id          INTEGER PRIMARY KEY AUTOINCREMENT,
        category    TEXT NOT NULL COLLATE NOCASE,
        name        TEXT NOT NULL COLLATE NOCASE,
        source      TEXT NOT NULL,
        source_type TEXT NOT NULL,
        content     TEXT NOT NULL,
        metadata    BLOB DEFAULT NULL,
        mtime       REAL DEFAULT NULL,
        created_at  TEXT NOT NULL,
        updated_at  TEXT NOT NULL,
        UNIQUE (category, name)
    );
    CREATE INDEX IF NOT EXISTS idx_documents_category ON documents (category);
    CREATE INDEX IF NOT EXISTS idx_documents_name ON documents (name);";
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A file up to this size is read whole, so that no later read has to wait for its lock.
const SMALL_FILE_BYTES: u64 = 16 << 20;

/// The file's, and its write-ahead log's: in that mode a write changes only the log.
type Stamps = (Stamp, Option<Stamp>);

pub struct Sqlite {
    path: PathBuf,
    cache: Mutex<Listings>,
    nothing: Arc<[Stored]>,
}

#[derive(Default)]
struct Listings {
    stamps: Option<Stamps>,
    /// It has every category that holds a document.
    is_whole: bool,
    /// By name, in lower case.
    categories: HashMap<String, Arc<[Stored]>>,
}

impl Sqlite {
    pub fn new(folder: &Path) -> Self {
        Self { path: folder.join("documents.db"), cache: Mutex::default(), nothing: Arc::default() }
    }

    /// `None` if there is no file. Each reader makes the log anew, so an empty one counts as none.
    fn stamps(&self) -> Option<Stamps> {
        let log = || std::fs::metadata(self.path.with_extension("db-wal")).ok().filter(|log| log.len() > 0);
        Some((Stamp::read(&self.path)?, log().as_ref().map(Stamp::of)))
    }

    fn open(&self, flags: OpenFlags) -> rusqlite::Result<Connection> {
        let connection = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE | flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(connection)
    }

    fn read(&self, filter: &str, values: impl Params) -> Result<Vec<Stored>, StoreError> {
        let rows =
            self.open(OpenFlags::empty()).and_then(|connection| match connection.table_exists(None, "documents")? {
                true => select(&connection, filter, values),
                false => Ok(Vec::new()),
            });
        rows.map_err(|error| failure(&error, StoreError::Read))
    }
}

fn failure(error: &rusqlite::Error, kind: fn(String) -> StoreError) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => {
            StoreError::Unavailable("another process is using documents.db; try again".into())
        }
        _ => kind(format!("documents.db: {error}")),
    }
}

fn write_failure(error: rusqlite::Error) -> StoreError {
    failure(&error, StoreError::Write)
}

/// `filter` is fixed text; whatever a client sent goes in `values`. [DOC-5]
fn select(connection: &Connection, filter: &str, values: impl Params) -> rusqlite::Result<Vec<Stored>> {
    let columns = "category, name, source, source_type, CAST(content AS TEXT), CAST(metadata AS TEXT), mtime, created_at, updated_at";
    let mut statement = connection
        .prepare(&format!("SELECT {columns} FROM documents WHERE {filter} ORDER BY category, name COLLATE BINARY"))?;
    let rows = statement.query_map(values, |row| {
        let (category, name, source, source_type, content, metadata, mtime, created_at, updated_at) = row.try_into()?;
        Ok(Stored { category, name, source, source_type, content, metadata, mtime, created_at, updated_at })
    });
    rows?.collect()
}

impl DocumentStore for Sqlite {
    fn list(&self, category: &str) -> Result<Arc<[Stored]>, StoreError> {
        let Some(stamps) = self.stamps() else { return Ok(self.nothing.clone()) };
        let (name, is_settled) =
            (category.to_ascii_lowercase(), stamps.0.is_settled() && stamps.1.is_none_or(|log| log.is_settled()));
        let find = |known: &Listings| known.categories.get(&name).or(known.is_whole.then_some(&self.nothing)).cloned();
        if let Some(documents) =
            Some(os::lock(&self.cache)).filter(|known| known.stamps == Some(stamps)).and_then(|known| find(&known))
        {
            return Ok(documents);
        }
        // Without the cache's lock, since this may wait for another process.
        let is_whole = is_settled && std::fs::metadata(&self.path).is_ok_and(|file| file.len() <= SMALL_FILE_BYTES);
        let mut groups = HashMap::<String, Vec<Stored>>::from([(name.clone(), Vec::new())]);
        for document in if is_whole { self.read("1", []) } else { self.read("category = ?1", [category]) }? {
            groups.entry(document.category.to_ascii_lowercase()).or_default().push(document);
        }
        let mut known = os::lock(&self.cache);
        if known.stamps != Some(stamps) {
            *known = Listings { stamps: is_settled.then_some(stamps), ..Listings::default() };
        }
        known.is_whole |= is_whole;
        known.categories.extend(groups.into_iter().map(|(name, documents)| (name, documents.into())));
        Ok(find(&known).unwrap_or_default())
    }

    fn is_cached(&self) -> bool {
        self.stamps().is_none_or(|stamps| {
            Some(os::lock(&self.cache)).is_some_and(|known| known.is_whole && known.stamps == Some(stamps))
        })
    }

    fn all(&self) -> Result<Vec<Stored>, StoreError> {
        if self.path.exists() { self.read("1", []) } else { Ok(Vec::new()) }
    }

    fn transact(&self, work: Work<'_>) -> Result<(), StoreError> {
        std::fs::create_dir_all(self.path.with_file_name(""))
            .map_err(|error| StoreError::Write(format!("documents.db: {error}")))?;
        let mut connection = self.open(OpenFlags::SQLITE_OPEN_CREATE).map_err(write_failure)?;
        let mut transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(write_failure)?;
        transaction.execute_batch(SCHEMA).map_err(write_failure)?;
        if work(&mut transaction)? { transaction.commit().map_err(write_failure) } else { Ok(()) }
    }
}

impl Transaction for rusqlite::Transaction<'_> {
    fn find(&mut self, category: &str, name: Option<&str>) -> Result<Vec<Stored>, StoreError> {
        select(self, "category = ?1 AND (?2 IS NULL OR name = ?2)", params![category, name]).map_err(write_failure)
    }

    fn put(&mut self, replaces: Option<&Stored>, new: &Stored) -> Result<(), StoreError> {
        let (category, name) = replaces.map(|old| (&old.category, &old.name)).unzip();
        // Naming the old row's id keeps it, as the Python program does.
        let sql = "REPLACE INTO documents (id, category, name, source, source_type, content, metadata, mtime, created_at, updated_at)
                   VALUES ((SELECT id FROM documents WHERE category = ?1 AND name = ?2), ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)";
        let values = params![
            category,
            name,
            new.category,
            new.name,
            new.source,
            new.source_type,
            new.content,
            new.metadata,
            new.mtime,
            new.created_at,
            new.updated_at
        ];
        self.execute(sql, values).map(drop).map_err(write_failure)
    }

    fn stored_bytes(&mut self) -> Result<u64, StoreError> {
        let sql =
            "SELECT coalesce(sum(octet_length(content) + coalesce(octet_length(metadata), 0) + ?1), 0) FROM documents";
        self.query_one(sql, [ROW_BYTES], |row| row.get(0)).map(i64::cast_unsigned).map_err(write_failure)
    }

    fn remove(&mut self, document: &Stored) -> Result<(), StoreError> {
        self.execute("DELETE FROM documents WHERE category = ?1 AND name = ?2", [&document.category, &document.name])
            .map(drop)
            .map_err(write_failure)
    }
}
