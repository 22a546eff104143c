//! The rows of interactions and handshake-era connections. Their meaning is the interpreter's.

use tokio_postgres::Row;

use super::{Argument, Database, number, text};
use crate::machine::access::Principal;
use crate::store::StoreError;

#[derive(Clone, Debug, Default)]
pub struct Record {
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
pub enum By<'a> {
    IdHash(&'a str),
    Connection(u64),
    Handle(u64),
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
    pub fn find_interaction(&self, by: By<'_>, tenant: &str) -> Result<(Option<Record>, u64), StoreError> {
        let sql = "SELECT i.*, coalesce((SELECT revision FROM guide_tenants WHERE name = $4), 0) AS revision
                   FROM (SELECT) AS one LEFT JOIN guide_interactions i ON id_hash = $1 OR connection = $2 OR handle = $3";
        let (id_hash, connection, handle) = match by {
            By::IdHash(hash) => (Some(hash), None, None),
            By::Connection(connection) => (None, Some(connection), None),
            By::Handle(handle) => (None, None, Some(handle)),
        };
        let rows = self.query(sql, &[Argument::Text(id_hash), signed(connection), signed(handle), text(tenant)])?;
        Ok(rows.first().map_or((None, 0), |row| (record(row), row.get::<_, i64>("revision").cast_unsigned())))
    }

    /// Stores the row if nobody has changed it since `version`, and tells whether it did.
    pub fn swap_interaction(&self, new: &Record) -> Result<bool, StoreError> {
        let sql = match new.version {
            0 => {
                "INSERT INTO guide_interactions VALUES ($1, $2 + 1, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING 1"
            }
            _ => {
                "UPDATE guide_interactions SET version = $2 + 1, id_hash = $3, due = $7, state = $8 WHERE handle = $1 AND version = $2 RETURNING 1"
            }
        };
        let arguments = [
            signed(Some(new.handle)),
            number(new.version),
            Argument::Text(new.id_hash.as_deref()),
            signed(new.connection),
            text(&new.owner.tenant),
            text(&new.owner.name),
            signed(new.due),
            text(&new.state),
        ];
        Ok(!self.query(sql, &arguments)?.is_empty())
    }

    pub fn delete_interaction(&self, old: &Record) -> Result<bool, StoreError> {
        let sql = "DELETE FROM guide_interactions WHERE handle = $1 AND version = $2 RETURNING 1";
        Ok(!self.query(sql, &[signed(Some(old.handle)), number(old.version)])?.is_empty())
    }

    pub fn due_interactions(&self, now: u64, limit: i64) -> Result<Vec<Record>, StoreError> {
        let rows = self.query(
            "SELECT * FROM guide_interactions WHERE due <= $1 ORDER BY due LIMIT $2",
            &[signed(Some(now)), number(limit)],
        )?;
        Ok(rows.iter().filter_map(record).collect())
    }

    pub fn count_interactions(&self, owner: &Principal) -> Result<usize, StoreError> {
        let rows = self.query(
            "SELECT count(*) FROM guide_interactions WHERE tenant = $1 AND caller = $2",
            &[text(&owner.tenant), text(&owner.name)],
        )?;
        Ok(rows.first().map_or(0, |row| row.get::<_, i64>(0).try_into().unwrap_or(0)))
    }

    pub fn save_handshake(&self, id_hash: &str, connection: u64, greeting: &str, now: u64) -> Result<(), StoreError> {
        let sql = "INSERT INTO guide_handshakes VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        self.query(sql, &[text(id_hash), signed(Some(connection)), text(greeting), signed(Some(now))]).map(drop)
    }

    pub fn find_handshake(&self, id_hash: &str) -> Result<Option<String>, StoreError> {
        Ok(self
            .query("SELECT greeting FROM guide_handshakes WHERE id_hash = $1", &[text(id_hash)])?
            .first()
            .map(|row| row.get(0)))
    }

    pub fn delete_handshake(&self, id_hash: &str) -> Result<(), StoreError> {
        let sql =
            "DELETE FROM guide_handshakes WHERE id_hash = $1 RETURNING pg_notify('guide_changes', $2 || $1)::text";
        self.query(sql, &[text(id_hash), text(super::CLOSED)]).map(drop)
    }

    /// Forgets connections that were opened before `before` and have no interaction.
    pub fn forget_handshakes(&self, before: u64) -> Result<(), StoreError> {
        let sql = "DELETE FROM guide_handshakes h WHERE seen < $1 AND NOT EXISTS (SELECT FROM guide_interactions i WHERE i.connection = h.connection)";
        self.query(sql, &[signed(Some(before))]).map(drop)
    }
}
