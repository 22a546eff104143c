//! Documents that agents have stored. Each belongs to one project or is shared by all, and is keyed there by
//! category and name, in any ASCII case. [DOC-7]

use std::sync::Arc;

use serde_json::{Map, Value};

use super::StoreError;
use crate::root::Identity;

/// The owner of the documents that every project sees.
pub(crate) const SHARED: &str = "";

/// Returns the name under which a project owns documents. Unlike the project's key, it has the whole hash.
pub(crate) fn owner(identity: &Identity) -> String {
    format!("{}-{}", identity.name, identity.hash)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    /// An `owner`, or `SHARED`.
    pub project: String,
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

/// One category's documents: a list for each owner. The same `Arc`s come back while nothing changed.
#[derive(Default)]
pub struct DocumentListing(pub Vec<Arc<[Stored]>>);

impl DocumentListing {
    /// Lists the documents by name. Where several owners have one name, only the first owner's document is listed.
    pub fn iter(&self) -> impl Iterator<Item = &Stored> {
        let mut names = std::collections::HashSet::new();
        let all = self.0.iter().flat_map(|documents| documents.iter());
        let mut visible = Vec::from_iter(all.filter(|document| names.insert(document.name.to_ascii_lowercase())));
        visible.sort_by_key(|document| &document.name);
        visible.into_iter()
    }
}

/// The present moment, as the columns `created_at` and `updated_at` hold it.
pub(crate) fn timestamp() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.%6f+00:00").to_string()
}

pub(crate) const ROW_BYTES: i64 = 1_000;

/// The steps of a change. All of them take effect, or none.
pub trait Transaction {
    /// An owner's documents: all, those of a category, or just the one of that name.
    fn find(&mut self, owner: &str, category: Option<&str>, name: Option<&str>) -> Result<Vec<Stored>, StoreError>;

    /// Writes `document` over the row that `replaces` names, or as a new row.
    fn put(&mut self, replaces: Option<&Stored>, document: &Stored) -> Result<(), StoreError>;

    fn remove(&mut self, document: &Stored) -> Result<(), StoreError>;
    /// Returns the bytes that count against the quota: each document's content and metadata, plus `ROW_BYTES`.
    fn stored_bytes(&mut self) -> Result<u64, StoreError>;
}

/// The body of a transaction. It returns whether to commit.
pub(crate) type Work<'a> = &'a mut dyn FnMut(&mut dyn Transaction) -> Result<bool, StoreError>;

pub trait DocumentStore: Send + Sync {
    fn list(&self, owners: &[String], category: &str) -> Result<DocumentListing, StoreError>;

    /// Whether `list` is known to answer without waiting for anything.
    fn is_cached(&self) -> bool {
        false
    }
    fn all(&self) -> Result<Vec<Stored>, StoreError>;

    fn transact(&self, work: Work<'_>) -> Result<(), StoreError>;
}
