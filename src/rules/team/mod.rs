//! `.mcp-guide/`: the guidance that a team commits. Like all of a repository, it is a stranger's.

mod drift;
pub mod file;
mod folder;
pub mod lock;

pub(crate) use folder::{CONFIG, DOCS, FOLDER, LOCK, PACKS, Team, may_be_at, set_aside};
