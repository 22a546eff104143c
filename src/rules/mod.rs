//! The rule files that teams keep in their repositories for other tools. They are only ever read,
//! and their text is never a template. [RULE-1]

pub(crate) mod admit;
pub(crate) mod conditions;
pub(crate) mod finder;
pub(crate) mod formats;
pub(crate) mod front;
pub(crate) mod globs;
pub(crate) mod imports;
pub(crate) mod matcher;
mod pieces;
pub(crate) mod reader;
pub(crate) mod rule;
pub(crate) mod scope;
pub(crate) mod select;
