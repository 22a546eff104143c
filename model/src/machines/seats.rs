use mcp_guide::machine::seats::{Effect, Event, Seats};

use super::search::{explore, words};
use crate::table::{Step, Table, name};

const LIMIT: usize = 3;

/// Beside the machine's count runs the true one.
pub fn check(table: Table, transition: fn(Seats, Event) -> (Seats, Vec<Effect>)) -> Result<usize, String> {
    explore(
        table,
        (Seats::default(), 0_usize),
        vec![Event::Take { limit: LIMIT }, Event::Leave],
        move |table, &(before, granted), &event| {
            let (after, effects) = transition(before, event);
            let granted = (granted + usize::from(effects.contains(&Effect::Grant)))
                .saturating_sub(usize::from(event == Event::Leave));
            if granted > LIMIT || granted != after.held {
                return Err(format!("R1: {granted} are held, and {} are counted", after.held));
            }
            let state = |seats: Seats| {
                ["Empty", "Some", "Full"][usize::from(seats.held > 0) + usize::from(seats.held == LIMIT)]
            };
            table.check(&Step {
                state: state(before),
                event: &name(&event),
                guards: &[("last", before.held == LIMIT - 1), ("only", before.held == 1)],
                next: state(after),
                same: after == before,
                effects: &words(&Vec::from_iter(effects.iter().map(name))),
            })?;
            Ok((after, granted))
        },
    )
}
