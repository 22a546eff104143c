//! The interpreter: feeds events to the core and runs its effects. It decides nothing.

pub(crate) mod bound;
pub(crate) mod evidence;
pub(crate) mod journal;
pub(crate) mod local;
pub(crate) mod probe_file;
pub(crate) mod replay;
pub(crate) mod replicated;
pub(crate) mod request;
pub(crate) mod rows;
pub(crate) mod shell;
pub(crate) mod signing;
pub(crate) mod visit;

/// The locks that `shell` uses. The loom tests substitute their own.
mod sync {
    pub(super) use std::sync::Mutex;

    pub(super) use crate::os::lock;
}
