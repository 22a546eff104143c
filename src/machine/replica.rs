//! One interaction as a database row that several replicas change: `spec/replica.md`.
//!
//! The rules are those of [`super::process`]. A replica can die in the middle of a request, so the
//! row adds one: every lease has a deadline, and whoever next touches the row ends the requests
//! that are past theirs. That also frees their claims and reservations. [TEAM-7]

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::interaction::Interaction;
use super::{Answer, Effect, Event, Input, Millis, Process, Refusal, RequestId, Rules, Step};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    /// This is `None` if the row does not exist.
    pub interaction: Option<Interaction>,
    pub deadlines: Vec<(RequestId, Millis)>,
    /// The time of the row's last change. A replica whose clock is behind uses this time instead.
    pub clock: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Terms {
    pub rules: Rules,
    pub lease_timeout: Millis,
}

impl Row {
    /// When a sweep will next have something to do here.
    pub fn due(&self, rules: &Rules) -> Option<Millis> {
        let idle = self.interaction.as_ref()?.idle_since().map(|since| since.saturating_add(rules.idle_timeout));
        self.deadlines.iter().map(|(_, deadline)| *deadline).chain(idle).min()
    }
}

/// The new row is stored by compare-and-swap; if that fails, the effects never happened.
#[must_use = "the interpreter must run every effect"]
pub fn transition(row: Row, terms: &Terms, event: Event) -> (Row, Vec<Effect>) {
    transition_by(&mut super::transition, row, terms, event)
}

/// As `transition`, with the core as an argument, so that a checker can watch each of the core's steps.
pub fn transition_by(
    core: &mut impl FnMut(Process, Event) -> (Process, Vec<Effect>),
    row: Row,
    terms: &Terms,
    event: Event,
) -> (Row, Vec<Effect>) {
    let now = event.now.max(row.clock);
    let overdue = row.deadlines.iter().filter(|(_, deadline)| now >= *deadline);
    let mut inputs: VecDeque<Input> =
        overdue.map(|&(request, _)| Input::Request { request, step: Step::Finish }).collect();
    inputs.push_back(event.input);
    let mut process = Process::holding(terms.rules, row.interaction.clone());
    let mut effects = Vec::new();
    while let Some(input) = inputs.pop_front() {
        // A row belongs to one interaction for life, so a bind must not create a second interaction in it.
        if let (Input::BeginBind { request, connection, .. }, Some(_)) = (&input, &row.interaction)
            && !process.index.requests.contains_key(request)
            && connection.is_none_or(|connection| !process.index.connections.contains_key(&connection))
        {
            effects.push(Effect::Answer(Answer::Refused(Refusal::SessionExpiring)));
            continue;
        }
        let caused;
        (process, caused) = core(process, Event { now, input });
        // A Session's text is in the same row, so its disposal is part of this write.
        for effect in &caused {
            if let Effect::Dispose(session) = *effect {
                inputs.push_front(Input::DisposalEnded { session, ok: true });
            }
        }
        effects.extend(caused);
    }
    let deadline = |request: &RequestId| {
        let kept = row.deadlines.iter().find(|(held, _)| held == request);
        kept.copied().unwrap_or((*request, now.saturating_add(terms.lease_timeout)))
    };
    let deadlines = process.index.requests.keys().map(deadline).collect();
    let interaction = process.interactions.into_values().next();
    // A step that changes nothing needs no write.
    let clock = if interaction == row.interaction { row.clock } else { now };
    (Row { interaction, deadlines, clock }, effects)
}
