//! What `mcp-guide hook` does: finds the rules for a host's event, asks the briefing machine, and
//! words its answer. It makes no Session, runs no program, and writes only in the config folder.

mod hook;
mod message;
mod plan;
mod sources;
mod texts;

pub(crate) use hook::{Hook, contexts_folder};
pub(crate) use plan::Draft;
