use mcp_guide::machine::probe::{Content, Event, Probe, transition};
use mcp_guide::machine::{Generation, InteractionId, SessionKey, Transport};

use super::search::{explore, words};
use crate::table::{Step, Table, name};

pub fn check(table: Table) -> Result<usize, String> {
    let mut events = vec![
        Event::Created { ok: true },
        Event::Created { ok: false },
        Event::Dispatched { now: 0, timeout: 2 },
        Event::Dispatched { now: 1, timeout: 2 },
    ];
    events.extend((0..=4).map(|now| Event::Woke { now }));
    for (interaction, generation) in [(1, 1), (1, 2), (2, 1)] {
        let session = SessionKey { interaction: InteractionId(interaction), generation: Generation(generation) };
        events.push(Event::Abandoned { session });
        events.extend(
            [Transport::Stdio, Transport::Http, Transport::Terminal]
                .map(|transport| Event::Bound { session, transport }),
        );
        events.extend((0..=4).flat_map(|now| {
            [Content::Secret, Content::Padded, Content::Other].map(|content| Event::Replied { session, content, now })
        }));
    }
    explore(table, Probe::Unstarted, events, |table, &before, &event| {
        let (after, effects) = transition(before, event);
        let is_owners = matches!((before, event), (
            Probe::Creating { owner } | Probe::Queued { owner } | Probe::Awaiting { owner, .. },
            Event::Replied { session, .. } | Event::Abandoned { session },
        ) if session == owner);
        let guards = [
            ("stdio", matches!(event, Event::Bound { transport: Transport::Stdio, .. })),
            ("ok", event == Event::Created { ok: true }),
            ("owner", is_owners),
            ("secret", matches!(event, Event::Replied { content: Content::Secret, .. })),
            ("padded", matches!(event, Event::Replied { content: Content::Padded, .. })),
            (
                "late",
                matches!((before, event), (Probe::Awaiting { deadline, .. }, Event::Replied { now, .. } | Event::Woke { now }) if now >= deadline),
            ),
        ];
        let effects = Vec::from_iter(effects.iter().map(name));
        table.check(&Step {
            state: &name(&before),
            event: &name(&event),
            guards: &guards,
            next: &name(&after),
            same: after == before,
            effects: &words(&effects),
        })?;
        Ok(after)
    })
}
