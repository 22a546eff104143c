//! Where documents come from: the layers of the docroot, patterns, profiles and the search index.

pub mod cache;
pub mod corpus;
pub mod document;
pub mod expression;
pub mod fronts;
pub(crate) mod guests;
pub mod instruction;
pub mod library;
pub mod matching;
pub mod profiles;
pub mod search;
mod terms;
