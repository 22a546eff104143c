//! Reading documents, rules and exports.

pub(crate) mod completion;
pub(crate) mod exports;
pub(crate) mod have;
pub(crate) mod paging;
pub(crate) mod read;
pub(crate) mod rules;
pub(crate) mod skills;
