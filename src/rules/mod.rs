//! The rule files that teams keep in their repositories for other tools. They are only ever read,
//! and their text is never a template. [RULE-1]

pub mod checkout;
mod finder;
pub mod formats;
pub mod front;
pub mod globs;
mod ignores;
mod imports;
mod matcher;
mod reader;
mod repository;
mod rule;
mod scope;
pub mod select;
mod tree;
mod walk;

pub(crate) use finder::Misnamed;
pub use repository::Repository;
pub(crate) use repository::Target;
pub use rule::{Rule, Text, Trigger};
pub(crate) use scope::Details;
pub use scope::Scope;
