//! Reading documents, rules and exports.

pub mod completion;
pub mod exports;
pub mod paging;
pub mod read;
pub mod rules;
pub mod shelf;
