//! What the interpreter and the core say to each other: handles, settings, events and effects.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::tasks::{Delays, Enabled, Reply, Task, Topic};
use crate::root::Form;

pub use super::time::Millis;

macro_rules! handle {
    ($(#[$doc:meta] $name:ident)*) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);
    )*};
}

handle! {
    /// Stands for a public `session_id`, which the core never sees.
    InteractionId
    /// Tells a Session from the others of its interaction.
    Generation
    /// One request in flight.
    RequestId
    /// One handshake-era connection.
    ConnectionId
}

impl ConnectionId {
    /// Under `--use-pwd`, modern requests without an id share this connection. Real connections start at 1.
    pub const PWD: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Era {
    Modern,
    Handshake,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Transport {
    Stdio,
    Http,
    /// A command typed by a person, with no agent to answer a probe.
    Terminal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Channel {
    Field,
    Notification,
    Meta,
}

/// What a Session is bound to. `root` and `name` are salted hashes: equal exactly when the text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Binding {
    pub generation: Generation,
    pub root: u64,
    pub name: u64,
}

/// One Session of one interaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionKey {
    pub interaction: InteractionId,
    pub generation: Generation,
}

/// The options, limits and timeouts of a process. They never change while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rules {
    pub transport: Transport,
    pub use_pwd: bool,
    pub inline_instructions: bool,
    pub idle_timeout: Millis,
    pub probe_timeout: Millis,
    /// A tracked instruction is due again at the first multiple of `retry_period` that lies at
    /// least `retry_after` past its dispatch.
    pub retry_after: Millis,
    pub retry_period: Millis,
    pub retries: u8,
    pub delays: Delays,
    pub max_interactions: usize,
    /// How many interactions one sweep may expire, so that no request pays for a whole burst.
    pub sweep_batch: usize,
}

impl Rules {
    pub const fn new(transport: Transport) -> Self {
        Self {
            transport,
            use_pwd: false,
            inline_instructions: false,
            idle_timeout: 3_600_000,
            probe_timeout: 60_000,
            retry_after: 30_000,
            retry_period: 60_000,
            retries: 3,
            delays: Delays { start: 1_000, first_reminder: 15_000, next_reminder: 600_000 },
            max_interactions: 250_000,
            sweep_batch: 64,
        }
    }
}

/// The `session_id` that a request passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Named {
    Nothing,
    /// The id names no interaction that this caller holds here.
    Unknown,
    Id(InteractionId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Event {
    pub now: Millis,
    pub input: Input,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    /// A request boundary: expire what is idle, and try failed disposals again.
    Sweep,
    Arrive {
        request: RequestId,
        era: Era,
        named: Named,
        connection: Option<ConnectionId>,
        needs_project: bool,
    },
    BeginBind {
        request: RequestId,
        era: Era,
        connection: Option<ConnectionId>,
        form: Form,
        fresh: InteractionId,
    },
    /// A step of a request that holds a lease.
    Request {
        request: RequestId,
        step: Step,
    },
    /// The agent sent the probe file's path with some content.
    ProbeReply {
        request: RequestId,
        matches: bool,
        /// The content is not exactly the secret, but contains it. Journals before version 3 lack this field.
        #[serde(default, skip_serializing_if = "core::ops::Not::not")]
        is_padded: bool,
    },
    Closed {
        connection: ConnectionId,
    },
    DisposalEnded {
        session: SessionKey,
        ok: bool,
    },
    ProbeCreated {
        ok: bool,
    },
    ProbeTimer,
    Shutdown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    /// A switch by name resolves no path, and gives `Form::Absolute`.
    BeginSwitch {
        form: Form,
    },
    /// The I/O of a bind or switch succeeded.
    Commit {
        binding: Binding,
    },
    Abort,
    /// The agent sent something that a task may be waiting for.
    Reply {
        reply: Reply,
        valid: bool,
    },
    /// The request's work is done, and it can carry an instruction.
    Collect {
        extension: bool,
        /// The client is known to hide `_meta` from its model. Journals before version 3 lack this field.
        #[serde(default, skip_serializing_if = "core::ops::Not::not")]
        is_agent_host: bool,
        enabled: Vec<Enabled>,
    },
    Sent,
    SendFailed,
    /// The reserved instruction's template gave no text.
    Blank,
    /// The request ended, in whatever way.
    Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Refusal {
    InvalidSession,
    AlreadyBound,
    SessionExpiring,
    /// The path needs the server's disk or environment, and sharing is not verified.
    NotShared,
    RelativeBind,
    TooManyInteractions,
    ShuttingDown,
}

/// What the request that raised an event must do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Answer {
    Admitted(SessionKey),
    /// Go on without a project.
    Unbound,
    /// Bind to the inherited `PWD` first, on [`ConnectionId::PWD`].
    BindPwd,
    /// The request holds the claim. It may resolve the path on this machine only if `shared` is set.
    Granted {
        shared: bool,
    },
    Published(SessionKey),
    Unchanged,
    /// The reply was awaited.
    Expected,
    Unasked,
    /// `earlier_sends` is above 0 for a retry.
    Deliver {
        topic: Topic,
        earlier_sends: u8,
        channel: Channel,
    },
    NothingQueued,
    Refused(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Effect {
    Answer(Answer),
    LogEstablished(SessionKey),
    /// Answer with [`Input::DisposalEnded`].
    Dispose(SessionKey),
    /// The interaction is gone, and its public id with it.
    Forget(InteractionId),
    DiscardTaskData(SessionKey, Task),
    /// Answer with [`Input::ProbeCreated`].
    CreateProbe(SessionKey),
    RemoveProbe,
    /// Raise [`Input::ProbeTimer`] at that time or later.
    StartProbeTimer(Millis),
    StopProbeTimer,
}
