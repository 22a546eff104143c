//! What one context's model has been sent, and whether it may write: `spec/briefing.md`.
//!
//! The interpreter's duties, which are also what the model assumes:
//! 1. Hold the context's lock from loading the state to saving it for the last time.
//! 2. Give `Heard` first, and stop at `Echo`; then what the host shows of turns and losses.
//! 3. Save the state before printing. If that fails, print nothing.
//! 4. Give `Printed` only once all of it is printed, and save again.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{format, string::String, vec, vec::Vec};

use serde::{Deserialize, Serialize};

use super::time::Millis;

/// The start of a SHA-256: of a text, a rule's origin, a write's paths, a call or a turn.
pub type Digest = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Of one write, until it passes.
    pub refusals: u8,
    /// In one run.
    pub returns: u8,
    /// Of the texts, origins and refused writes that are remembered.
    pub entries: usize,
}

impl Limits {
    pub const SHIPPED: Self = Self { refusals: 6, returns: 3, entries: 4096 };
}

/// Contexts with different names share no state. A length keeps a session from posing as a subagent.
pub fn context_name(session: &str, agent: Option<&str>) -> String {
    format!("{}:{session}{}", session.len(), agent.map(|agent| format!("/{agent}")).unwrap_or_default())
}

/// More hooks than this never run for calls at once.
const REMEMBERED_CALLS: usize = 32;

/// How a text reached the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Via {
    Start,
    Read,
    Refusal,
    Return,
    /// The host loads it when a context starts, and keeps it through a compaction.
    HostAtStart,
    HostAtRead,
    /// The model wrote it.
    Author,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Given {
    /// How many of its pieces.
    pub pieces: usize,
    pub via: Via,
    /// Some of it came in this turn, so the model has yet to read it.
    pub is_fresh: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Briefing {
    pub given: BTreeMap<Digest, Given>,
    /// The origins that have come up. A host loads each only the first time.
    pub met: BTreeSet<Digest>,
    pub turn: Option<Digest>,
    /// A write used up its refusals in this turn, so the turn's signal may be broken.
    pub is_stuck: bool,
    pub refusals: BTreeMap<Digest, u8>,
    pub returns: u8,
    /// Since when files may have changed without a hook seeing it.
    pub shell_since: Option<Millis>,
    /// Recent calls, each with a bit for each registration of the hook that has heard it.
    pub calls: Vec<(Digest, u8)>,
}

/// A text that the model should have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Need {
    pub text: Digest,
    pub origin: Digest,
    /// What its heading and each of its pieces take of the room. A piece is never cut.
    pub heading: usize,
    pub pieces: Vec<usize>,
    /// The host sends it by itself at this event.
    pub is_hosts: bool,
    /// It only names rules that are too large to send.
    pub is_stub: bool,
}

