//! The one claim that a bind or switch holds while it does its I/O: `spec/switch.md`.

use alloc::{vec, vec::Vec};

use serde::{Deserialize, Serialize};

use super::RequestId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Claim {
    Free,
    Held(RequestId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Begin {
        request: RequestId,
        expiring: bool,
    },
    /// `same`: the selection is the one that the interaction already has.
    Commit {
        request: RequestId,
        expiring: bool,
        same: bool,
    },
    Abort {
        request: RequestId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Grant,
    Refuse,
    Publish,
    Keep,
}

#[must_use = "the caller must run every effect"]
pub fn transition(claim: Claim, event: Event) -> (Claim, Vec<Effect>) {
    use {Claim::*, Effect::*, Event::*};
    match (claim, event) {
        (Free, Begin { request, expiring: false }) => (Held(request), vec![Grant]),
        // Switches are never queued: the loser of a race is told to try again. [LIFE-4]
        (_, Begin { .. }) => (claim, vec![Refuse]),
        // The interaction can end during the I/O, so expiry is looked at again. [BIND-5]
        (Held(holder), Commit { request, expiring, same }) if holder == request => {
            let outcome = match (expiring, same) {
                (true, _) => Refuse,
                (false, true) => Keep,
                (false, false) => Publish,
            };
            (Free, vec![outcome])
        }
        (_, Commit { .. }) => (claim, vec![Refuse]),
        (Held(holder), Abort { request }) if holder == request => (Free, vec![]),
        (_, Abort { .. }) => (claim, vec![]),
    }
}
