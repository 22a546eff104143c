//! The interpreter: feeds events to the core and runs its effects. It decides nothing.

pub(crate) mod briefing;
pub mod journal;
mod local;
mod probe_file;
pub(crate) mod receipts;
pub mod replay;
pub mod replicated;
mod request;
mod session;
pub mod shell;

/// What `shell` locks with. The loom tests put their own in its place.
mod sync {
    pub use std::sync::Mutex;

    pub use crate::os::lock;
}

pub use local::{Local, Machinery, SystemMachinery};
pub use request::{Instruction, Interactions, Ledger, Request, RequestError, Target, Visitor};
pub use session::Session;
