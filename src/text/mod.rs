//! Leaves that every layer may use: front matter, YAML, paths and Markdown.

pub(crate) mod front;
pub(crate) mod hidden;
pub(crate) mod list;
pub(crate) mod markdown;
pub(crate) mod patch;
pub(crate) mod paths;
pub(crate) mod printout;
pub(crate) mod problem;
pub(crate) mod scalar;
pub(crate) mod shell;
pub(crate) mod wording;
pub(crate) mod yaml;
