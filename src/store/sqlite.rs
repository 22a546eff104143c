//! `documents.db`. It is created by the first write.
//!
//! The table `documents` is in the Python program's format, and holds the shared documents. Those of one
//! project are in a table that the Python program does not know, so that it serves them to no other.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, Params, ToSql, TransactionBehavior, params};

use super::StoreError;
use super::documents::{DocumentListing, DocumentStore, ROW_BYTES, SHARED, Stored, Transaction, Work};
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
    CREATE INDEX IF NOT EXISTS idx_documents_name ON documents (name);
    CREATE TABLE IF NOT EXISTS project_documents (
        project     TEXT NOT NULL,
        category    TEXT NOT NULL COLLATE NOCASE,
        name        TEXT NOT NULL COLLATE NOCASE,
        source      TEXT NOT NULL,
        source_type TEXT NOT NULL,
        content     TEXT NOT NULL,
        metadata    TEXT,
        mtime       REAL,
        created_at  TEXT NOT NULL,
        updated_at  TEXT NOT NULL,
        UNIQUE (project, category, name)
    );";
/// The format's version, kept in `PRAGMA user_version`. A file with only the table `documents` has 0 there.
const VERSION: u32 = 2;
const COLUMNS: &str = "category, name, source, source_type, CAST(content AS TEXT) AS content, CAST(metadata AS TEXT) AS metadata, mtime, created_at, updated_at";
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A file up to this size is read whole, so that no later read has to wait for its lock.
const SMALL_FILE_BYTES: u64 = 16 << 20;

/// The stamps of the database file and of its write-ahead log, since in WAL mode a write changes only the log.
type Stamps = (Stamp, Option<Stamp>);

pub(crate) struct Sqlite {
    path: PathBuf,
    /// How long to wait for another process's lock.
    pub patience: Duration,
    cache: Mutex<Listings>,
    nothing: Arc<[Stored]>,
}

#[derive(Default)]
struct Listings {
    stamps: Option<Stamps>,
    /// The cache has every category that holds a document, so a missing category is empty.
    is_whole: bool,
    /// By owner, and by category in lower case.
    categories: HashMap<(String, String), Arc<[Stored]>>,
}

impl Sqlite {
    pub(crate) fn new(folder: &Path) -> Self {
        Self {
            path: folder.join("documents.db"),
            patience: BUSY_TIMEOUT,
            cache: Mutex::default(),
            nothing: Arc::default(),
        }
    }

    /// Returns `None` if there is no database. Each reader creates the log anew, so an empty log counts as no log.
    fn stamps(&self) -> Option<Stamps> {
        let log = || std::fs::metadata(self.path.with_extension("db-wal")).ok().filter(|log| log.len() > 0);
        Some((Stamp::read(&self.path)?, log().as_ref().map(Stamp::of)))
    }

