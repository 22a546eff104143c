//! A tenant's configuration, as its text and the entries that were saved after that. A replica fetches
//! only what it lacks, so neither a save nor the read after it costs more with more projects. [TEAM-10]

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::{Connection, number, text};
use crate::os;
use crate::store::StoreError;
use crate::store::config::{Config, MAX_CONFIG_BYTES};

/// This is about as many entries as fit in the largest `config.yaml`.
const MAX_ENTRIES: usize = 20_000;
const MAX_ENTRY_BYTES: usize = MAX_CONFIG_BYTES as usize / 8;

/// The configuration at one revision. The other fields are the columns of `0002.sql`.
#[derive(Clone, Default)]
pub(crate) struct ConfigVersion {
    pub revision: i64,
    pub config: Arc<Config>,
    /// The configuration's text, without the entries that were saved after it.
    written: Arc<Config>,
    text_mark: i64,
    saves: i64,
    marks: HashMap<Arc<str>, i64>,
    /// False until the row has been read once.
    is_read: bool,
}

fn unreadable(error: impl std::fmt::Display) -> StoreError {
    StoreError::Read(format!("The stored configuration can't be read: {error}"))
}

impl ConfigVersion {
    fn all_marks(&self) -> i64 {
        self.marks.values().fold(0, |all, mark| all ^ mark)
    }

    /// Fetches the current version, or `None` if `self` is current. A single statement gives a consistent snapshot.
    pub(super) fn newer(&self, connection: &mut Connection<'_>, tenant: &str) -> Result<Option<Self>, StoreError> {
        let sql = "SELECT revision, text_mark, saves, marks, CASE WHEN NOT is_same THEN config END,
                (SELECT json_agg(json_build_array(key, entry, mark) ORDER BY position)::text FROM guide_projects
                 WHERE tenant = $1 AND save > CASE WHEN is_same THEN $4 ELSE -1 END)
            FROM guide_tenants, LATERAL (SELECT text_mark = $3 AND $5 = 1 AS is_same) AS s
            WHERE name = $1 AND revision <> $2";
        let known = [
            text(tenant),
            number(self.revision),
            number(self.text_mark),
            number(self.saves),
            number(self.is_read.into()),
        ];
        let rows = connection.query(sql, &known)?;
        let Some(row) = rows.first() else { return Ok(None) };
        let mut newer = match row.get::<_, Option<String>>(4) {
            None => self.clone(),
            Some(text) => {
                let written = if text == self.written.text() {
                    self.written.clone()
                } else {
                    Config::parse(text).map_err(unreadable)?.into()
                };
                Self { config: Arc::clone(&written), written, ..Self::default() }
            }
        };
        (newer.revision, newer.text_mark, newer.saves, newer.is_read) = (row.get(0), row.get(1), row.get(2), true);
        let saved: Vec<(String, String, i64)> =
            serde_json::from_str(row.get::<_, Option<&str>>(5).unwrap_or("[]")).map_err(unreadable)?;
        newer.marks.extend(saved.iter().map(|(key, _, mark)| (key.as_str().into(), *mark)));
        let entries =
            saved.into_iter().map(|(key, entry, _)| Ok((key, serde_json::from_str(&entry).map_err(unreadable)?)));
        let entries: Vec<_> = entries.collect::<Result<_, StoreError>>()?;
        if !entries.is_empty() {
            newer.config = newer.config.with_entries(entries).into();
        }
        // The database was restored from a backup, and has lost rows that this replica has.
        if newer.all_marks() != row.get::<_, i64>(3) && self.is_read {
            return Self::default().newer(connection, tenant);
        }
        Ok(Some(newer))
    }

    /// This method and those below must run under the tenant's row lock, on the current version.
    pub(super) fn with_entries(
        mut self,
        connection: &mut Connection<'_>,
        tenant: &str,
        entries: Vec<(String, Value)>,
    ) -> Result<Self, StoreError> {
        let sql = "INSERT INTO guide_projects VALUES ($1, $2, $3, $4, $4, $5)
            ON CONFLICT (tenant, key) DO UPDATE SET entry = $3, save = $4, mark = $5";
        for (key, entry) in &entries {
            let (entry, mark) = (entry.to_string(), os::random_number().cast_signed());
            self.marks.insert(key.as_str().into(), mark);
            if entry.len() > MAX_ENTRY_BYTES || self.marks.len() > MAX_ENTRIES {
                let limits = format!("a tenant has at most {MAX_ENTRIES} projects, of {MAX_ENTRY_BYTES} bytes each");
                return Err(StoreError::Write(format!("{limits}; remove what is no longer used")));
            }
            self.saves += 1;
            connection.query(sql, &[text(tenant), text(key), text(&entry), number(self.saves), number(mark)])?;
        }
        Ok(Self { config: self.config.with_entries(entries).into(), ..self })
    }

    /// Saves the whole text. The text includes every entry, so the entries' own rows are deleted.
    pub(super) fn with_text(
        self,
        connection: &mut Connection<'_>,
        tenant: &str,
        config: Arc<Config>,
    ) -> Result<Self, StoreError> {
        let sql = "WITH folded AS (DELETE FROM guide_projects WHERE tenant = $1) UPDATE guide_tenants SET config = $2 WHERE name = $1";
        connection.query(sql, &[text(tenant), text(config.text())])?;
        Ok(Self {
            written: config.clone(),
            config,
            text_mark: os::random_number().cast_signed(),
            marks: HashMap::new(),
            ..self
        })
    }

    /// Gives the tenant a new revision, and notifies the other replicas.
    pub(super) fn announce(&mut self, connection: &mut Connection<'_>, tenant: &str) -> Result<(), StoreError> {
        let sql = "UPDATE guide_tenants SET revision = $2, text_mark = $3, saves = $4, marks = $5 WHERE name = $1
            RETURNING pg_notify('guide_changes', $1)::text";
        self.revision = os::random_number().cast_signed();
        connection
            .query(
                sql,
                &[
                    text(tenant),
                    number(self.revision),
                    number(self.text_mark),
                    number(self.saves),
                    number(self.all_marks()),
                ],
            )
            .map(drop)
    }
}
