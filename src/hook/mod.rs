//! What `mcp-guide hook` does: finds the rules for a host's event, asks the machines, and words the
//! answer. It makes no Session, runs nothing that a repository names, and writes only in the config folder.

pub(crate) mod account;
pub(crate) mod changes;
pub(crate) mod context;
pub(crate) mod deliver;
pub(crate) mod guard;
pub(crate) mod guarding;
pub(crate) mod history;
pub(crate) mod input;
pub(crate) mod locked;
pub(crate) mod message;
pub(crate) mod output;
pub(crate) mod receipts;
pub(crate) mod rehearsal;
pub(crate) mod run;
pub(crate) mod sources;
pub(crate) mod start_size;
pub(crate) mod texts;