    fn open(&self, flags: OpenFlags) -> rusqlite::Result<Connection> {
        let connection = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE | flags)?;
        connection.busy_timeout(self.patience)?;
        Ok(connection)
    }

    fn read(&self, filter: &str, values: impl Params) -> Result<Vec<Stored>, StoreError> {
        let connection = self.open(OpenFlags::empty()).map_err(|error| failure(&error, StoreError::Read))?;
        check_version(&connection, StoreError::Read)?;
        select(&connection, filter, values).map_err(|error| failure(&error, StoreError::Read))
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

fn check_version(connection: &Connection, kind: fn(String) -> StoreError) -> Result<(), StoreError> {
    match connection
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .map_err(|error| failure(&error, kind))?
    {
        0..=VERSION => Ok(()),
        later => Err(kind(format!(
            "documents.db has version {later}, and this build reads up to {VERSION}; upgrade mcp-guide"
        ))),
    }
}

fn write_failure(error: rusqlite::Error) -> StoreError {
    failure(&error, StoreError::Write)
}

/// `filter` is fixed text; whatever a client sent goes in `values`. [DOC-5]
fn select(connection: &Connection, filter: &str, values: impl Params) -> rusqlite::Result<Vec<Stored>> {
    let mut tables = Vec::new();
    for (table, project) in [("documents", "''"), ("project_documents", "project")] {
        if connection.table_exists(None, table)? {
            tables.push(format!("SELECT {project} AS project, {COLUMNS} FROM {table}"));
        }
    }
    if tables.is_empty() {
        return Ok(Vec::new());
    }
    let all = tables.join(" UNION ALL ");
    let mut statement = connection
        .prepare(&format!("SELECT * FROM ({all}) WHERE {filter} ORDER BY project, category, name COLLATE BINARY"))?;
    let rows = statement.query_map(values, |row| {
        let (project, category, name, source, source_type, content, metadata, mtime, created_at, updated_at) =
            row.try_into()?;
        Ok(Stored { project, category, name, source, source_type, content, metadata, mtime, created_at, updated_at })
    });
    rows?.collect()
}

impl Sqlite {
    fn list_of(&self, owner: &str, category: &str, stamps: Stamps) -> Result<Arc<[Stored]>, StoreError> {
        let key = (owner.to_owned(), category.to_ascii_lowercase());
        let is_settled = stamps.0.is_settled() && stamps.1.is_none_or(|log| log.is_settled());
        let find = |known: &Listings| known.categories.get(&key).or(known.is_whole.then_some(&self.nothing)).cloned();
        if let Some(documents) =
            Some(os::lock(&self.cache)).filter(|known| known.stamps == Some(stamps)).and_then(|known| find(&known))
        {
            return Ok(documents);
        }
        // The cache's lock is not held here, since the read may wait for another process.
        let is_whole = is_settled && std::fs::metadata(&self.path).is_ok_and(|file| file.len() <= SMALL_FILE_BYTES);
        let mut groups = HashMap::from([(key.clone(), Vec::new())]);
        for document in
            if is_whole { self.read("1", []) } else { self.read("project = ?1 AND category = ?2", [owner, category]) }?
        {
            groups
                .entry((document.project.clone(), document.category.to_ascii_lowercase()))
                .or_default()
                .push(document);
        }
        let mut known = os::lock(&self.cache);
        if known.stamps != Some(stamps) {
            *known = Listings { stamps: is_settled.then_some(stamps), ..Listings::default() };
        }
        known.is_whole |= is_whole;
        known.categories.extend(groups.into_iter().map(|(name, documents)| (name, documents.into())));
        Ok(find(&known).unwrap_or_default())
    }
}

impl DocumentStore for Sqlite {
    fn list(&self, owners: &[String], category: &str) -> Result<DocumentListing, StoreError> {
        let Some(stamps) = self.stamps() else { return Ok(DocumentListing::default()) };
        owners.iter().map(|owner| self.list_of(owner, category, stamps)).collect::<Result<_, _>>().map(DocumentListing)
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
        // The file is created here because SQLite would make it readable by all; an empty file is a valid database. The
        // handle must be closed before SQLite opens the file, since closing any handle drops the process's locks on it.
        let created = os::create_private_folder(&self.path.with_file_name("")).and_then(|()| {
            let _one_at_a_time = os::lock(&self.cache);
            os::create_private(&self.path).map(drop)
        });
        if let Some(error) = created.err().filter(|error| error.kind() != std::io::ErrorKind::AlreadyExists) {
            return Err(StoreError::Write(format!("documents.db: {error}")));
        }
        let mut connection = self.open(OpenFlags::SQLITE_OPEN_CREATE).map_err(write_failure)?;
        let mut transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(write_failure)?;
        check_version(&transaction, StoreError::Write)?;
        transaction.execute_batch(SCHEMA).map_err(write_failure)?;
        transaction.pragma_update(None, "user_version", VERSION).map_err(write_failure)?;
        if work(&mut transaction)? { transaction.commit().map_err(write_failure) } else { Ok(()) }
    }
}

impl Transaction for rusqlite::Transaction<'_> {
    fn find(&mut self, owner: &str, category: Option<&str>, name: Option<&str>) -> Result<Vec<Stored>, StoreError> {
        let filter = "project = ?1 AND (?2 IS NULL OR category = ?2) AND (?3 IS NULL OR name = ?3)";
        select(self, filter, params![owner, category, name]).map_err(write_failure)
    }

    fn put(&mut self, replaces: Option<&Stored>, new: &Stored) -> Result<(), StoreError> {
        // A shared document keeps its row's id, as it does in the Python program.
        let id_of = |old: &Stored| {
            let sql = "SELECT id FROM documents WHERE category = ?1 AND name = ?2";
            self.query_one(sql, [&old.category, &old.name], |row| row.get::<_, i64>(0)).ok()
        };
        let id = replaces.filter(|old| old.project == SHARED).and_then(id_of);
        replaces.into_iter().try_for_each(|old| self.remove(old))?;
        let (table, first): (_, &dyn ToSql) =
            if new.project == SHARED { ("documents (id", &id) } else { ("project_documents (project", &new.project) };
        let sql = format!(
            "INSERT INTO {table}, category, name, source, source_type, content, metadata, mtime, created_at, updated_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
        );
        let Stored { category, name, source, source_type, content, metadata, mtime, created_at, updated_at, .. } = new;
        let values =
            params![first, category, name, source, source_type, content, metadata, mtime, created_at, updated_at];
        self.execute(&sql, values).map(drop).map_err(write_failure)
    }

    fn stored_bytes(&mut self) -> Result<u64, StoreError> {
        let sql = "SELECT coalesce(sum(bytes + ?1), 0) FROM (
            SELECT octet_length(content) + coalesce(octet_length(metadata), 0) AS bytes FROM documents
            UNION ALL SELECT octet_length(content) + coalesce(octet_length(metadata), 0) FROM project_documents)";
        self.query_one(sql, [ROW_BYTES], |row| row.get(0)).map(i64::cast_unsigned).map_err(write_failure)
    }

    fn remove(&mut self, document: &Stored) -> Result<(), StoreError> {
        let Stored { project, category, name, .. } = document;
        let removed = if project == SHARED {
            self.execute("DELETE FROM documents WHERE category = ?1 AND name = ?2", [category, name])
        } else {
            let sql = "DELETE FROM project_documents WHERE project = ?1 AND category = ?2 AND name = ?3";
            self.execute(sql, [project, category, name])
        };
        removed.map(drop).map_err(write_failure)
    }
}
