//! What one context's model has been sent, and whether it may write: `spec/briefing.md`.
//!
//! The interpreter's duties, which are also what the model assumes:
//! 1. Hold the context's lock from loading the state to saving it for the last time.
//! 2. Give `Heard` first, and stop at `Echo`; then what the host shows of turns and losses.
//! 3. Save the state before printing. If that fails, print nothing.
//! 4. Give `Printed` only once all of it is printed, and save again.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{format, string::String, vec::Vec};

use serde::{Deserialize, Serialize};

use super::offer::{Choice, Digest, Need, Offer, files_of, fold, select};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Of one write, until it passes.
    pub refusals: u8,
    /// In one run.
    pub returns: u8,
    /// Of the texts, origins and refused writes that are remembered.
    pub entries: usize,
    /// More changed files than this, with unsent rules, are a formatter's sweep.
    pub sweep_files: usize,
    /// The budget of a return after a sweep.
    pub sweep_bytes: usize,
    /// What a return keeps of its one message for the note that names the other rules.
    pub note_bytes: usize,
}

impl Limits {
    pub const SHIPPED: Self =
        Self { refusals: 6, returns: 3, entries: 4096, sweep_files: 20, sweep_bytes: 1_000, note_bytes: 2_800 };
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
    /// With the person's prompt: what the start had no room for.
    Prompt,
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
    /// A paragraph was left out of it, because another text had that.
    pub is_shortened: bool,
    /// It came in more than one message.
    pub is_continued: bool,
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
    /// A command has run since the last return, so files may have changed with no write being held.
    pub has_run_command: bool,
    /// Recent calls, each with a bit for each registration of the hook that has heard it.
    pub calls: Vec<(Digest, u8)>,
    /// Rule files that are being edited by a model that has not had their text.
    pub blind_edits: BTreeSet<Digest>,
}

