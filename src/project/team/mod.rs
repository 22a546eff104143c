//! `.mcp-guide/`: the guidance that a team commits. Like all of a repository, it is a stranger's.

pub(crate) mod drift;
pub(crate) mod file;
pub(crate) mod folder;
pub(crate) mod lock;
