//! Leaves that every layer may use: front matter, YAML, paths and Markdown.

pub mod front;
pub mod hidden;
pub mod list;
pub mod markdown;
pub mod patch;
pub mod paths;
pub mod problem;
pub mod scalar;
pub mod shell;
pub mod wording;
pub mod yaml;
