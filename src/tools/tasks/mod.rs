//! The text side of the tasks: their instructions, and what their replies hold. When they speak is
//! decided in `machine::tasks`.

pub(crate) mod instructions;
pub(crate) mod openspec;
pub(crate) mod receive;
pub(crate) mod sent;
pub(crate) mod workflow;
