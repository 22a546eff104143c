//! The rule files that teams keep in their repositories for other tools. They are only ever read,
//! and their text is never a template. [RULE-1]

pub mod formats;
pub mod front;
pub mod globs;
mod ignores;
mod repository;
mod rule;
pub mod select;

pub use rule::{Rule, Text, Trigger};

pub use repository::{Repository, Scope};
