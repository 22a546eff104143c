//! When the agent is asked for OpenSpec's list of changes, and which answer counts: `spec/listing.md`. [TASK-6]

use alloc::{vec, vec::Vec};

use super::time::Millis;

pub const LIST_LASTS: Millis = 3_600_000;
pub const CHECK_LASTS: Millis = 24 * 3_600_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Listing {
    /// The number of the last request.
    pub requests: u64,
    /// Whether the last request is still unanswered.
    pub is_asked: bool,
    pub listed_at: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// A command is about to show the list.
    Wanted {
        force: bool,
        now: Millis,
    },
    /// The agent listed the folder of changes. `has_changed` means that the folder's time differs
    /// from the recorded time.
    Folder {
        request: Option<u64>,
        has_changed: bool,
    },
    Listed {
        request: Option<u64>,
        now: Millis,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Ask,
    KeepFolderTime,
    KeepList,
}

impl Listing {
    pub fn awaits(self, request: Option<u64>) -> bool {
        self.is_asked && request == Some(self.requests)
    }
}

#[must_use = "the caller must run every effect"]
pub fn transition(listing: Listing, event: Event) -> (Listing, Vec<Effect>) {
    match event {
        Event::Wanted { force, now } => {
            let is_valid = listing.listed_at.is_some_and(|at| now.saturating_sub(at) < LIST_LASTS);
            // Each request gets a new number, so that a late answer to the previous request is not
            // taken for the new one's.
            match force || !(is_valid || listing.is_asked) {
                true => (
                    Listing { requests: listing.requests.wrapping_add(1), is_asked: true, ..listing },
                    vec![Effect::Ask],
                ),
                false => (listing, vec![]),
            }
        }
        Event::Folder { request, .. } if listing.awaits(request) => (listing, vec![Effect::KeepFolderTime]),
        Event::Folder { has_changed, .. } => {
            (Listing { listed_at: listing.listed_at.filter(|_| !has_changed), ..listing }, vec![])
        }
        Event::Listed { request, now } if listing.awaits(request) => {
            (Listing { is_asked: false, listed_at: Some(now), ..listing }, vec![Effect::KeepList])
        }
        Event::Listed { .. } => (listing, vec![]),
    }
}

/// Whether the agent is to check the OpenSpec program again.
pub fn is_check_due(checked_at: Option<Millis>, now: Millis) -> bool {
    checked_at.is_none_or(|at| now.saturating_sub(at) >= CHECK_LASTS)
}
