//! What a call works with: its caller, arguments, tenant and project.

pub mod arguments;
pub mod caller;
pub mod decided;
pub mod enabled;
pub mod fit;
pub mod new_project;
pub mod server;
pub mod shared;
pub mod shelf;
pub mod tenant;
pub mod turn;
pub mod view;
