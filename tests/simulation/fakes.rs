//! The stores in memory, and the seams of both interpreters.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use super::scheduler::{running, seam};
use super::weather::{Fault, Weather};
use crate::machine::access::Principal;
use crate::machine::{Answer, Binding, ConnectionId, Era, Input, InteractionId, Millis, SessionKey};
use crate::os::lock;
use crate::session::bound::BoundSession;
use crate::session::journal::Journal;
use crate::session::local::{Local, Machinery};
use crate::session::probe_file::ProbeFile;
use crate::session::request::{Interactions, Ledger, NoSeat, Visitor};
use crate::session::rows::Rows;
use crate::session::shell::Core;
use crate::store::config::Config;
use crate::store::postgres::interactions::{By, Inserted, Record};
use crate::store::{ConfigChange, ConfigStore, StoreError};

pub const LEASE: Millis = 60_000;

/// By handle. `contract.rs` holds it to what PostgreSQL does.
#[derive(Default)]
pub struct Table {
    pub records: Mutex<BTreeMap<u64, Record>>,
    pub handshakes_forgotten_before: AtomicU64,
    counter: AtomicU64,
}

impl Rows for Table {
    fn find(&self, by: By<'_>, _: &str) -> Result<(Option<Record>, u64), StoreError> {
        let is_it = |record: &&Record| match by {
            By::IdHash(hash) => record.id_hash.as_deref() == Some(hash),
            By::Connection(connection) => record.connection == Some(connection),
            By::Handle(handle) => record.handle == handle,
        };
        Ok((lock(&self.records).values().find(is_it).cloned(), 0))
    }

    fn insert(&self, new: &Record, has_room: &dyn Fn(usize) -> bool) -> Result<Inserted, StoreError> {
        let mut records = lock(&self.records);
        let collides =
            |old: &Record| old.handle == new.handle || (old.connection.is_some() && old.connection == new.connection);
        Ok(if !has_room(records.values().filter(|old| old.owner == new.owner).count()) {
            Inserted::NoRoom
        } else if records.values().any(collides) {
            Inserted::Taken
        } else {
            records.insert(new.handle, Record { version: 1, ..new.clone() });
            Inserted::Done
        })
    }

    fn swap(&self, new: &Record, _: bool) -> Result<bool, StoreError> {
        let mut records = lock(&self.records);
        let old = records.get_mut(&new.handle).filter(|old| old.version == new.version);
        Ok(old.map(|old| *old = Record { version: new.version + 1, ..new.clone() }).is_some())
    }

    fn delete(&self, old: &Record) -> Result<bool, StoreError> {
        let mut records = lock(&self.records);
        let is_current = records.get(&old.handle).is_some_and(|stored| stored.version == old.version);
        Ok(is_current && records.remove(&old.handle).is_some())
    }

    fn due(&self, now: Millis, limit: i64) -> Result<Vec<Record>, StoreError> {
        let is_due = |record: &&Record| record.due.is_some_and(|due| due <= now);
        let mut due = Vec::from_iter(lock(&self.records).values().filter(is_due).cloned());
        due.sort_by_key(|record| record.due);
        due.truncate(limit as usize);
        Ok(due)
    }

    fn count(&self, owner: &Principal) -> Result<usize, StoreError> {
        Ok(lock(&self.records).values().filter(|record| record.owner == *owner).count())
    }

    fn forget_handshakes(&self, unused_since: Millis) -> Result<(), StoreError> {
        self.handshakes_forgotten_before.store(unused_since, SeqCst);
        Ok(())
    }
}

/// One replica's way to the table, and its clock.
pub struct Link {
    pub table: Arc<Table>,
    pub weather: Arc<Weather>,
    pub skew: Millis,
    /// None of its requests writes again, and no reply of theirs is seen.
    pub has_crashed: AtomicBool,
}

impl Link {
    fn reach<T>(&self, work: impl FnOnce(&Table) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let (weather, lost) = (&self.weather, || StoreError::Unavailable("a planted outage".into()));
        if weather.strikes(Fault::Stall) {
            weather.pass(2 * LEASE);
        }
        let fails = weather.strikes(Fault::Rows);
        if self.has_crashed.fetch_or(fails && weather.dice.one_in(3), SeqCst) {
            weather.note(Fault::Rows);
            return Err(lost());
        }
        match fails {
            true if weather.dice.one_in(2) => work(&self.table).and(Err(lost())),
            true => Err(lost()),
            false => work(&self.table),
        }
    }
}

impl Rows for Link {
    fn find(&self, by: By<'_>, tenant: &str) -> Result<(Option<Record>, u64), StoreError> {
        self.reach(|table| table.find(by, tenant))
    }

    fn insert(&self, new: &Record, has_room: &dyn Fn(usize) -> bool) -> Result<Inserted, StoreError> {
        self.reach(|table| table.insert(new, has_room))
    }

