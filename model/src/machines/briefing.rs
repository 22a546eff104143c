use mcp_guide::machine::briefing::{Briefing, Effect, Event, Limits, Need, Part, Via, transition};

use super::search::{explore, words};
use crate::table::{Step, Table, name};

const TEXT: u64 = 1;

pub fn check(table: Table) -> Result<usize, String> {
    let needs =
        |is_hosts, is_stub| vec![Need { text: TEXT, origin: 1, heading: 0, pieces: vec![1, 1], is_hosts, is_stub }];
    let mut events = vec![
        Event::Lost { texts: vec![TEXT] },
        Event::Authored { texts: vec![TEXT] },
        Event::StartDropped,
        Event::Compacted,
        Event::Shell { now: 0 },
        Event::Stop { needs: needs(false, false), room: 1 },
    ];
    events.extend([None, Some(0)].map(|key| Event::Turn { key }));
    for choice in [false, true] {
        events.push(Event::Heard { call: 0, hook: choice.into() });
        events.push(Event::Read { needs: needs(choice, false), room: 1 });
        events.extend([0, 1].map(|room| Event::Start { needs: needs(choice, false), room }));
        events.extend([false, true].map(|may_hold| Event::Write {
            target: 0,
            needs: needs(false, choice),
            room: 1,
            may_hold,
        }));
    }
    for via in [Via::Start, Via::Read, Via::Refusal, Via::Return] {
        events.extend([1, 2].map(|to| Event::Printed { via, parts: vec![Part { text: TEXT, from: to - 1, to }] }));
    }
    explore(table, Briefing::default(), events, step)
}

fn state(briefing: &Briefing) -> &'static str {
    match briefing.given.get(&TEXT) {
        None => "Unsent",
        Some(given) if given.pieces < 2 => "Partial",
        Some(given) if given.is_fresh => "Fresh",
        Some(_) => "Seen",
    }
}

fn step(table: &Table, before: &Briefing, event: &Event) -> Result<Briefing, String> {
    let (after, effects) = transition(Limits::SHIPPED, before.clone(), event.clone());
    let via = before.given.get(&TEXT).map(|given| given.via);
    let guards = match event {
        Event::Heard { hook, .. } => vec![("echo", before.calls.iter().any(|(_, hooks)| hooks & (1 << hook) == 0))],
        Event::Turn { key } => vec![("moved", key.is_none() || *key != before.turn)],
        Event::StartDropped => vec![("started", via == Some(Via::Start))],
        Event::Compacted => vec![("preloaded", via == Some(Via::HostAtStart))],
        Event::Start { needs, room } | Event::Read { needs, room } => {
            vec![("hosts", needs[0].is_hosts), ("first", before.met.is_empty()), ("room", *room > 0)]
        }
        Event::Write { needs, may_hold, .. } => vec![
            ("stub", needs[0].is_stub),
            ("hold", *may_hold),
            ("spent", before.refusals.values().any(|count| *count >= Limits::SHIPPED.refusals)),
            ("stuck", before.is_stuck),
        ],
        Event::Stop { .. } => {
            vec![("shell", before.shell_since.is_some()), ("returns", before.returns < Limits::SHIPPED.returns)]
        }
        Event::Printed { via, parts } => {
            vec![("last", parts[0].to == 2), ("awaited", matches!(via, Via::Start | Via::Return))]
        }
        Event::Lost { .. } | Event::Authored { .. } | Event::Shell { .. } => Vec::new(),
    };
    let named = |effect: &Effect| if let Effect::PassUnbriefed(reason) = effect { name(reason) } else { name(effect) };
    table.check(&Step {
        state: state(before),
        event: &name(event),
        guards: &guards,
        next: state(&after),
        same: *before == after,
        effects: &words(&Vec::from_iter(effects.iter().map(named))),
    })?;
    Ok(after)
}
