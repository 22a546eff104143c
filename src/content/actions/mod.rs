//! Commands and skills, and the variables that templates see.

pub mod agent;
pub mod commands;
pub mod openspec;
pub mod options;
pub mod skills;
mod variables;
pub mod workflow;
