use mcp_guide::machine::RequestId;
use mcp_guide::machine::switch::{Claim, Event, transition};

use super::search::{explore, words};
use crate::table::{Step, Table, name};

pub fn check(table: Table) -> Result<usize, String> {
    let mut events = Vec::new();
    for request in [RequestId(1), RequestId(2)] {
        events.push(Event::Abort { request });
        for expiring in [false, true] {
            events.extend([
                Event::Begin { request, expiring },
                Event::Commit { request, expiring, same: false },
                Event::Commit { request, expiring, same: true },
            ]);
        }
    }
    explore(table, Claim::Free, events, |table, &before, &event| {
        let (after, effects) = transition(before, event);
        let (request, expiring, selected) = match event {
            Event::Begin { request, expiring } => (request, expiring, false),
            Event::Commit { request, expiring, same } => (request, expiring, same),
            Event::Abort { request } => (request, false, false),
        };
        table.check(&Step {
            state: &name(&before),
            event: &name(&event),
            guards: &[("expiring", expiring), ("selected", selected), ("holder", before == Claim::Held(request))],
            next: &name(&after),
            same: after == before,
            effects: &words(&Vec::from_iter(effects.iter().map(name))),
        })?;
        Ok(after)
    })
}
