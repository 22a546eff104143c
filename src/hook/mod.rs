//! What `mcp-guide hook` does: finds the rules for a host's event, asks the briefing machine, and
//! words its answer. It makes no Session, runs no program, and writes only in the config folder.

pub(crate) mod context;
pub(crate) mod history;
pub(crate) mod message;
pub(crate) mod receipts;
pub(crate) mod run;
pub(crate) mod sources;
pub(crate) mod texts;
