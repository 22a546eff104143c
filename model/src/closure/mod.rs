//! The shipped `transition` under any input that keeps the interpreter's duties, to a fixed point.
//!
//! Times are made relative and handles renamed after each step, so the states are finite, and the search
//! covers runs of any length with any number of faults. What is bounded is how much is alive at once.

mod inputs;
mod renaming;
mod size;

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use mcp_guide::machine::invariants::Observed;
use mcp_guide::machine::{Answer, Effect, Event, Process, story};

use crate::system::Core;
use inputs::inputs;
use renaming::{Disguise, NOW, canonical};
pub use size::{DEEP, DEFAULT, Size};

/// The number of states, or the shortest story that breaks a property or the renaming.
pub fn check(size: Size, core: Core) -> Result<usize, String> {
    let first = Rc::new(Process::new(size.rules()));
    // Each state, and how it was first reached.
    let mut seen = HashMap::from([(first.clone(), None::<(Rc<Process>, Option<Event>)>)]);
    let mut queue = VecDeque::from([first]);
    while let Some(before) = queue.pop_front() {
        let disguise = Disguise::nth(seen.len());
        let disguised = disguise.process(&before);
        let mut next = vec![(canonical((*before).clone(), NOW + 1), None)];
        let mut broken = (canonical(disguised.clone(), disguise.now() + 1) != next[0].0)
            .then(|| ("the renaming: time passes differently".into(), None));
        for (caller, input) in inputs(&before, size, core) {
            let event = Event { now: NOW, input };
            let (after, effects) = (core.transition)((*before).clone(), event.clone());
            let step = Observed { before: &before, event: &event, after: &after, effects: &effects };
            let breach = step
                .violation()
                .map(|it| format!("{}: {}", it.id, it.claim))
                .or_else(|| touches_a_stranger(size, caller, &step));
            let after = canonical(after, NOW);
            // Renaming and then stepping must equal stepping and then renaming.
            let (other, other_effects) = (core.transition)(disguised.clone(), disguise.event(&before, &event));
            let is_sound = other_effects.into_iter().eq(effects.iter().map(|it| disguise.effect(*it)))
                && canonical(other, disguise.now()) == after;
            if let Some(reason) = breach
                .or((!is_sound).then(|| "the renaming: a rule goes by a handle's value, or by the time of day".into()))
            {
                broken = Some((reason, Some(event)));
                break;
            }
            next.extend((after != *before).then_some((after, Some(event))));
        }
        if let Some((reason, last)) = broken {
            let way = std::iter::successors(Some((before, last)), |(state, _)| seen[state].clone());
            let tell = |(state, event): (Rc<Process>, Option<Event>)| {
                event.map_or("a tick passes".into(), |event| {
                    story::tell(&event, &(core.transition)((*state).clone(), event.clone()).1)
                })
            };
            return Err(format!(
                "{reason}\n{}",
                Vec::from_iter(Vec::from_iter(way).into_iter().rev().map(tell)).join("\n")
            ));
        }
        for (state, event) in next {
            if !seen.contains_key(&state) {
                let state = Rc::new(state);
                seen.insert(state.clone(), Some((before.clone(), event)));
                queue.push_back(state);
            }
        }
    }
    Ok(seen.len())
}

/// T1, for a step that `caller` takes.
fn touches_a_stranger(size: Size, caller: Option<u64>, step: &Observed<'_>) -> Option<String> {
    let mut strangers = step
        .before
        .interactions
        .values()
        .filter(|it| caller.is_some_and(|caller| size.owner(it.id.0) != size.owner(caller)));
    let is_named = |id| {
        step.effects.iter().any(
            |it| matches!(it, Effect::Answer(Answer::Admitted(key) | Answer::Published(key)) if key.interaction == id),
        )
    };
    let is_touched = strangers.any(|it| is_named(it.id) || step.after.interactions.get(&it.id) != Some(it));
    is_touched.then(|| "T1: a request changes or names another caller's interaction".into())
}
