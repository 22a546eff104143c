use mcp_guide::machine::pwd::{Effect, Event, MAX_TRIES, Pwd};

use super::search::{explore, words};
use crate::table::{Step, Table, name};

/// The steps that it has left, at most.
fn rank(pwd: Pwd) -> usize {
    match pwd {
        Pwd::Binding { tries_left } => 2 * usize::from(tries_left) + 2,
        Pwd::Arriving { tries_left } => 2 * usize::from(tries_left) + 1,
        Pwd::Done => 0,
    }
}

pub fn check(table: Table, transition: fn(Pwd, Event) -> (Pwd, Vec<Effect>)) -> Result<usize, String> {
    let failed = [true, false].map(|is_taken| Event::Failed { is_taken });
    let events = [Event::Bound, Event::Admitted, Event::NotAdmitted].into_iter().chain(failed).collect();
    explore(table, Pwd::Binding { tries_left: MAX_TRIES }, events, move |table, &before, &event| {
        let (after, effects) = transition(before, event);
        let keeps_its_tries = rank(after) + 1 == rank(before);
        match (before, event) {
            _ if after != before && rank(after) >= rank(before) => return Err("R2: it may never end".into()),
            (Pwd::Binding { tries_left: 1.. }, Event::Failed { is_taken }) if is_taken != keeps_its_tries => {
                return Err("R2: it tries again after its own fault, or not after a lost race".into());
            }
            _ => {}
        }
        table.check(&Step {
            state: &name(&before),
            event: &name(&event),
            guards: &[("tries", rank(before) > 2)],
            next: &name(&after),
            same: after == before,
            effects: &words(&Vec::from_iter(effects.iter().map(name))),
        })?;
        Ok(after)
    })
}
