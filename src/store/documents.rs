//! Documents that agents have stored. They are keyed by category and name, in any ASCII case, and
//! show in every project that has a category of that name.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::StoreError;

#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub category: String,
    pub name: String,
    pub source: String,
    pub source_type: String,
    pub content: String,
    /// A JSON object as text, kept as it was written.
    pub metadata: Option<String>,
    pub mtime: Option<f64>,
    pub created_at: String,
    pub updated_at: String,
}

impl Stored {
    pub fn metadata(&self) -> Map<String, Value> {
        self.metadata.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }
}

/// The present moment, as the columns `created_at` and `updated_at` hold it.
pub fn timestamp() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.%6f+00:00").to_string()
}

pub(crate) const ROW_BYTES: i64 = 1_000;

/// The steps of a change. All of them take effect, or none.
pub trait Transaction {
    /// One category's documents, or just the one of that name, sorted by name.
    fn find(&mut self, category: &str, name: Option<&str>) -> Result<Vec<Stored>, StoreError>;

    /// Writes `document` over the row that `replaces` names, or as a new row.
    fn put(&mut self, replaces: Option<&Stored>, document: &Stored) -> Result<(), StoreError>;

    fn remove(&mut self, document: &Stored) -> Result<(), StoreError>;
    /// What all documents count for against a quota: their content and metadata, and `ROW_BYTES` each.
    fn stored_bytes(&mut self) -> Result<u64, StoreError> {
        Ok(0)
    }
}

/// Returns whether to commit.
pub type Work<'a> = &'a mut dyn FnMut(&mut dyn Transaction) -> Result<bool, StoreError>;

pub trait DocumentStore: Send + Sync {
    /// One category's documents, sorted by name. The same `Arc` comes back while nothing changed.
    fn list(&self, category: &str) -> Result<Arc<[Stored]>, StoreError>;

    /// Whether `list` is known to answer without waiting for anything.
    fn is_cached(&self) -> bool {
        false
    }
    fn all(&self) -> Result<Vec<Stored>, StoreError>;

    fn transact(&self, work: Work<'_>) -> Result<(), StoreError>;
}