    fn swap(&self, new: &Record, is_durable: bool) -> Result<bool, StoreError> {
        let stored = lock(&self.table.records).get(&new.handle).filter(|old| old.version == new.version).cloned();
        let texts = |record: &Record| serde_json::from_str::<serde_json::Value>(&record.state).unwrap()["texts"].take();
        assert!(
            is_durable || stored.is_none_or(|old| texts(&old) == texts(new)),
            "a crash could lose a Session's text"
        );
        self.reach(|table| table.swap(new, is_durable))
    }

    fn delete(&self, old: &Record) -> Result<bool, StoreError> {
        self.reach(|table| table.delete(old))
    }

    fn due(&self, now: Millis, limit: i64) -> Result<Vec<Record>, StoreError> {
        // In small batches, so that a sweep needs several.
        self.reach(|table| table.due(now, limit.min(2)))
    }

    fn count(&self, owner: &Principal) -> Result<usize, StoreError> {
        self.reach(|table| table.count(owner))
    }

    fn forget_handshakes(&self, unused_since: Millis) -> Result<(), StoreError> {
        self.reach(|table| table.forget_handshakes(unused_since))
    }

    fn now(&self) -> Millis {
        self.weather.now() + self.skew
    }

    fn fresh(&self) -> u64 {
        self.table.counter.fetch_add(1, SeqCst) + 1
    }
}

pub struct Store {
    pub config: Mutex<Arc<Config>>,
    pub weather: Arc<Weather>,
}

impl Store {
    fn reach(&self, errors: &[fn(String) -> StoreError]) -> Result<(), StoreError> {
        match self.weather.strikes(Fault::Store) {
            // Unlike `panic!`, this prints nothing.
            true if self.weather.dice.one_in(4) => std::panic::resume_unwind(Box::new(())),
            true => Err(self.weather.dice.pick(errors)("a planted failure".into())),
            false => Ok(()),
        }
    }
}

impl ConfigStore for Store {
    fn cached(&self) -> Option<Arc<Config>> {
        None
    }

    fn load(&self) -> Result<Arc<Config>, StoreError> {
        self.reach(&[StoreError::Read, StoreError::Unavailable]).map(|()| lock(&self.config).clone())
    }

    fn update(&self, change: ConfigChange<'_>) -> Result<Arc<Config>, StoreError> {
        // Saves are few, so each gets several chances to fail.
        (0..3).try_for_each(|_| self.reach(&[StoreError::Read, StoreError::Unavailable, StoreError::Write]))?;
        let mut config = lock(&self.config);
        if let Some(wanted) = change(&config) {
            *config = Config::parse(wanted.to_string()).unwrap().into();
        }
        Ok(config.clone())
    }
}

/// The shipped `Local`, with a seam before each call that takes one of its locks.
pub struct WithSeams(pub Arc<Local>);

impl WithSeams {
    fn after_seam(&self) -> &Local {
        seam();
        &self.0
    }
}

impl Interactions for WithSeams {
    fn visit(&self, _: &Visitor, visit: &mut dyn FnMut(&dyn Ledger)) {
        visit(self);
    }

    fn is_in_memory(&self) -> bool {
        self.0.is_in_memory()
    }

    fn close(&self, connection: ConnectionId) {
        self.after_seam().close(connection);
    }

    fn shutdown(&self) {
        self.after_seam().shutdown();
    }
}

impl Core for WithSeams {
    fn submit(&self, input: Input) -> Option<Answer> {
        self.after_seam().submit(input)
    }
}

impl Ledger for WithSeams {
    fn fresh(&self) -> u64 {
        self.0.fresh()
    }

    fn find(&self, session_id: &str) -> Option<(InteractionId, Arc<Principal>)> {
        self.after_seam().find(session_id)
    }

    fn held_by(&self, principal: &Principal) -> usize {
        self.after_seam().held_by(principal)
    }

    fn begin_bind(&self, begin: Input, caller: &Arc<Principal>, limit: usize) -> Result<Option<Answer>, NoSeat> {
        self.after_seam().begin_bind(begin, caller, limit)
    }

    fn pause(&self) {
        assert!(running().is_some(), "it waits, and nothing else is at work");
        seam();
    }

    fn journal(&self) -> Option<&Journal> {
        self.0.journal()
    }

    fn watched(&self, id: InteractionId, era: Era) -> Option<SessionKey> {
        self.0.watched(id, era)
    }

    fn may_read_root(&self) -> bool {
        self.0.may_read_root()
    }

    fn session(&self, key: SessionKey) -> Option<Arc<BoundSession>> {
        self.after_seam().session(key)
    }

    fn stage(&self, key: SessionKey, session: Arc<BoundSession>, visitor: Option<&Visitor>) -> Binding {
        self.after_seam().stage(key, session, visitor)
    }

    fn unstage(&self, key: SessionKey) {
        self.after_seam().unstage(key);
    }

    fn probe(&self) -> Option<Arc<ProbeFile>> {
        self.after_seam().probe()
    }

    fn outage(&self) -> Option<String> {
        self.0.outage()
    }
}
