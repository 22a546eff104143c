//! The rows of interactions and handshake-era connections. Only the interpreter knows what their state means.

use tokio_postgres::Row;

use super::{Argument, Database, number, text};
use crate::machine::access::Principal;
use crate::store::StoreError;

#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    pub handle: u64,
    /// 0 for a row that is not stored yet.
    pub version: i64,
    pub id_hash: Option<String>,
    pub connection: Option<u64>,
    pub owner: Principal,
    pub due: Option<u64>,
    pub state: String,
}

#[derive(Clone, Copy)]
pub(crate) enum By<'a> {
    IdHash(&'a str),
    Connection(u64),
    Handle(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Inserted {
    Done,
    /// Another row already has the new row's connection.
    Taken,
    NoRoom,
}

const COUNT: &str = "SELECT count(*) FROM guide_interactions WHERE tenant = $1 AND caller = $2";

fn counted(rows: &[Row]) -> usize {
    rows.first().map_or(0, |row| row.get::<_, i64>(0).try_into().unwrap_or(0))
}

fn signed(value: Option<u64>) -> Argument<'static> {
    Argument::Number(value.map(u64::cast_signed))
}

fn record(row: &Row) -> Option<Record> {
    let unsigned = |column: &str| row.get::<_, Option<i64>>(column).map(i64::cast_unsigned);
    Some(Record {
        handle: unsigned("handle")?,
        version: row.get("version"),
        id_hash: row.get("id_hash"),
        connection: unsigned("connection"),
        owner: Principal { tenant: row.get("tenant"), name: row.get("caller") },
        due: unsigned("due"),
        state: row.get("state"),
    })
}

impl Database {
    /// The row, and in the same round trip the revision of that tenant's data.
    pub(crate) fn find_interaction(&self, by: By<'_>, tenant: &str) -> Result<(Option<Record>, u64), StoreError> {
        // One statement for each column, since a choice among them costs the planner more than the lookup.
        macro_rules! by {
            ($column:literal) => {
                concat!(
                    "SELECT i.*, coalesce((SELECT revision FROM guide_tenants WHERE name = $2), 0) AS revision ",
                    "FROM (SELECT) AS one LEFT JOIN guide_interactions i ON ",
                    $column,
                    " = $1"
                )
            };
        }
        let (sql, key) = match by {
            By::IdHash(hash) => (by!("id_hash"), text(hash)),
            By::Connection(connection) => (by!("connection"), signed(Some(connection))),
            By::Handle(handle) => (by!("handle"), signed(Some(handle))),
        };
        let rows = self.query(sql, &[key, text(tenant)])?;
        Ok(rows.first().map_or((None, 0), |row| (record(row), row.get::<_, i64>("revision").cast_unsigned())))
    }

    /// Inserts a row. One caller's inserts take turns, so that each counts the earlier rows against the caller's limit.
    pub(crate) fn insert_interaction(
        &self,
        new: &Record,
        has_room: &dyn Fn(usize) -> bool,
    ) -> Result<Inserted, StoreError> {
        let (mut transaction, Principal { tenant, name }) = (self.transaction()?, &new.owner);
        // This commit need not wait for the disk: the bind's later commit does, and flushes this one too.
        let lock = "SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))::text, set_config('synchronous_commit', 'off', true)";
        transaction.query(lock, &[text(tenant), text(name)])?;
        let sql =
            "INSERT INTO guide_interactions VALUES ($1, 1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING RETURNING 1";
        let (handle, id_hash) = (signed(Some(new.handle)), Argument::Text(new.id_hash.as_deref()));
        let values =
            [handle, id_hash, signed(new.connection), text(tenant), text(name), signed(new.due), text(&new.state)];
        let inserted = match has_room(counted(&transaction.query(COUNT, &[text(tenant), text(name)])?)) {
            false => Inserted::NoRoom,
            true if transaction.query(sql, &values)?.is_empty() => Inserted::Taken,
            true => Inserted::Done,
        };
        transaction.end(true).map(|()| inserted)
    }

    pub(crate) fn update_interaction(&self, new: &Record, is_durable: bool) -> Result<bool, StoreError> {
        let sql = "UPDATE guide_interactions SET version = $2 + 1, id_hash = $3, due = $4, state = $5
            WHERE handle = $1 AND version = $2 RETURNING CASE WHEN $6 = 0 THEN set_config('synchronous_commit', 'off', true) END";
        let (handle, id_hash) = (signed(Some(new.handle)), Argument::Text(new.id_hash.as_deref()));
        Ok(!self
            .query(
                sql,
                &[handle, number(new.version), id_hash, signed(new.due), text(&new.state), number(is_durable.into())],
            )?
            .is_empty())
    }

    pub(crate) fn delete_interaction(&self, old: &Record) -> Result<bool, StoreError> {
        let sql = "DELETE FROM guide_interactions WHERE handle = $1 AND version = $2 RETURNING 1";
        Ok(!self.query(sql, &[signed(Some(old.handle)), number(old.version)])?.is_empty())
    }

    pub(crate) fn due_interactions(&self, now: u64, limit: i64) -> Result<Vec<Record>, StoreError> {
        let rows = self.query(
            "SELECT * FROM guide_interactions WHERE due <= $1 ORDER BY due LIMIT $2",
            &[signed(Some(now)), number(limit)],
        )?;
        Ok(rows.iter().filter_map(record).collect())
    }

    pub(crate) fn count_interactions(&self, owner: &Principal) -> Result<usize, StoreError> {
        Ok(counted(&self.query(COUNT, &[text(&owner.tenant), text(&owner.name)])?))
    }

    pub(crate) fn save_handshake(
        &self,
        id_hash: &str,
        connection: u64,
        greeting: &str,
        now: u64,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO guide_handshakes VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        self.query(sql, &[text(id_hash), signed(Some(connection)), text(greeting), signed(Some(now))]).map(drop)
    }

    pub(crate) fn touch_handshake(&self, id_hash: &str, now: u64) -> Result<(), StoreError> {
        self.query(
            "UPDATE guide_handshakes SET seen = greatest(seen, $2) WHERE id_hash = $1",
            &[text(id_hash), signed(Some(now))],
        )
        .map(drop)
    }

    pub(crate) fn find_handshake(&self, id_hash: &str) -> Result<Option<String>, StoreError> {
        Ok(self
            .query("SELECT greeting FROM guide_handshakes WHERE id_hash = $1", &[text(id_hash)])?
            .first()
            .map(|row| row.get(0)))
    }

    pub(crate) fn delete_handshake(&self, id_hash: &str) -> Result<(), StoreError> {
        let sql =
            "DELETE FROM guide_handshakes WHERE id_hash = $1 RETURNING pg_notify('guide_changes', $2 || $1)::text";
        self.query(sql, &[text(id_hash), text(super::CLOSED)]).map(drop)
    }

    /// Forgets connections that were last used before `before` and have no interaction.
    pub(crate) fn forget_handshakes(&self, before: u64) -> Result<(), StoreError> {
        let sql = "DELETE FROM guide_handshakes h WHERE seen < $1 AND NOT EXISTS (SELECT FROM guide_interactions i WHERE i.connection = h.connection)";
        self.query(sql, &[signed(Some(before))]).map(drop)
    }
}
