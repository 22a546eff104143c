//! What a request on a replica writes to its row, and when: `spec/writes.md`. [TEAM-5]

use alloc::{vec, vec::Vec};
use core::mem;

use super::protocol::{Input, Step};

/// Inputs that have happened, and are not in the row yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Deferred(pub Vec<Input>);

/// Gives the inputs to apply now, in order and in one write. `Sent` has no answer and `Finish` always
/// follows it, so the two share a write.
#[must_use = "the caller must apply every input"]
pub fn transition(mut deferred: Deferred, input: Input) -> (Deferred, Vec<Input>) {
    let waits = matches!(input, Input::Request { step: Step::Sent, .. });
    deferred.0.push(input);
    let now = if waits { vec![] } else { mem::take(&mut deferred.0) };
    (deferred, now)
}

/// Merges one task's data for a write. Other requests may have changed `stored` since this request `read` it, so `own`
/// wins only if this request changed it. A stopped task keeps no data.
pub fn merged<Data: PartialEq>(
    stored: Option<Data>,
    read: Option<&Data>,
    own: Option<Data>,
    has_stopped: bool,
) -> Option<Data> {
    own.filter(|own| Some(own) != read).or(stored).filter(|_| !has_stopped)
}
