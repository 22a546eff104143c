//! Which `with` and `run` guardrails a session's changes have made due: `spec/duties.md`. [GUARD-8]

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::offer::Digest;

/// More commands than this never run at once. One that the person denied never returns.
const MAX_CALLS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Duties {
    pub due: BTreeSet<Digest>,
    /// For each command that runs, the guardrails that it will meet if it succeeds.
    pub running: BTreeMap<Digest, BTreeSet<Digest>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// A command begins that matches these `run` guardrails.
    Began { call: Digest, guardrails: Vec<Digest> },
    /// This call changed files of these guardrails.
    Changed { call: Digest, guardrails: Vec<Digest> },
    /// `has_succeeded` unless it was seen to fail, or goes on in the background.
    Returned { call: Digest, has_succeeded: bool },
    /// The session's run has ended, and the person has been told of what was left.
    Ended,
}

/// It has no effects: `due` is read when the model stops.
#[must_use]
pub fn transition(mut state: Duties, event: Event) -> Duties {
    match event {
        Event::Began { guardrails, .. } if guardrails.is_empty() => {}
        Event::Began { call, guardrails } => {
            if state.running.len() >= MAX_CALLS {
                state.running.pop_first();
            }
            state.running.insert(call, guardrails.into_iter().collect());
        }
        Event::Changed { call, guardrails } => {
            for (_, meets) in state.running.iter_mut().filter(|(other, _)| **other != call) {
                meets.retain(|guardrail| !guardrails.contains(guardrail));
            }
            state.due.extend(guardrails);
        }
        Event::Returned { call, has_succeeded } => {
            let meets = state.running.remove(&call).filter(|_| has_succeeded).unwrap_or_default();
            state.due.retain(|guardrail| !meets.contains(guardrail));
        }
        Event::Ended => state = Duties::default(),
    }
    state
}