/// The pieces `from..to` of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub text: Digest,
    pub from: usize,
    pub to: usize,
    pub is_shortened: bool,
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
    /// The person went back to an earlier prompt, and all after it is gone.
    Rewound,
    Start(Offer),
    Prompt(Offer),
    Read(Offer),
    Write {
        target: Digest,
        offer: Offer,
        may_hold: bool,
    },
    /// A write of a file is about to run. `texts` are the rules in that file, with their pieces' count.
    Editing {
        file: Digest,
        texts: Vec<(Digest, usize)>,
    },
    /// That write has run, and `texts` are the file's rules now.
    Authored {
        file: Digest,
        texts: Vec<Digest>,
        is_by_command: bool,
    },
    Shell,
    /// The offer is for the files that commands changed in this run.
    Stop {
        offer: Offer,
        may_hold: bool,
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
    /// The host sends this text by itself.
    Assume(Digest),
    /// The first text is not sent, because the second contains it.
    Fold(Digest, Digest),
    /// The texts are not sent. A note with this digest names them, and is sent like any text.
    Name(Digest, Vec<Digest>),
    /// These pieces of the text are left out. Each comes with the text that has it.
    Shorten(Digest, Vec<(usize, Digest)>),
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

    /// A shortened text may have leant on one that is gone, so it is sent again too.
    fn forget(&mut self, is_gone: impl Fn(&Digest, &Given) -> bool) {
        if self.given.iter().any(|(text, given)| is_gone(text, given)) {
            self.given.retain(|text, given| !is_gone(text, given) && !given.is_shortened);
        }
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
            let pieces = if need.is_hosts { usize::MAX } else { need.hosts_pieces };
            let is_news = pieces > 0 && !self.has_whole(need.text, pieces.min(need.pieces.len()));
            if is_news && (is_first || via == Via::HostAtStart) {
                self.record(
                    limits,
                    need.text,
                    Given { pieces, via, is_fresh: via == Via::HostAtRead, is_shortened: false, is_continued: false },
                );
                effects.push(Effect::Assume(need.text));
            }
        }
        effects
    }

    fn meet(&mut self, limits: Limits, need: &Need) -> bool {
        self.met.len() < limits.entries && self.met.insert(need.origin)
    }

    fn is_whole(&self, need: &Need) -> bool {
        self.has_whole(need.text, need.pieces.len())
    }

    /// What the model has been sent still costs its share, so that each retry of a write finds the
    /// same texts within the budget. What the host loaded is not ours to count.
    fn choose(&self, offer: &Offer, effects: &mut Vec<Effect>) -> Choice {
        let was_loaded = |given: &Given| matches!(given.via, Via::HostAtStart | Via::HostAtRead);
        let is_free = |need: &Need| self.given.get(&need.text).is_some_and(was_loaded);
        announce(select(&offer.needs, offer.budget, &|need| self.is_whole(need), &is_free), effects)
    }

    /// A return is one message, and a short one after a sweep. [HOOK-5]
    fn choose_for_return(&self, limits: Limits, offer: &Offer, effects: &mut Vec<Effect>) -> Choice {
        let is_whole = |need: &Need| self.is_whole(need);
        let unsent = fold(&offer.needs, &is_whole).0.into_iter().filter(|need| !is_whole(need));
        let budget = match files_of(unsent) > limits.sweep_files {
            true => limits.sweep_bytes,
            false => offer.room.saturating_sub(limits.note_bytes),
        };
        announce(select(&offer.needs, budget.min(offer.budget), &is_whole, &is_whole), effects)
    }

    /// The next pieces that fit, in the order in which they are shown. The first always fits, so that
    /// every message makes progress. [HOOK-4]
    fn next_parts(&self, offer: &Offer, selection: &Choice) -> Vec<Part> {
        let (mut parts, mut used) = (Vec::<Part>::new(), 0_usize);
        'full: for need in &selection.sent {
            let from = self.given.get(&need.text).map_or(0, |given| given.pieces);
            for (at, weight) in need.pieces.iter().enumerate().skip(from) {
                used = used.saturating_add(*weight).saturating_add(if at == from { need.heading } else { 0 });
                match parts.last_mut() {
                    Some(_) if used > offer.room => break 'full,
                    Some(last) if at > from => last.to = at + 1,
                    _ => {
                        let is_shortened = selection.shortened.contains_key(&need.text);
                        parts.push(Part { text: need.text, from, to: at + 1, is_shortened });
                    }
                }
            }
        }
        let places = BTreeMap::from_iter(offer.needs.iter().enumerate().map(|(at, need)| (need.text, at)));
        parts.sort_by_key(|part| places.get(&part.text).copied().unwrap_or(usize::MAX));
        parts
    }

    fn tell(&self, offer: &Offer, selection: &Choice, via: Via) -> Option<Effect> {
        Some(self.next_parts(offer, selection))
            .filter(|parts| offer.room > 0 && !parts.is_empty())
            .map(|parts| Effect::Print(via, parts))
    }

    /// [HOOK-1] [HOOK-6]
    fn judge(
        &mut self,
        limits: Limits,
        target: Digest,
        parts: Vec<Part>,
        selection: &Choice,
        may_hold: bool,
    ) -> Effect {
        let refused = self.refusals.remove(&target).unwrap_or(0);
        if selection.sent.iter().all(|need| self.has_seen(need.text, need.pieces.len())) {
            if selection.named.is_some() { Effect::PassUnbriefed(Unbriefed::TooLarge) } else { Effect::Pass }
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

fn announce(selection: Choice, effects: &mut Vec<Effect>) -> Choice {
    effects.extend(selection.folded.iter().map(|(text, holder)| Effect::Fold(*text, *holder)));
    effects.extend(selection.shortened.iter().map(|(text, pieces)| Effect::Shorten(*text, pieces.clone())));
    effects.extend(selection.named.clone().map(|(note, texts)| Effect::Name(note, texts)));
    selection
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
        Event::Lost { texts } => state.forget(|text, _| texts.contains(text)),
        Event::StartDropped => state.forget(|_, given| given.via == Via::Start),
        // Of a text that began at the start, later pieces may have come in what is gone.
        Event::Rewound => state
            .given
            .retain(|_, given| given.via == Via::HostAtStart || (given.via == Via::Start && !given.is_continued)),
        // The counts stay, or compactions could keep a write refused for ever. [HOOK-2]
        Event::Compacted => state.given.retain(|_, given| given.via == Via::HostAtStart),
        Event::Start(offer) => {
            state.end_turn();
            effects = state.assume(limits, &offer.needs, Via::HostAtStart);
            let selection = state.choose(&offer, &mut effects);
            effects.extend(state.tell(&offer, &selection, Via::Start));
        }
        Event::Prompt(offer) => {
            state.end_turn();
            let selection = state.choose(&offer, &mut effects);
            effects.extend(state.tell(&offer, &selection, Via::Prompt));
        }
        Event::Read(offer) => {
            effects = state.assume(limits, &offer.needs, Via::HostAtRead);
            let selection = state.choose(&offer, &mut effects);
            effects.extend(state.tell(&offer, &selection, Via::Read));
        }
        Event::Write { target, offer, may_hold } => {
            for need in &offer.needs {
                state.meet(limits, need);
            }
            let selection = state.choose(&offer, &mut effects);
            let parts = state.next_parts(&offer, &selection);
            effects.push(state.judge(limits, target, parts, &selection, may_hold));
        }
        Event::Editing { file, texts } => {
            state.blind_edits.remove(&file);
            if texts.iter().any(|(text, pieces)| !state.has_whole(*text, *pieces)) {
                state.blind_edits.insert(file);
            }
        }
        // A command may copy in, and a blind edit may leave, a text that the model has never seen.
        Event::Authored { file, texts, is_by_command } => {
            if !is_by_command && !state.blind_edits.contains(&file) {
                for text in texts {
                    state.record(
                        limits,
                        text,
                        Given {
                            pieces: usize::MAX,
                            via: Via::Author,
                            is_fresh: false,
                            is_shortened: false,
                            is_continued: false,
                        },
                    );
                }
            }
        }
        Event::Shell => state.has_run_command = true,
        // [HOOK-5] [HOOK-6]
        Event::Stop { offer, may_hold } => {
            state.end_turn();
            let selection = state.choose_for_return(limits, &offer, &mut effects);
            let may_return = may_hold && state.has_run_command && state.returns < limits.returns;
            match state.tell(&offer, &selection, Via::Return).filter(|_| may_return) {
                Some(print) => {
                    state.returns += 1;
                    effects.push(print);
                }
                None => {
                    (state.returns, state.has_run_command) = (0, false);
                    state.refusals.clear();
                    effects.push(Effect::End);
                }
            }
        }
        Event::Printed { via, parts } => {
            // What comes at a start or an end is read before the model's next call.
            let is_fresh = matches!(via, Via::Read | Via::Refusal);
            for Part { text, from, to, is_shortened } in parts {
                let (earlier, is_continued) = (state.given.get(&text), from > 0);
                // If its first pieces go with the start, it must be sent again whole.
                let via = if earlier.is_some_and(|given| given.via == Via::Start) { Via::Start } else { via };
                let is_shortened = is_shortened || earlier.is_some_and(|given| given.is_shortened);
                state.record(limits, text, Given { pieces: to, via, is_fresh, is_shortened, is_continued });
            }
            // Those changes have had their return.
            state.has_run_command &= via != Via::Return;
        }
    }
    (state, effects)
}
