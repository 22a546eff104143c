//! Ranked full-text search, on an SQLite FTS5 table in memory.

use std::borrow::Cow;
use std::collections::HashMap;

use rusqlite::{Connection, params};
use serde::Serialize;

pub const MAX_QUERY_WORDS: usize = 64;
/// The rest of a longer word is not looked for.
const MAX_WORD_BYTES: usize = 256;
const MAX_KEPT_ANSWERS: usize = 32;
const SNIPPET_WORDS: i64 = 32;

pub struct Source<'a> {
    pub uri: String,
    pub title: String,
    pub text: Cow<'a, str>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    pub uri: String,
    pub title: String,
    pub snippet: String,
}

pub struct Index {
    connection: Connection,
    /// By URI: the row, and a checksum of what it holds.
    rows: HashMap<String, (i64, (usize, u32))>,
    /// By query and limit, until a row changes.
    answers: HashMap<(String, usize), (Vec<Hit>, bool)>,
}

/// A query's words. Everything else in it is dropped, so no text is ever query syntax. [DOC-5]
pub fn words(query: &str) -> impl Iterator<Item = &str> {
    query
        .split(|c: char| c.is_whitespace() || c.is_control() || c == '"')
        .filter(|word| word.contains(char::is_alphanumeric))
        .map(|word| &word[..word.floor_char_boundary(MAX_WORD_BYTES)])
}

impl Index {
    pub fn new() -> rusqlite::Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(
            "CREATE VIRTUAL TABLE docs USING fts5(title, body, uri UNINDEXED, tokenize = 'porter unicode61')",
        )?;
        Ok(Self { connection, rows: HashMap::new(), answers: HashMap::new() })
    }

    /// Makes the index hold exactly these. Only what changed is indexed again.
    pub fn update<'a>(&mut self, sources: impl Iterator<Item = Source<'a>>) -> rusqlite::Result<()> {
        let transaction = self.connection.transaction()?;
        let mut rows = HashMap::new();
        for Source { uri, title, text } in sources {
            let checksum = (text.len(), crc32fast::hash(text.as_bytes()) ^ crc32fast::hash(title.as_bytes()));
            let row = match self.rows.get(&uri) {
                _ if rows.contains_key(&uri) => continue,
                Some((row, known)) if *known == checksum => *row,
                _ => transaction
                    .prepare_cached("INSERT INTO docs VALUES (?1, ?2, ?3)")?
                    .insert(params![title, text, uri])?,
            };
            rows.insert(uri, (row, checksum));
        }
        for (_, (row, _)) in self.rows.iter().filter(|(uri, old)| rows.get(*uri) != Some(old)) {
            transaction.prepare_cached("DELETE FROM docs WHERE rowid = ?1")?.execute([row])?;
        }
        transaction.commit()?;
        if self.rows != rows {
            self.answers.clear();
        }
        self.rows = rows;
        Ok(())
    }

    /// The best hits for any of the words, best first, and whether there are more.
    pub fn search(&mut self, query: &str, limit: usize) -> rusqlite::Result<(Vec<Hit>, bool)> {
        let any = words(query).take(MAX_QUERY_WORDS).map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ");
        if any.is_empty() {
            return Ok(Default::default());
        }
        let key = (any, limit);
        if let Some(answer) = self.answers.get(&key) {
            return Ok(answer.clone());
        }
        if self.answers.len() == MAX_KEPT_ANSWERS {
            self.answers.clear();
        }
        let answer = self.ask(&key.0, limit)?;
        Ok(self.answers.entry(key).or_insert(answer).clone())
    }

    fn ask(&self, any: &str, limit: usize) -> rusqlite::Result<(Vec<Hit>, bool)> {
        // Ranking first keeps snippets, which cost the most, to the rows that are shown.
        let mut ranked = self.connection.prepare_cached(
            "SELECT rowid FROM docs WHERE docs MATCH ?1 ORDER BY bm25(docs, 4.0, 1.0), rowid LIMIT ?2",
        )?;
        let mut shown = self.connection.prepare_cached(
            "SELECT uri, title, snippet(docs, 1, '', '', '…', ?3) FROM docs WHERE docs MATCH ?1 AND rowid = ?2",
        )?;
        let rows =
            ranked.query_map(params![any, limit as i64 + 1], |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()?;
        let hit = |row: &rusqlite::Row<'_>| Ok(Hit { uri: row.get(0)?, title: row.get(1)?, snippet: row.get(2)? });
        let hits = rows.iter().take(limit).map(|row| shown.query_row(params![any, row, SNIPPET_WORDS], hit));
        Ok((hits.collect::<Result<_, _>>()?, rows.len() > limit))
    }
}
