//! What format 2 of the journal adds to an entry. These are further keys of format 1's entries, so a
//! reader of that format can skip them. None holds a secret, a path or a document's text. [AUDIT-3]

use serde::{Deserialize, Serialize};

use crate::machine::replica::Row;
use crate::machine::{Binding, Event, Input, Millis, Step};
use crate::root::sha256_u64;
use crate::store::postgres::interactions::Record;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Testimony {
    /// The wall clock, in RFC 3339.
    pub at: String,
    /// This is set on a run's first entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<AuditedRun>,
    /// This is set when a request arrives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<AuditedCall>,
    /// This is set when a request finishes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<AuditedReply>,
    /// This is set on a replica's step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<RowStep>,
    /// The last line of a run that stopped with no request at work.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_last: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AuditedRun {
    /// The version, and a digest of the sources.
    pub build: String,
    /// The public half of the key that signs the run's lines.
    pub key: Option<String>,
    /// Only a replica's run has a lease timeout.
    pub lease_timeout: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AuditedCall {
    pub tenant: String,
    pub caller: String,
    /// A tool's name, `prompt` or `resource`.
    pub tool: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AuditedReply {
    /// `ok`, `input_required`, or the error's type.
    pub outcome: String,
    /// Whether the call stored something.
    pub wrote: bool,
    /// The digest of the result's value.
    pub sha256: Option<String>,
}

/// Holds enough to check a replica's step by itself, and to order it among the other replicas' steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowStep {
    pub handle: Option<u64>,
    /// The version of the row that the step read, or 0 if there was no row.
    pub version: i64,
    /// Whether the step wrote the row's next version.
    pub is_write: bool,
    pub before: Row,
    /// Earlier events that were stored in the same write as this step.
    pub deferred: Vec<Event>,
}

impl RowStep {
    pub(crate) fn of(read: Option<&Record>, before: &Row, after: &Row, is_write: bool) -> Self {
        let handle = before.interaction.as_ref().or(after.interaction.as_ref()).map(|it| it.id.0);
        Self {
            handle,
            version: read.map_or(0, |record| record.version),
            is_write,
            before: before.clone(),
            deferred: Vec::new(),
        }
    }
}

/// Hashes a row's roots and names again with the replicas' shared key. The row's own hashes have no salt, so a reader
/// of the journal could test guesses against them. Equal hashes stay equal.
pub(crate) fn mask(key: &str, row: &mut Row, event: &mut Event) {
    let sessions = row.interaction.iter_mut().flat_map(|it| it.current.iter_mut().chain(it.outgoing.as_deref_mut()));
    let committed =
        if let Input::Request { step: Step::Commit { binding }, .. } = &mut event.input { Some(binding) } else { None };
    for Binding { root, name, .. } in sessions.flat_map(|session| &mut session.binding).chain(committed) {
        [root, name].into_iter().for_each(|hash| *hash = sha256_u64(format!("journal {hash} {key}").as_bytes()));
    }
}
