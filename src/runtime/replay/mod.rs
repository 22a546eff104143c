//! Runs journals through the shipped `transition` and the invariants. [AUDIT-2]

mod join;
mod lines;
mod replayer;
mod steps;

use std::io::BufRead;

use super::journal::Entry;
use crate::machine::{Effect, Event};
pub use lines::Fault;
pub(crate) use lines::Line;
pub(crate) use replayer::Replayer;
pub use replayer::Summary;

/// Calls `on_step` for each step that holds, and stops at the first line that does not.
pub fn replay(input: impl BufRead, mut on_step: impl FnMut(usize, &Event, &[Effect])) -> Result<Summary, Fault> {
    Replayer::default().file(input, |line| {
        if let Entry::Step { event, effects } = &line.entry {
            on_step(line.number, event, effects);
        }
    })
}
