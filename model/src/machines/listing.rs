use mcp_guide::machine::listing::{CHECK_LASTS, Effect, Event, Listing, is_check_due};

use super::search::all_reached;
use crate::table::{Step, Table, name};

const HOUR: u64 = 3_600_000;

/// It only compares a request's number and a list's age, so these cases are all.
pub fn check(table: Table, transition: fn(Listing, Event) -> (Listing, Vec<Effect>)) -> Result<usize, String> {
    let (mut events, mut cases) = (Vec::new(), 0);
    for (now, is_so) in [HOUR - 1, HOUR].into_iter().flat_map(|now| [(now, false), (now, true)]) {
        events.push(Event::Wanted { force: is_so, now });
        events.extend(
            [None, Some(6), Some(7), Some(8)]
                .into_iter()
                .flat_map(|request| [Event::Folder { request, has_changed: is_so }, Event::Listed { request, now }]),
        );
    }
    let states = [false, true]
        .into_iter()
        .flat_map(|is_asked| [None, Some(0)].map(|listed_at| Listing { requests: 7, is_asked, listed_at }));
    for (before, event) in states.flat_map(|before| events.iter().map(move |event| (before, *event))) {
        let (after, effects) = transition(before, event);
        let (force, now, request, changed) = match event {
            Event::Wanted { force, now } => (force, now, None, false),
            Event::Folder { request, has_changed } => (false, 0, request, has_changed),
            Event::Listed { request, now } => (false, now, request, false),
        };
        let is_numbered_anew = after.requests == 7 + u64::from(effects.contains(&Effect::Ask));
        let is_last_answer = before.is_asked && request == Some(7) && after.listed_at == Some(now);
        if !is_numbered_anew || (effects.contains(&Effect::KeepList) && !is_last_answer) {
            return Err(format!("R3: {event:?} takes {before:?} to {after:?}"));
        }
        let (held, state) = (before.listed_at.is_some(), |it: Listing| if it.is_asked { "Asked" } else { "Quiet" });
        let effects =
            Vec::from_iter(effects.iter().map(name).chain((held && after.listed_at.is_none()).then(|| "Drop".into())));
        table.check(&Step {
            state: state(before),
            event: &name(&event),
            guards: &[
                ("force", force),
                ("held", held),
                ("valid", held && now < HOUR),
                ("ours", before.is_asked && request == Some(7)),
                ("changed", changed),
            ],
            next: state(after),
            same: after == before,
            effects: &super::search::words(&effects),
        })?;
        cases += 1;
    }
    if [(None, 0), (Some(1), 24 * HOUR), (Some(1), 1 + CHECK_LASTS)].map(|(at, now)| is_check_due(at, now))
        != [true, false, true]
    {
        return Err("R3: a check of the program does not last a day".into());
    }
    all_reached(&table).map(|()| cases)
}
