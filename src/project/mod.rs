//! A repository's guidance as a value, `Project`, that needs no Session. The hook, the gate, `explain`
//! and the MCP tools all ask it which rules a change has.

pub(crate) mod decided;
pub(crate) mod documents;
pub(crate) mod error_type;
pub(crate) mod explain;
pub(crate) mod failure;
pub(crate) mod guardrails;
pub(crate) mod hidden;
pub(crate) mod installation;
pub(crate) mod layered;
pub(crate) mod made_from;
pub(crate) mod new_entry;
pub(crate) mod open;
mod pack_index;
pub(crate) mod packs;
pub(crate) mod paths;
pub(crate) mod repository;
pub(crate) mod rules;
pub(crate) mod saved;
pub(crate) mod schema;
pub(crate) mod search;
pub(crate) mod shelf;
pub(crate) mod team;
pub(crate) mod tenant;
pub(crate) mod weight;
