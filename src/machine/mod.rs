//! Every rule about Sessions, as pure `transition(state, event) -> (state, effects)` functions.
//!
//! [`lifecycle`], [`switch`], [`delivery`] and [`schedule`] are composed by [`interaction`].
//! [`process`] routes events between the interactions and the [`probe`], and is what the
//! interpreter calls. State holds handles, never text or paths, so it is safe to journal. Its
//! fields are public so that the checkers can read them, and plant bugs in them.

pub mod access;
pub mod briefing;
pub mod commands;
pub mod delivery;
pub mod duties;
pub mod enforcement;
pub mod fixing;
pub mod interaction;
pub mod invariants;
pub mod lifecycle;
pub mod listing;
pub mod offer;
pub mod probe;
pub mod process;
pub mod protocol;
pub mod pwd;
pub mod replica;
pub mod schedule;
pub mod seats;
pub mod story;
pub mod switch;
pub mod tasks;
mod time;
pub mod writes;

pub use process::{Process, transition};
pub use protocol::*;
