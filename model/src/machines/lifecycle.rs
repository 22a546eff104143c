use mcp_guide::machine::RequestId;
use mcp_guide::machine::lifecycle::{Effect, Event, Lifecycle, transition};

use super::search::{explore, words};
use crate::table::{Step, Table, name};

pub fn check(table: Table) -> Result<usize, String> {
    let mut events = vec![
        Event::Bind,
        Event::Retire,
        Event::Retry,
        Event::DisposalEnded { ok: true },
        Event::DisposalEnded { ok: false },
    ];
    events.extend((1..=3).map(RequestId).flat_map(|request| [Event::Admit(request), Event::Release(request)]));
    explore(table, Lifecycle::new(RequestId(1)), events, |table, before, &event| {
        let (after, effects) = transition(before.clone(), event);
        let mut leases = std::collections::BTreeSet::from_iter(before.leases.iter().copied());
        match event {
            Event::Admit(request) if effects.contains(&Effect::Admitted) => drop(leases.insert(request)),
            Event::Release(request) => drop(leases.remove(&request)),
            _ => {}
        }
        table.check(&Step {
            state: &name(&before.phase),
            event: &name(&event),
            guards: &[("last", leases.is_empty()), ("ok", event == Event::DisposalEnded { ok: true })],
            next: &name(&after.phase),
            same: after == *before,
            effects: &words(&Vec::from_iter(effects.iter().map(name))),
        })?;
        if leases.iter().eq(&after.leases) {
            Ok(after)
        } else {
            Err(format!("the leases are {:?}, not {leases:?}", after.leases))
        }
    })
}
