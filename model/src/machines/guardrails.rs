use mcp_guide::machine::duties::{self, Duties};
use mcp_guide::machine::enforcement::{self, Enforcement, Level, MAX_RETURNS, Sighting};
use mcp_guide::machine::fixing::{self, Edition, Fixed};

use super::search::{explore, words};
use crate::table::{Step, Table, name};

const BOTH: [bool; 2] = [false, true];

pub fn check_enforcement(table: Table) -> Result<usize, String> {
    use enforcement::Event::*;
    let mut events =
        vec![Gone { breaches: vec![0] }, Withdrawn, Stop { unmet: Vec::new() }, Ended { unmet: Vec::new() }];
    for level in [Level::Deny, Level::Ask, Level::Remind] {
        let seen = |was_there| vec![Sighting { breach: 0, level, was_there }];
        events.extend([Stop { unmet: seen(false) }, Ended { unmet: seen(false) }]);
        for was_there in BOTH {
            events.push(Landed { call: 0, seen: seen(was_there) });
            events.extend(BOTH.map(|can_ask| Attempt { call: 0, seen: seen(was_there), can_ask }));
        }
    }
    let events =
        Vec::from_iter([0, 1].into_iter().flat_map(|context| events.iter().map(move |it| (context, it.clone()))));
    explore(table, Enforcement::default(), events, |table, before, (context, event)| {
        let (after, effects) = enforcement::transition(before.clone(), *context, event.clone());
        let state = |state: &Enforcement| {
            state.open.get(&0).map_or("None", |owner| if owner == context { "Open" } else { "Theirs" })
        };
        let seen = match event {
            Attempt { seen, .. } | Landed { seen, .. } | Stop { unmet: seen } | Ended { unmet: seen } => seen.first(),
            Gone { .. } | Withdrawn => None,
        };
        let is = |level| seen.is_some_and(|it| it.level == level);
        table.check(&Step {
            state: state(before),
            event: &name(event),
            guards: &[
                ("deny", is(Level::Deny)),
                ("ask", is(Level::Ask)),
                ("remind", is(Level::Remind)),
                ("inherited", seen.is_some_and(|it| it.was_there)),
                ("unmet", seen.is_some()),
                ("askable", matches!(event, Attempt { can_ask: true, .. })),
                ("approved", before.asked.contains_key(&0)),
                ("reminded", before.reminded.contains(&(*context, 0))),
                ("spent", before.returns.get(context) == Some(&MAX_RETURNS)),
            ],
            next: state(&after),
            same: after == *before,
            effects: &words(&Vec::from_iter(effects.iter().map(name))),
        })?;
        Ok(after)
    })
}

pub fn check_fixing(table: Table) -> Result<usize, String> {
    use fixing::Event::*;
    let mut events = vec![Prompt, SentBack, Acted, Found(Vec::new())];
    events.extend(
        [1, 2].into_iter().flat_map(|text| BOTH.map(|is_draft| Found(vec![Edition { name: 0, text, is_draft }]))),
    );
    explore(table, Fixed::default(), events, |table, before, event| {
        let (after, effects) = fixing::transition(before.clone(), event.clone());
        let state = |state: &Fixed| if state.texts.is_empty() { "Free" } else { "Fixed" };
        let found = if let Found(editions) = event { editions.first() } else { None };
        table.check(&Step {
            state: state(before),
            event: &name(event),
            guards: &[
                ("echo", before.is_sent_back),
                ("there", found.is_some()),
                ("draft", found.is_some_and(|it| it.is_draft)),
                ("changed", found.map(|it| &it.text) != before.texts.get(&0)),
                ("told", !before.told.is_empty()),
            ],
            next: state(&after),
            same: after == *before,
            effects: &words(&Vec::from_iter(effects.iter().map(name))),
        })?;
        Ok(after)
    })
}

pub fn check_duties(table: Table) -> Result<usize, String> {
    use duties::Event::*;
    let mut events = vec![Began { call: 0, guardrails: vec![0] }, Began { call: 1, guardrails: Vec::new() }, Ended];
    events.extend([0, 1].map(|call| Changed { call, guardrails: vec![0] }));
    events.extend(BOTH.map(|has_succeeded| Returned { call: 0, has_succeeded }));
    explore(table, Duties::default(), events, |table, before, event| {
        let after = duties::transition(before.clone(), event.clone());
        let state = |state: &Duties| if state.due.is_empty() { "Clear" } else { "Due" };
        table.check(&Step {
            state: state(before),
            event: &name(event),
            guards: &[
                ("valid", before.running.get(&0).is_some_and(|meets| meets.contains(&0))),
                ("succeeded", matches!(event, Returned { has_succeeded: true, .. })),
            ],
            next: state(&after),
            same: after == *before,
            effects: &[],
        })?;
        Ok(after)
    })
}
