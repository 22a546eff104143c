use mcp_guide::machine::briefing::{Briefing, Effect, Event, Given, Limits, Part, Via, transition};
use mcp_guide::machine::offer::{Need, Offer, Owner, select};

use super::search::{explore, words};
use crate::table::{Step, Table, name};

const TEXT: u64 = 1;

const LIMITS: Limits = Limits { note_bytes: 0, ..Limits::SHIPPED };

/// With `has_note`, a second text is past the budget.
fn offer(is_hosts: bool, has_note: bool, room: usize) -> Offer {
    let mut needs = vec![Need { text: TEXT, origin: 1, pieces: vec![1, 1], is_hosts, ..Need::default() }];
    needs.extend(has_note.then(|| Need { text: 2, origin: 1, pieces: vec![1], owner: Owner::Pack, ..Need::default() }));
    Offer { needs, room, budget: 0 }
}

pub fn check(table: Table) -> Result<usize, String> {
    let mut events = vec![
        Event::Lost { texts: vec![TEXT] },
        Event::Editing { file: 0, texts: vec![(TEXT, 2)] },
        Event::StartDropped,
        Event::Compacted,
        Event::Rewound,
        Event::Shell,
        Event::Prompt(offer(false, false, 1)),
    ];
    events.extend([None, Some(0)].map(|key| Event::Turn { key }));
    for choice in [false, true] {
        events.push(Event::Heard { call: 0, hook: choice.into() });
        events.push(Event::Authored { file: 0, texts: vec![TEXT], is_by_command: choice });

        events.push(Event::Stop { offer: offer(false, false, 1), may_hold: choice });
        events.push(Event::Read(offer(choice, false, 1)));
        events.extend([0, 1].map(|room| Event::Start(offer(choice, false, room))));
        events.extend([false, true].map(|may_hold| Event::Write {
            target: 0,
            offer: offer(false, choice, 1),
            may_hold,
        }));
    }
    for via in [Via::Start, Via::Read, Via::Refusal, Via::Return] {
        events.extend(
            [1, 2].map(|to| Event::Printed {
                via,
                parts: vec![Part { text: TEXT, from: to - 1, to, is_shortened: false }],
            }),
        );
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
    // The table follows one text, so the note counts as read. `offer.md` has the effects that choose.
    let (note, _) = select(&offer(false, true, 1).needs, 0, &|_| false, &|_| false).named.ok_or("no note")?;
    let mut with_note = before.clone();
    with_note
        .given
        .insert(note, Given { pieces: 1, via: Via::Read, is_fresh: false, is_shortened: false, is_continued: false });
    let (mut after, mut effects) = transition(LIMITS, with_note, event.clone());
    after.given.remove(&note);
    effects.retain(|effect| !matches!(effect, Effect::Name(..)));
    let via = before.given.get(&TEXT).map(|given| given.via);
    let guards = match event {
        Event::Heard { hook, .. } => vec![("echo", before.calls.iter().any(|(_, hooks)| hooks & (1 << hook) == 0))],
        Event::Turn { key } => vec![("moved", key.is_none() || *key != before.turn)],
        Event::StartDropped | Event::Compacted | Event::Rewound => vec![
            ("started", via == Some(Via::Start)),
            ("preloaded", via == Some(Via::HostAtStart)),
            ("continued", before.given.get(&TEXT).is_some_and(|given| given.is_continued)),
        ],
        Event::Start(Offer { needs, room, .. }) | Event::Read(Offer { needs, room, .. }) => {
            vec![("hosts", needs[0].is_hosts), ("first", before.met.is_empty()), ("room", *room > 0)]
        }
        Event::Write { offer, may_hold, .. } => vec![
            ("named", offer.needs.len() > 1),
            ("hold", *may_hold),
            ("spent", before.refusals.values().any(|count| *count >= Limits::SHIPPED.refusals)),
            ("stuck", before.is_stuck),
        ],
        Event::Stop { may_hold, .. } => vec![
            ("hold", *may_hold),
            ("shell", before.has_run_command),
            ("returns", before.returns < Limits::SHIPPED.returns),
        ],
        Event::Authored { is_by_command, .. } => {
            vec![("command", *is_by_command), ("blind", !before.blind_edits.is_empty())]
        }
        Event::Printed { via, parts } => {
            vec![("last", parts[0].to == 2), ("awaited", matches!(via, Via::Start | Via::Return))]
        }
        Event::Lost { .. } | Event::Editing { .. } | Event::Prompt(_) | Event::Shell => Vec::new(),
    };
    if let Event::Editing { .. } = event
        && after.blind_edits.is_empty() != matches!(state(before), "Fresh" | "Seen")
    {
        return Err("an edit is blind exactly if the model has not had the text".into());
    }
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
