//! The life of one Session: `spec/lifecycle.md`.

use alloc::{vec, vec::Vec};

use serde::{Deserialize, Serialize};

use super::RequestId;

/// `Draining`, `Disposing` and `Stalled` are the three ways of being expiring. [LIFE-1]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    Unbound,
    Bound,
    Draining,
    Disposing,
    Stalled,
    Disposed,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lifecycle {
    pub phase: Phase,
    /// The requests at work on this Session, sorted.
    pub leases: Vec<RequestId>,
}

impl Lifecycle {
    /// A Session is born inside the request that will try to bind it.
    pub fn new(request: RequestId) -> Self {
        Self { phase: Phase::Unbound, leases: vec![request] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Bind,
    Admit(RequestId),
    Release(RequestId),
    Retire,
    Retry,
    DisposalEnded { ok: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Admitted,
    Dispose,
}

#[must_use = "the caller must run every effect"]
pub fn transition(mut life: Lifecycle, event: Event) -> (Lifecycle, Vec<Effect>) {
    use {Event::*, Phase::*};
    let mut effects = Vec::new();
    match (life.phase, event) {
        (Unbound, Bind) => life.phase = Bound,
        (Bound, Admit(request)) => {
            if let Err(position) = life.leases.binary_search(&request) {
                life.leases.insert(position, request);
            }
            effects.push(Effect::Admitted);
        }
        (_, Release(request)) => life.leases.retain(|held| *held != request),
        (Bound, Retire) => life.phase = Draining,
        // Only a stalled disposal starts again, so two attempts never overlap. [LIFE-5]
        (Stalled, Retry) => life.phase = Draining,
        (Disposing, DisposalEnded { ok }) => life.phase = if ok { Disposed } else { Stalled },
        // Spelled out, so that a new event does not compile until it has been considered.
        (_, Bind | Admit(_) | Retire | Retry | DisposalEnded { .. }) => {}
    }
    if life.leases.is_empty() {
        match life.phase {
            // An unbound Session holds nothing, so there is nothing to dispose of. [BIND-3]
            Unbound => life.phase = Disposed,
            // Admitted work always finishes first. [LIFE-2] [LIFE-3]
            Draining => {
                life.phase = Disposing;
                effects.push(Effect::Dispose);
            }
            Bound | Disposing | Stalled | Disposed => {}
        }
    }
    (life, effects)
}
