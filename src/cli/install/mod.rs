//! `mcp-guide install`, `uninstall` and `doctor`: this server and its hooks in a host's own files. [HOST-7]

pub mod add;
pub mod change;
pub mod command;
pub mod doctor;
mod hooks;
mod json;
pub mod remove;
mod server;
