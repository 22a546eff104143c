//! What was seen, so that no property passes only because its premise never came up.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU16};

use mcp_guide::machine::delivery::Place;
use mcp_guide::machine::interaction::{Interaction, Session};
use mcp_guide::machine::invariants::Observed;
use mcp_guide::machine::lifecycle::Phase;
use mcp_guide::machine::probe::Probe;
use mcp_guide::machine::*;
use mcp_guide::root::Form;

use super::scenarios::Fault;
use crate::table::Table;

pub type Witness = (&'static str, fn(&Observed<'_>) -> bool);

/// Premises that no row of `spec/interaction.md` stands for.
pub const WITNESSES: [Witness; 21] = [
    ("S5: an unbound connection arrives beside a bound one", |seen| {
        matches!(seen.event.input, Input::Arrive { era: Era::Handshake, .. })
            && seen.answer() == Some(Answer::Unbound)
            && seen.after.interactions.values().any(|it| it.era == Era::Handshake && it.idle_since().is_some())
    }),
    (
        "S5: an id goes between its lookup and its arrival",
        |seen| matches!(seen.event.input, Input::Arrive { named: Named::Id(id), .. } if !seen.before.interactions.contains_key(&id)),
    ),
    ("S15: the last retry", |seen| matches!(seen.answer(), Some(Answer::Deliver { earlier_sends: 3, .. }))),
    ("S19: only the name changes", |seen| {
        let roots = |it: &Interaction| Vec::from_iter(it.sessions().filter_map(|session| Some(session.binding?.root)));
        seen.after.interactions.values().any(|it| matches!(roots(it)[..], [new, old] if new == old))
    }),
    ("S5: a request works on an expiring Session", |seen| {
        sessions(seen).any(|session| session.life.phase == Phase::Draining)
    }),
    ("S7: a request in flight keeps an interaction past its limit", |seen| {
        seen.after.interactions.values().any(|it| {
            !it.ended && it.idle_since().is_none() && seen.event.now >= it.last_active + seen.after.rules.idle_timeout
        })
    }),
    ("S8: two interactions are at work at once", |seen| {
        seen.after.interactions.values().filter(|it| it.idle_since().is_none()).count() > 1
    }),
    ("S9: a bind follows a verdict", |seen| {
        seen.before.probe == Probe::Denied && matches!(seen.answer(), Some(Answer::Granted { .. }))
    }),
    ("S10: sharing is verified", |seen| seen.after.probe == Probe::Shared),
    ("S10: the secret comes late", |seen| {
        matches!(seen.event.input, Input::ProbeReply { matches: true, .. })
            && seen.before.probe != seen.after.probe
            && seen.after.probe == Probe::NotShared
    }),
    ("S10: the secret comes from another Session", |seen| {
        matches!(seen.event.input, Input::ProbeReply { matches: true, .. }) && seen.after.probe.owner().is_some()
    }),
    ("S11: the timer ends the probe", |seen| {
        seen.event.input == Input::ProbeTimer && seen.after.probe == Probe::NotShared
    }),
    ("S12: shorthand binds", |seen| {
        matches!(
            (&seen.event.input, seen.answer()),
            (Input::BeginBind { form: Form::Shorthand, .. }, Some(Answer::Granted { .. }))
        )
    }),
    ("S12: a relative first bind follows verification", |seen| {
        seen.before.probe == Probe::Shared && seen.answer() == Some(Answer::Refused(Refusal::RelativeBind))
    }),
    ("S13: two requests each hold an instruction", |seen| {
        sessions(seen).any(|session| {
            session.queue.items.iter().filter(|item| matches!(item.place, Place::Reserved(_))).count() > 1
        })
    }),
    ("S14: the field", |seen| matches!(seen.answer(), Some(Answer::Deliver { channel: Channel::Field, .. }))),
    ("S14: a notification", |seen| {
        matches!(seen.answer(), Some(Answer::Deliver { channel: Channel::Notification, .. }))
    }),
    ("S14: metadata", |seen| matches!(seen.answer(), Some(Answer::Deliver { channel: Channel::Meta, .. }))),
    ("S15: a retry", |seen| matches!(seen.answer(), Some(Answer::Deliver { earlier_sends: 1.., .. }))),
    ("S15: a reply acknowledges", |seen| {
        matches!(seen.event.input, Input::Request { step: Step::Reply { .. }, .. })
            && items(seen.after) < items(seen.before)
    }),
    ("S17: a flag stops a task", |seen| {
        seen.effects.iter().any(|effect| matches!(effect, Effect::DiscardTaskData(..)))
    }),
];

pub fn sessions<'a>(seen: &Observed<'a>) -> impl Iterator<Item = &'a Session> {
    seen.after.interactions.values().flat_map(Interaction::sessions)
}

pub fn items(process: &Process) -> usize {
    process.interactions.values().flat_map(Interaction::sessions).map(|session| session.queue.items.len()).sum()
}

/// What the scenarios have reached, together.
pub struct Coverage {
    pub(super) interaction: Table,
    pub(super) replica: Table,
    pub(super) witnessed: [AtomicBool; WITNESSES.len()],
    /// For each fault, the bits of those that it has met in one run.
    met: [AtomicU16; 16],
}

impl Default for Coverage {
    fn default() -> Self {
        Self {
            interaction: Table::load("interaction"),
            replica: Table::load("replica"),
            witnessed: Default::default(),
            met: Default::default(),
        }
    }
}

impl Coverage {
    pub(super) fn note_faults(&self, faults: u16) {
        for met in (0..16)
            .filter(|bit| faults & (1 << bit) != 0)
            .map(|bit| &self.met[bit])
            .filter(|met| met.load(Relaxed) & faults != faults)
        {
            met.fetch_or(faults, Relaxed);
        }
    }

    /// The rows, premises and pairs of faults that never came up.
    pub fn gaps(&self) -> Vec<String> {
        let premises = WITNESSES
            .iter()
            .zip(&self.witnessed)
            .filter(|(_, seen)| !seen.load(Relaxed))
            .map(|((premise, _), _)| format!("no witness for {premise}"));
        let pairs = Fault::PAIRED.iter().flat_map(|a| Fault::PAIRED.iter().map(move |b| (*a, *b)));
        let apart = pairs
            .filter(|(a, b)| a.bit() < b.bit() && self.met[*a as usize].load(Relaxed) & b.bit() == 0)
            .map(|(a, b)| format!("{a:?} never meets {b:?}"));
        self.interaction.unreached().into_iter().chain(self.replica.unreached()).chain(premises).chain(apart).collect()
    }
}

pub fn is_idle(it: &Interaction, seen: &Observed<'_>) -> bool {
    !it.ended
        && it.sessions().all(|session| session.life.leases.is_empty())
        && seen.event.now >= it.last_active + seen.before.rules.idle_timeout
}

pub fn idles_out(seen: &Observed<'_>) -> bool {
    seen.before
        .interactions
        .values()
        .any(|it| is_idle(it, seen) && seen.after.interactions.get(&it.id).is_some_and(|it| it.ended))
}
