//! What lasts: the configuration and the stored documents.

pub(crate) mod config;
pub(crate) mod config_file;
pub(crate) mod documents;
pub(crate) mod flags;
pub(crate) mod lock_file;
pub(crate) mod paths;
pub(crate) mod postgres;
pub(crate) mod project;
pub(crate) mod sqlite;
pub(crate) mod transfer;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use config::Config;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreError {
    Read(String),
    Write(String),
    /// Nothing is wrong with the request: the store is busy or out of reach.
    Unavailable(String),
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Read(message) | Self::Write(message) | Self::Unavailable(message)) = self;
        f.write_str(message)
    }
}

/// A change returns the whole new configuration, or `None` to leave the configuration as it is.
pub(crate) type ConfigChange<'a> = &'a mut dyn FnMut(&Config) -> Option<Value>;

pub trait ConfigStore: Send + Sync {
    /// The configuration, if it is known to be current without waiting for anything.
    fn cached(&self) -> Option<Arc<Config>>;

    fn load(&self) -> Result<Arc<Config>, StoreError>;

    /// As `load`, for a caller that has just seen the store's revision.
    fn load_at(&self, _revision: u64) -> Result<Arc<Config>, StoreError> {
        self.load()
    }

    /// Reads, changes and writes with no other writer in between. Success means that it is
    /// durable. `change` may run more than once.
    fn update(&self, change: ConfigChange<'_>) -> Result<Arc<Config>, StoreError>;
    /// As `update`, for a change to one project's entry. `change` may be shown no other project.
    fn update_project(&self, _key: &str, change: ConfigChange<'_>) -> Result<Arc<Config>, StoreError> {
        self.update(change)
    }
}
