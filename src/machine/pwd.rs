//! A request that was told to bind `PWD`, while others may be doing the same: `spec/pwd.md`. [BIND-6]

use alloc::{vec, vec::Vec};

/// With the interpreter's pause between tries, this outlasts the longest wait for a save.
pub const MAX_TRIES: u16 = 1_500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pwd {
    Binding {
        tries_left: u16,
    },
    /// The request's bind failed. The request arrives again, since another may have bound `PWD` meanwhile.
    Arriving {
        tries_left: u16,
    },
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Bound,
    /// The bind failed. `is_taken` means that the only cause was another request's bind.
    Failed {
        is_taken: bool,
    },
    Admitted,
    NotAdmitted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Proceed,
    Arrive,
    /// Pause, and then try the bind again.
    BindAgain,
    /// Fail the request with the error of its last bind.
    Fail,
}

#[must_use = "the caller must run every effect"]
pub fn transition(pwd: Pwd, event: Event) -> (Pwd, Vec<Effect>) {
    use {Effect::*, Event::*, Pwd::*};
    match (pwd, event) {
        (Binding { .. }, Bound) | (Arriving { .. }, Admitted) => (Done, vec![Proceed]),
        (Binding { tries_left }, Failed { is_taken }) => {
            (Arriving { tries_left: if is_taken { tries_left } else { 0 } }, vec![Arrive])
        }
        // The request that won the bind is still saving, or has failed too.
        (Arriving { tries_left: left @ 1.. }, NotAdmitted) => (Binding { tries_left: left - 1 }, vec![BindAgain]),
        (Arriving { .. }, NotAdmitted) => (Done, vec![Fail]),
        (_, Bound | Failed { .. } | Admitted | NotAdmitted) => (pwd, vec![]),
    }
}
