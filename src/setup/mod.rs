//! `mcp-guide install`, `uninstall` and `doctor`: this server and its hooks in a host's own files. [HOST-7]

pub(crate) mod change;
pub(crate) mod command;
pub(crate) mod doctor;
pub(crate) mod eject;
pub(crate) mod hook_line;
pub(crate) mod hooks;
pub(crate) mod init;
pub(crate) mod install;
pub(crate) mod json;
mod one_line;
pub(crate) mod server;
pub(crate) mod skill;
pub(crate) mod switches;
pub(crate) mod uninstall;
