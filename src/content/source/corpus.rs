//! The texts of all of a tenant's projects, each indexed once, in an SQLite FTS5 table in memory.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use rusqlite::{Connection, params};

use super::terms::spelt_out;

pub(crate) struct Corpus {
    connection: Connection,
    rows: HashMap<u64, Arc<CorpusRow>>,
    /// The hasher has a random key, so nobody can craft two texts that collide.
    hasher: RandomState,
}

/// One indexed text. The row stays in the corpus while some project holds it.
pub(crate) struct CorpusRow {
    pub id: i64,
    pub title: String,
    pub text: String,
}

impl Corpus {
    pub(crate) fn new() -> rusqlite::Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(
            "CREATE VIRTUAL TABLE docs USING fts5(title, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
             CREATE VIRTUAL TABLE terms USING fts5vocab(docs, 'row')",
        )?;
        Ok(Self { connection, rows: HashMap::new(), hasher: RandomState::new() })
    }

    /// Returns a row for each title and text, and indexes only the texts that the corpus lacks.
    pub(crate) fn add<'a>(
        &mut self,
        texts: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> rusqlite::Result<Vec<Arc<CorpusRow>>> {
        let (transaction, mut added) = (self.connection.transaction()?, HashMap::new());
        let mut row = |(title, text): (&str, &str)| {
            let key = self.hasher.hash_one((title, text));
            if let Some(row) = self.rows.get(&key).or(added.get(&key)) {
                return Ok(Arc::clone(row));
            }
            let mut insert = transaction.prepare_cached("INSERT INTO docs VALUES (?1, ?2)")?;
            let id = insert.insert(params![spelt_out(title), spelt_out(text)])?;
            Ok(added.entry(key).or_insert(Arc::new(CorpusRow { id, title: title.into(), text: text.into() })).clone())
        };
        let rows = texts.map(&mut row).collect::<rusqlite::Result<_>>()?;
        transaction.commit()?;
        self.rows.extend(added);
        Ok(rows)
    }

    /// Drops the rows that no project holds any more.
    pub(crate) fn sweep(&mut self) -> rusqlite::Result<()> {
        let transaction = self.connection.transaction()?;
        for (_, row) in self.rows.extract_if(|_, row| Arc::strong_count(row) == 1) {
            transaction.prepare_cached("DELETE FROM docs WHERE rowid = ?1")?.execute([row.id])?;
        }
        transaction.commit()
    }

    /// Each row that has the term, with its BM25 score. A term is only letters and digits, so it is
    /// never query syntax. [DOC-5]
    pub(crate) fn scores(&self, term: &str, is_prefix: bool) -> rusqlite::Result<Vec<(i64, f64)>> {
        let mut ranked =
            self.connection.prepare_cached("SELECT rowid, -bm25(docs, 4.0, 1.0) FROM docs WHERE docs MATCH ?1")?;
        let query = format!("\"{term}\"{}", if is_prefix { "*" } else { "" });
        ranked.query_map([query], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
    }

    /// The indexed terms that start with this character.
    pub(crate) fn terms_from(&self, first: char) -> rusqlite::Result<Vec<String>> {
        let mut terms = self.connection.prepare_cached("SELECT term FROM terms WHERE term >= ?1 AND term < ?2")?;
        terms.query_map([first.to_string(), format!("{first}{}", char::MAX)], |row| row.get(0))?.collect()
    }
}
