//! Reading documents, rules and exports.

pub mod completion;
pub mod explain;
pub mod exports;
pub mod have;
mod hidden;
pub mod paging;
pub mod read;
pub mod rules;
pub mod scoped;
pub mod shelf;
pub mod skills;
pub mod weight;
