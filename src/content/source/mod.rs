//! Where documents come from: the layers of the docroot, patterns, profiles and the search index.

pub(crate) mod cache;
pub(crate) mod corpus;
pub(crate) mod document;
pub(crate) mod expression;
pub(crate) mod fronts;
pub(crate) mod guests;
pub(crate) mod instruction;
pub(crate) mod library;
pub(crate) mod matching;
pub(crate) mod profiles;
pub(crate) mod search;
pub(crate) mod terms;
