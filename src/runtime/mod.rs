//! The interpreter: feeds events to the core and runs its effects. It decides nothing.

pub(crate) mod briefing;
pub(crate) mod evidence;
pub mod journal;
mod local;
mod probe_file;
pub(crate) mod receipts;
pub mod replay;
pub mod replicated;
mod request;
pub(crate) mod rows;
mod session;
pub mod shell;
pub(crate) mod signing;
mod visit;

/// What `shell` locks with. The loom tests put their own in its place.
mod sync {
    pub use std::sync::Mutex;

    pub use crate::os::lock;
}

pub use local::{Alarm, Local, Machinery, SystemMachinery};
#[cfg(test)]
pub(crate) use probe_file::ProbeFile;
pub use request::{Instruction, Interactions, Ledger, NoSeat, Request, RequestError, Target, Visitor};
pub use session::Session;
