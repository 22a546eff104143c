//! Commands and skills, and the variables that templates see.

pub(crate) mod commands;
pub(crate) mod openspec;
pub(crate) mod options;
pub(crate) mod skills;
pub(crate) mod variables;
pub(crate) mod workflow;
