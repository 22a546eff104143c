//! What becomes of a breach of a guardrail: `spec/enforcement.md`.
//!
//! One state serves a session and its subagents, each of which is a context. The interpreter's duties:
//! 1. Hold the session's lock from loading the state to saving it.
//! 2. Give `Attempt` before the briefing hears of a write, and answer as `reply` says.
//! 3. Give `Stop` before the briefing hears of it, and tell the briefing only if there is no `Return`.
//!    Give `Ended` once neither sends the model back.
//! 4. Print a `Return` only once the state is saved.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::offer::Digest;

/// In one run of one context.
pub const MAX_RETURNS: u8 = 3;
/// Of the open breaches, and of the reminders that are remembered.
const MAX_ENTRIES: usize = 10_000;
/// More calls than this never wait for the person at once.
const MAX_CALLS: usize = 64;

/// The strictest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Deny,
    Ask,
    Remind,
}

/// A breach that a file did not have when the session found it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sighting {
    pub breach: Digest,
    pub level: Level,
    /// The file had it just before this call, so this call does not add it.
    pub was_there: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Enforcement {
    /// Each with the context that added it.
    pub open: BTreeMap<Digest, Digest>,
    /// Each a context and a breach.
    pub reminded: BTreeSet<(Digest, Digest)>,
    /// For each call, what the person was asked about. If the call runs, they have approved.
    pub asked: BTreeMap<Digest, Vec<Digest>>,
    pub returns: BTreeMap<Digest, u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// A write or a command is about to run.
    Attempt {
        call: Digest,
        seen: Vec<Sighting>,
        can_ask: bool,
    },
    /// It has run, and this is what the files that it changed now have.
    Landed {
        call: Digest,
        seen: Vec<Sighting>,
    },
    /// These are no longer in their files.
    Gone {
        breaches: Vec<Digest>,
    },
    /// `unmet` are the `with` and `run` guardrails that are due.
    Stop {
        unmet: Vec<Sighting>,
    },
    /// What looked like a stop was none, and the model never saw its return.
    Withdrawn,
    Ended {
        unmet: Vec<Sighting>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Refuse(Vec<Digest>),
    Ask(Vec<Digest>),
    /// Tell the model, with the tool's result.
    Tell(Vec<Digest>),
    Fixed(Vec<Digest>),
    Return(Vec<Digest>),
    /// Record them, and tell the person. They are the person's from now on.
    Leave(Vec<Digest>),
}

/// What the host is told of a write or a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reply {
    Deny,
    Ask,
    Nothing,
}

/// Joins an attempt's effects with the briefing's. The person is asked only about a write that could run. [GUARD-4]
pub fn reply(effects: &[Effect], is_held_for_rules: bool) -> Reply {
    match effects.first() {
        Some(Effect::Refuse(_)) => Reply::Deny,
        _ if is_held_for_rules => Reply::Deny,
        Some(Effect::Ask(_)) => Reply::Ask,
        _ => Reply::Nothing,
    }
}

fn effect(make: fn(Vec<Digest>) -> Effect, breaches: Vec<Digest>) -> Vec<Effect> {
    Vec::from_iter((!breaches.is_empty()).then(|| make(breaches)))
}

impl Enforcement {
    /// Whether this context has yet to be reminded of it. From now on it has been.
    fn reminds(&mut self, context: Digest, breach: Digest) -> bool {
        self.reminded.len() < MAX_ENTRIES && self.reminded.insert((context, breach))
    }

    pub fn open_in(&self, context: Digest) -> impl Iterator<Item = Digest> {
        self.open.iter().filter(move |(_, owner)| **owner == context).map(|(breach, _)| *breach)
    }

    /// [GUARD-4]
    fn attempt(&mut self, context: Digest, call: Digest, seen: &[Sighting], can_ask: bool) -> Vec<Effect> {
        self.asked.remove(&call);
        let (mut refused, mut asked) = (Vec::new(), Vec::new());
        for Sighting { breach, level, .. } in seen.iter().filter(|it| !it.was_there) {
            match level {
                Level::Ask if can_ask => asked.push(*breach),
                Level::Deny | Level::Ask => refused.push(*breach),
                Level::Remind => refused.extend(self.reminds(context, *breach).then_some(*breach)),
            }
        }
        if !refused.is_empty() || asked.is_empty() {
            return effect(Effect::Refuse, refused);
        }
        if self.asked.len() >= MAX_CALLS {
            self.asked.pop_first();
        }
        self.asked.insert(call, asked.clone());
        effect(Effect::Ask, asked)
    }

    /// [GUARD-5]
    fn land(&mut self, context: Digest, call: Digest, seen: &[Sighting]) -> Vec<Effect> {
        let (approved, mut told) = (BTreeSet::from_iter(self.asked.remove(&call).unwrap_or_default()), Vec::new());
        for Sighting { breach, level, .. } in seen.iter().filter(|it| !it.was_there) {
            if approved.contains(breach) {
                self.open.remove(breach);
            } else if *level == Level::Remind {
                told.extend(self.reminds(context, *breach).then_some(*breach));
            } else {
                if self.open.len() < MAX_ENTRIES {
                    self.open.insert(*breach, context);
                }
                told.push(*breach);
            }
        }
        effect(Effect::Tell, told)
    }

    /// [GUARD-6]
    fn stop(&mut self, context: Digest, unmet: &[Sighting]) -> Vec<Effect> {
        let returns = self.returns.get(&context).copied().unwrap_or(0);
        if returns >= MAX_RETURNS {
            return Vec::new();
        }
        let mut held = Vec::from_iter(self.open_in(context));
        held.extend(
            unmet.iter().filter(|it| it.level != Level::Remind || self.reminds(context, it.breach)).map(|it| it.breach),
        );
        if !held.is_empty() {
            self.returns.insert(context, returns + 1);
        }
        effect(Effect::Return, held)
    }
}

#[must_use = "the interpreter must run every effect"]
pub fn transition(mut state: Enforcement, context: Digest, event: Event) -> (Enforcement, Vec<Effect>) {
    let effects = match event {
        Event::Attempt { call, seen, can_ask } => state.attempt(context, call, &seen, can_ask),
        Event::Landed { call, seen } => state.land(context, call, &seen),
        Event::Gone { mut breaches } => {
            breaches.retain(|breach| state.open.remove(breach).is_some());
            effect(Effect::Fixed, breaches)
        }
        Event::Stop { unmet } => state.stop(context, &unmet),
        Event::Withdrawn => {
            state.returns.entry(context).and_modify(|returns| *returns = returns.saturating_sub(1));
            state.returns.retain(|_, returns| *returns > 0);
            Vec::new()
        }
        Event::Ended { unmet } => {
            let mut left = Vec::from_iter(state.open_in(context));
            left.extend(unmet.iter().filter(|it| it.level != Level::Remind).map(|it| it.breach));
            state.open.retain(|_, owner| *owner != context);
            state.reminded.retain(|(owner, _)| *owner != context);
            state.returns.remove(&context);
            effect(Effect::Leave, left)
        }
    };
    (state, effects)
}
