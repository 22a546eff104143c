//! Which guardrails apply to a session: `spec/fixing.md`. Those of the person's last prompt stay as they
//! were until the next, so an agent gains nothing by changing one. [GUARD-7]

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::offer::Digest;

/// A guardrail that is on disk, sound and not disabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edition {
    pub name: Digest,
    pub text: Digest,
    /// It was written after the last prompt.
    pub is_draft: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fixed {
    /// By name.
    pub texts: BTreeMap<Digest, Digest>,
    /// The names of those whose change the person has been told of.
    pub told: BTreeSet<Digest>,
    /// Some hosts report a send-back as a prompt.
    pub is_sent_back: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// A prompt event, which the host does not mark as a notice or a subagent's task.
    Prompt,
    SentBack,
    /// The model calls a tool or stops, so a send-back has reached it.
    Acted,
    Found(Vec<Edition>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// The prompt was the person's. What is on disk now is no draft.
    Renew,
    /// Tell the person that the guardrail with this text was changed, disabled or deleted.
    Report(Digest),
    /// These texts are the guardrails for this event.
    Apply(Vec<Digest>),
}

#[must_use = "the interpreter must run every effect"]
pub fn transition(mut state: Fixed, event: Event) -> (Fixed, Vec<Effect>) {
    let mut effects = Vec::new();
    match event {
        Event::Prompt if state.is_sent_back => state.is_sent_back = false,
        Event::Prompt => {
            state = Fixed::default();
            effects.push(Effect::Renew);
        }
        Event::SentBack => state.is_sent_back = true,
        Event::Acted => state.is_sent_back = false,
        Event::Found(editions) => {
            for edition in editions.iter().filter(|edition| !edition.is_draft) {
                state.texts.entry(edition.name).or_insert(edition.text);
            }
            let mut applying = BTreeMap::from_iter(editions.iter().map(|edition| (edition.name, edition.text)));
            for (name, text) in &state.texts {
                if applying.insert(*name, *text) != Some(*text) && state.told.insert(*name) {
                    effects.push(Effect::Report(*text));
                }
            }
            effects.push(Effect::Apply(applying.into_values().collect()));
        }
    }
    (state, effects)
}
