use mcp_guide::machine::writes::{Deferred, merged};
use mcp_guide::machine::{self, Input, RequestId};

use super::search::all_reached;
use crate::table::{Step, Table};

pub fn check(table: Table, transition: fn(Deferred, Input) -> (Deferred, Vec<Input>)) -> Result<usize, String> {
    let step = |step| Input::Request { request: RequestId(1), step };
    let (sent, mut cases) = (step(machine::Step::Sent), 0);
    for before in [Deferred::default(), Deferred(vec![sent.clone()])] {
        for input in [sent.clone(), step(machine::Step::Finish), step(machine::Step::SendFailed), Input::Sweep] {
            let (after, applied) = transition(before.clone(), input.clone());
            if [&applied[..], &after.0].concat() != [&before.0[..], std::slice::from_ref(&input)].concat() {
                return Err(format!("R4: {input:?} after {before:?} loses or reorders an input"));
            }
            let [state, next] = [&before, &after].map(|it| if it.0.is_empty() { "Clear" } else { "Holding" });
            let (event, effects) =
                (if input == sent { "Sent" } else { "Other" }, if applied.is_empty() { &[][..] } else { &["Apply"] });
            table.check(&Step { state, event, guards: &[], next, same: after == before, effects })?;
            cases += 1;
        }
    }
    // Another request has stored 3, or has stopped the task.
    for (read, own) in [(None, None), (None, Some(2)), (Some(1), Some(1)), (Some(1), Some(2)), (Some(1), None)] {
        for (stored, stopped) in [(Some(3), false), (Some(3), true), (None, false), (None, true)] {
            let held = merged(stored, read.as_ref(), own, stopped);
            let effect = if stopped && held.is_none() {
                "Nothing"
            } else if held == stored {
                "Stored"
            } else if held == own {
                "Own"
            } else {
                "Other"
            };
            let guards = [("changed", own == Some(2)), ("stopped", stopped)];
            table.check(&Step {
                state: "Data",
                event: "Merge",
                guards: &guards,
                next: "",
                same: true,
                effects: &[effect],
            })?;
            cases += 1;
        }
    }
    all_reached(&table).map(|()| cases)
}
