//! Whether the agent sees the same files as the server: `spec/probe.md`.

use alloc::{vec, vec::Vec};

use serde::Serialize;

use super::{Millis, SessionKey, Transport};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Probe {
    Unstarted,
    Creating {
        owner: SessionKey,
    },
    Queued {
        owner: SessionKey,
    },
    Awaiting {
        owner: SessionKey,
        deadline: Millis,
    },
    Shared,
    /// The probe ended without getting the exact secret in time.
    NotShared,
    /// The agent answered, and does not see the file.
    Denied,
}

impl Probe {
    pub fn owner(self) -> Option<SessionKey> {
        match self {
            Self::Creating { owner } | Self::Queued { owner } | Self::Awaiting { owner, .. } => Some(owner),
            Self::Unstarted | Self::Shared | Self::NotShared | Self::Denied => None,
        }
    }
}

/// What the agent sent as the file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Secret,
    /// The secret with something around it, such as a newline or a line number.
    Padded,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Bound {
        session: SessionKey,
        transport: Transport,
    },
    Created {
        ok: bool,
    },
    Dispatched {
        now: Millis,
        timeout: Millis,
    },
    Replied {
        session: SessionKey,
        content: Content,
        now: Millis,
    },
    Woke {
        now: Millis,
    },
    /// The Session began to expire, or the probe's template gave no text.
    Abandoned {
        session: SessionKey,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    CreateFile(SessionKey),
    Enqueue(SessionKey),
    StartTimer(Millis),
    StopTimer,
    Withdraw(SessionKey),
    RemoveFile,
}

#[must_use = "the caller must run every effect"]
pub fn transition(probe: Probe, event: Event) -> (Probe, Vec<Effect>) {
    use {Effect::*, Event::*, Probe::*};
    match (probe, event) {
        // [PROBE-1] [PROBE-2]
        (Unstarted, Bound { session, transport: Transport::Stdio }) => {
            (Creating { owner: session }, vec![CreateFile(session)])
        }
        (Creating { owner }, Created { ok: true }) => (Queued { owner }, vec![Enqueue(owner)]),
        (Creating { .. }, Created { ok: false }) => (NotShared, vec![]),
        (Creating { owner }, Abandoned { session }) if session == owner => (NotShared, vec![]),
        // The owning Session ended while the file was being created. [PROBE-6]
        (NotShared, Created { ok: true }) => (NotShared, vec![RemoveFile]),
        // Time in the queue does not count. [PROBE-3]
        (Queued { owner }, Dispatched { now, timeout }) => {
            let deadline = now.saturating_add(timeout);
            (Awaiting { owner, deadline }, vec![StartTimer(deadline)])
        }
        // A notification can be answered before its send is reported, so this reply counts.
        (Queued { owner }, Replied { session, content, .. }) if session == owner => {
            (verdict(content, true), vec![Withdraw(owner), RemoveFile])
        }
        (Queued { owner }, Abandoned { session }) if session == owner => (NotShared, vec![Withdraw(owner), RemoveFile]),
        // Timers run late, so a reply is judged by the deadline, not by which came first. [PROBE-4]
        (Awaiting { owner, deadline }, Replied { session, content, now }) if session == owner => {
            (verdict(content, now < deadline), vec![StopTimer, Withdraw(owner), RemoveFile])
        }
        // [PROBE-5]
        (Awaiting { owner, deadline }, Woke { now }) if now >= deadline => {
            (NotShared, vec![StopTimer, Withdraw(owner), RemoveFile])
        }
        (Awaiting { owner, .. }, Abandoned { session }) if session == owner => {
            (NotShared, vec![StopTimer, Withdraw(owner), RemoveFile])
        }
        (_, Bound { .. } | Created { .. } | Dispatched { .. } | Replied { .. } | Woke { .. } | Abandoned { .. }) => {
            (probe, vec![])
        }
    }
}

/// An agent that has the secret in any form sees the root, so its rule files stay on. [RULE-2]
fn verdict(content: Content, in_time: bool) -> Probe {
    match (content, in_time) {
        (Content::Secret, true) => Probe::Shared,
        (Content::Secret, false) | (Content::Padded, _) => Probe::NotShared,
        (Content::Other, _) => Probe::Denied,
    }
}