/// The pieces `from..to` of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub text: Digest,
    pub from: usize,
    pub to: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// `hook` tells one registration of the hook from another.
    Heard {
        call: Digest,
        hook: u8,
    },
    /// Without a key: a turn has ended, or turns can't be told apart.
    Turn {
        key: Option<Digest>,
    },
    Lost {
        texts: Vec<Digest>,
    },
    /// The history was resumed without what came at its start.
    StartDropped,
    Compacted,
    Start {
        needs: Vec<Need>,
        room: usize,
    },
    Read {
        needs: Vec<Need>,
        room: usize,
    },
    Write {
        target: Digest,
        needs: Vec<Need>,
        room: usize,
        may_hold: bool,
    },
    Authored {
        texts: Vec<Digest>,
    },
    Shell {
        now: Millis,
    },
    /// `needs` are those of the files that changed since `shell_since`.
    Stop {
        needs: Vec<Need>,
        room: usize,
    },
    Printed {
        via: Via,
        parts: Vec<Part>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unbriefed {
    /// The flag `hook-hold` is off.
    NotHeld,
    TooLarge,
    /// Its rules were printed, but no turn has been seen since.
    NoTurn,
    TooManyRefusals,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Another registration of the hook has answered this call.
    Echo,
    Assume(Digest),
    /// As context, as a refusal, or to send the model back. A refusal may have no parts.
    Print(Via, Vec<Part>),
    Pass,
    PassUnbriefed(Unbriefed),
    End,
}

impl Briefing {
    pub fn has_whole(&self, text: Digest, pieces: usize) -> bool {
        self.given.get(&text).is_some_and(|given| given.pieces >= pieces)
    }

    pub fn has_seen(&self, text: Digest, pieces: usize) -> bool {
        self.given.get(&text).is_some_and(|given| given.pieces >= pieces && !given.is_fresh)
    }

    fn end_turn(&mut self) {
        self.given.values_mut().for_each(|given| given.is_fresh = false);
        self.is_stuck = false;
    }

    /// With a full table it starts again, which only repeats texts.
    fn record(&mut self, limits: Limits, text: Digest, given: Given) {
        if self.given.len() >= limits.entries && !self.given.contains_key(&text) {
            self.given.clear();
        }
        self.given.insert(text, given);
    }

    /// Notes what the host sends by itself. After the start, it does so only for an origin's first
    /// time: not after an edit, nor surely after a compaction. [HOOK-3]
    fn assume(&mut self, limits: Limits, needs: &[Need], via: Via) -> Vec<Effect> {
        let mut effects = Vec::new();
        for need in needs {
            let is_first = self.meet(limits, need);
            if need.is_hosts && (is_first || via == Via::HostAtStart) && !self.has_whole(need.text, need.pieces.len()) {
                self.record(limits, need.text, Given { pieces: usize::MAX, via, is_fresh: via == Via::HostAtRead });
                effects.push(Effect::Assume(need.text));
            }
        }
        effects
    }

    fn meet(&mut self, limits: Limits, need: &Need) -> bool {
        self.met.len() < limits.entries && self.met.insert(need.origin)
    }

    /// The next pieces that fit. The first always does, so that every message makes progress. [HOOK-4]
    fn next_parts(&self, needs: &[Need], room: usize) -> Vec<Part> {
        let (mut parts, mut used) = (Vec::<Part>::new(), 0_usize);
        for need in needs {
            let from = self.given.get(&need.text).map_or(0, |given| given.pieces);
            for (at, weight) in need.pieces.iter().enumerate().skip(from) {
                used = used.saturating_add(*weight).saturating_add(if at == from { need.heading } else { 0 });
                match parts.last_mut() {
                    Some(_) if used > room => return parts,
                    Some(last) if at > from => last.to = at + 1,
                    _ => parts.push(Part { text: need.text, from, to: at + 1 }),
                }
            }
        }
        parts
    }

    fn tell(&self, needs: &[Need], room: usize, via: Via) -> Option<Effect> {
        Some(self.next_parts(needs, room))
            .filter(|parts| room > 0 && !parts.is_empty())
            .map(|parts| Effect::Print(via, parts))
    }

    /// [HOOK-1] [HOOK-6]
    fn judge(&mut self, limits: Limits, target: Digest, needs: &[Need], room: usize, may_hold: bool) -> Effect {
        let parts = self.next_parts(needs, room);
        let refused = self.refusals.remove(&target).unwrap_or(0);
        if needs.iter().all(|need| self.has_seen(need.text, need.pieces.len())) {
            if needs.iter().any(|need| need.is_stub) {
                Effect::PassUnbriefed(Unbriefed::TooLarge)
            } else {
                Effect::Pass
            }
        } else if !may_hold {
            Effect::PassUnbriefed(Unbriefed::NotHeld)
        } else if parts.is_empty() && (self.is_stuck || refused >= limits.refusals) {
            self.is_stuck = true;
            Effect::PassUnbriefed(Unbriefed::NoTurn)
        } else if refused >= limits.refusals || self.refusals.len() >= limits.entries {
            Effect::PassUnbriefed(Unbriefed::TooManyRefusals)
        } else {
            self.refusals.insert(target, refused + 1);
            Effect::Print(Via::Refusal, parts)
        }
    }

    /// Whether another registration has heard this call. The same one hearing it again is a new call.
    fn hear(&mut self, call: Digest, hook: u8) -> bool {
        let bit = 1 << (hook % 8);
        let known = self.calls.iter().position(|(known, _)| *known == call).map(|at| self.calls.remove(at).1);
        let others = known.filter(|hooks| hooks & bit == 0);
        if self.calls.len() >= REMEMBERED_CALLS {
            self.calls.remove(0);
        }
        self.calls.push((call, others.unwrap_or(0) | bit));
        others.is_some()
    }
}

#[must_use = "the interpreter must run every effect"]
pub fn transition(limits: Limits, mut state: Briefing, event: Event) -> (Briefing, Vec<Effect>) {
    let mut effects = Vec::new();
    match event {
        Event::Heard { call, hook } => effects.extend(state.hear(call, hook).then_some(Effect::Echo)),
        Event::Turn { key } => {
            if key.is_none() || key != state.turn {
                state.end_turn();
            }
            state.turn = key;
        }
        Event::Lost { texts } => state.given.retain(|text, _| !texts.contains(text)),
        Event::StartDropped => state.given.retain(|_, given| given.via != Via::Start),
        // The counts stay, or compactions could keep a write refused for ever. [HOOK-2]
        Event::Compacted => state.given.retain(|_, given| given.via == Via::HostAtStart),
        Event::Start { needs, room } => {
            state.end_turn();
            effects = state.assume(limits, &needs, Via::HostAtStart);
            effects.extend(state.tell(&needs, room, Via::Start));
        }
        Event::Read { needs, room } => {
            effects = state.assume(limits, &needs, Via::HostAtRead);
            effects.extend(state.tell(&needs, room, Via::Read));
        }
        Event::Write { target, needs, room, may_hold } => {
            for need in &needs {
                state.meet(limits, need);
            }
            effects = vec![state.judge(limits, target, &needs, room, may_hold)];
        }
        Event::Authored { texts } => {
            for text in texts {
                state.record(limits, text, Given { pieces: usize::MAX, via: Via::Author, is_fresh: false });
            }
        }
        Event::Shell { now } => state.shell_since = state.shell_since.or(Some(now)),
        // [HOOK-5] [HOOK-6]
        Event::Stop { needs, room } => {
            state.end_turn();
            let may_return = state.shell_since.is_some() && state.returns < limits.returns;
            match state.tell(&needs, room, Via::Return).filter(|_| may_return) {
                Some(print) => (state.returns, effects) = (state.returns + 1, vec![print]),
                None => {
                    (state.returns, state.shell_since, effects) = (0, None, vec![Effect::End]);
                    state.refusals.clear();
                }
            }
        }
        Event::Printed { via, parts } => {
            // What comes at a start or an end is read before the model's next call.
            let is_fresh = matches!(via, Via::Read | Via::Refusal);
            for Part { text, to, .. } in parts {
                // If its first pieces go with the start, it must be sent again whole.
                let began_at_start = state.given.get(&text).is_some_and(|given| given.via == Via::Start);
                state.record(
                    limits,
                    text,
                    Given { pieces: to, via: if began_at_start { Via::Start } else { via }, is_fresh },
                );
            }
            // Those changes have had their return.
            state.shell_since = state.shell_since.filter(|_| via != Via::Return);
        }
    }
    (state, effects)
}
