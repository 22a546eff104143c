//! How many interactions one caller holds: `spec/seats.md`.
//!
//! A seat is taken before a bind begins, in the same step that looks at the limit, so binds that
//! race can't pass it together. [TEAM-4]

use alloc::{vec, vec::Vec};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Seats {
    pub held: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Take {
        limit: usize,
    },
    /// The bind was refused, or its interaction is gone.
    Leave,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Grant,
    Refuse,
}

#[must_use = "the caller must run every effect"]
pub fn transition(seats: Seats, event: Event) -> (Seats, Vec<Effect>) {
    match event {
        Event::Take { limit } if seats.held < limit => (Seats { held: seats.held + 1 }, vec![Effect::Grant]),
        Event::Take { .. } => (seats, vec![Effect::Refuse]),
        Event::Leave => (Seats { held: seats.held.saturating_sub(1) }, vec![]),
    }
}
