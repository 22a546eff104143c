//! The text side of the tasks: their instructions, and what their replies hold. When they speak is
//! decided in `machine::tasks`.

pub mod instructions;
pub mod openspec;
pub mod receive;
pub mod sent;
mod workflow;
