//! `mcp-guide check`: diagnostics for the configuration, the docroot, the project file and the rule files. [SHARE-6]

pub(crate) mod base;
pub(crate) mod config;
pub(crate) mod damage;
pub(crate) mod docroot;
pub(crate) mod finding;
pub(crate) mod formats;
pub(crate) mod gate;
pub(crate) mod guardrails;
pub(crate) mod keys;
pub(crate) mod references;
pub(crate) mod report;
pub(crate) mod rules;
pub(crate) mod scripts;
pub(crate) mod team;
pub(crate) mod verify;
