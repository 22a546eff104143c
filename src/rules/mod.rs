//! The rule files that teams keep in their repositories for other tools. They are only ever read,
//! and their text is never a template. [RULE-1]

pub mod checkout;
pub mod conditions;
pub mod excludes;
mod finder;
pub mod formats;
pub mod front;
pub mod git_dir;
pub mod globs;
mod ignores;
pub mod imports;
mod matcher;
pub mod packs;
mod reader;
mod repository;
mod rule;
mod scope;
pub mod select;
pub mod team;
pub mod tree;
pub mod walk;

pub(crate) use finder::Misnamed;
pub(crate) use reader::{MAX_RULE_BYTES, line_of};
pub use repository::Repository;
pub(crate) use repository::Target;
pub use rule::{Rule, Text, Trigger};
pub use scope::Scope;
pub(crate) use scope::Unserved;
