//! All that a replica takes from outside itself: the rows, the time, and fresh numbers.

use std::sync::Arc;
use std::time::SystemTime;

use super::journal::Journal;
use crate::machine::Millis;
use crate::machine::access::Principal;
use crate::machine::replica::Terms;
use crate::os;
use crate::store::StoreError;
use crate::store::postgres::Database;
use crate::store::postgres::interactions::{By, Inserted, Record};

/// `tests/simulation/contract.rs` says what each method must do.
pub(crate) trait Rows: Send + Sync {
    fn find(&self, by: By<'_>, tenant: &str) -> Result<(Option<Record>, u64), StoreError>;
    /// Inserts a row if `has_room` accepts the owner's number of rows. No other insert changes that number meanwhile.
    fn insert(&self, new: &Record, has_room: &dyn Fn(usize) -> bool) -> Result<Inserted, StoreError>;
    /// Writes the row by compare-and-swap. Unless `is_durable` is set, the write need not wait for the disk.
    fn swap(&self, new: &Record, is_durable: bool) -> Result<bool, StoreError>;
    fn delete(&self, old: &Record) -> Result<bool, StoreError>;
    fn due(&self, now: Millis, limit: i64) -> Result<Vec<Record>, StoreError>;
    fn count(&self, owner: &Principal) -> Result<usize, StoreError>;
    fn forget_handshakes(&self, unused_since: Millis) -> Result<(), StoreError>;

    fn now(&self) -> Millis {
        now()
    }

    fn fresh(&self) -> u64 {
        os::random_number()
    }
}

pub(crate) fn now() -> Millis {
    (os::unix_seconds(SystemTime::now()) * 1000.0) as Millis
}

/// One server on the shared rows.
pub(crate) struct Replica {
    pub rows: Arc<dyn Rows>,
    pub terms: Terms,
    pub journal: Option<Journal>,
}

impl Rows for Database {
    fn find(&self, by: By<'_>, tenant: &str) -> Result<(Option<Record>, u64), StoreError> {
        self.find_interaction(by, tenant)
    }

    fn insert(&self, new: &Record, has_room: &dyn Fn(usize) -> bool) -> Result<Inserted, StoreError> {
        self.insert_interaction(new, has_room)
    }

    fn swap(&self, new: &Record, is_durable: bool) -> Result<bool, StoreError> {
        self.update_interaction(new, is_durable)
    }

    fn delete(&self, old: &Record) -> Result<bool, StoreError> {
        self.delete_interaction(old)
    }

    fn due(&self, now: Millis, limit: i64) -> Result<Vec<Record>, StoreError> {
        self.due_interactions(now, limit)
    }

    fn count(&self, owner: &Principal) -> Result<usize, StoreError> {
        self.count_interactions(owner)
    }

    fn forget_handshakes(&self, unused_since: Millis) -> Result<(), StoreError> {
        Database::forget_handshakes(self, unused_since)
    }
}
