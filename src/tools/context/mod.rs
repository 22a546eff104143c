//! What a call works with: its caller, arguments, tenant and project.

pub(crate) mod arguments;
pub(crate) mod caller;
pub(crate) mod enabled;
pub(crate) mod fit;
mod refusal;
pub(crate) mod server;
pub(crate) mod turn;
pub(crate) mod view;
