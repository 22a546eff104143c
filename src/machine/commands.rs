//! When one context's commands were running: `spec/commands.md`. What changed on disk at such a time
//! is the agent's doing, and what changed at any other time is not. [HOOK-5]

use alloc::{vec, vec::Vec};

use serde::{Deserialize, Serialize};

use super::offer::Digest;

/// Since 1970. Files are written far less than a millisecond apart.
pub type Micros = u64;

/// Past this many, the two oldest spans are joined, with the time between them.
pub const MAX_SPANS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub call: Digest,
    pub start: Micros,
    /// `None` while it runs, or may be running.
    pub end: Option<Micros>,
    /// Its tool has returned, and has left a program running.
    pub goes_on: bool,
}

/// The spans whose changes have not all been looked for, the oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Commands {
    pub spans: Vec<Span>,
    /// The last look took too long to make after each command.
    pub is_slow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Began {
        call: Digest,
        now: Micros,
    },
    /// A tool has returned. With `goes_on`, it has left a program running.
    Returned {
        call: Digest,
        now: Micros,
        goes_on: bool,
    },
    Looked {
        was_slow: bool,
    },
    /// Every call of a turn has returned, or was denied.
    TurnEnded {
        now: Micros,
    },
    /// The model has stopped.
    Stop {
        now: Micros,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Find what changed in the spans, and then give `Looked`.
    Look,
}

impl Commands {
    /// When the command began that was running at this time; the earliest, if several were.
    pub fn running_at(&self, time: Micros) -> Option<Micros> {
        let covers = |span: &&Span| span.start < time && span.end.is_none_or(|end| time <= end);
        self.spans.iter().find(covers).map(|span| span.start)
    }
}

#[must_use = "the interpreter must run every effect"]
pub fn transition(mut state: Commands, event: Event) -> (Commands, Vec<Effect>) {
    let mut looks = false;
    match event {
        Event::Began { call, now } => {
            if state.spans.len() >= MAX_SPANS {
                let (first, second) = (state.spans.remove(0), &mut state.spans[0]);
                (second.start, second.end) = (first.start, first.end.zip(second.end).map(|(a, b)| a.max(b)));
                second.goes_on |= first.goes_on;
            }
            state.spans.push(Span { call, start: now, end: None, goes_on: false });
        }
        Event::Returned { call, now, goes_on } => {
            // The latest, so that an earlier run of the same command that goes on stays open.
            if let Some(span) = state.spans.iter_mut().rfind(|span| span.call == call && span.end.is_none()) {
                (span.end, span.goes_on) = ((!goes_on).then_some(now), goes_on);
                looks = !state.is_slow;
            }
        }
        Event::Looked { was_slow } => {
            state.spans.retain(|span| span.end.is_none());
            state.is_slow = was_slow;
        }
        Event::TurnEnded { now } => {
            for span in state.spans.iter_mut().filter(|span| !span.goes_on) {
                span.end = span.end.or(Some(now));
            }
        }
        // A command that never returned was denied, or is in the background. From here on the person works.
        Event::Stop { now } => {
            for span in &mut state.spans {
                span.end = span.end.or(Some(now));
            }
            looks = !state.spans.is_empty();
        }
    }
    (state, if looks { vec![Effect::Look] } else { Vec::new() })
}
