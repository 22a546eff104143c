//! The Mustache dialect of `docs/reference/documents.md`.
//!
//! Values and lambda output are never parsed again, so a client's text stays text. [DOC-5]

pub(crate) mod lambdas;
pub(crate) mod parse;
pub mod render;
pub(crate) mod value;

pub(crate) use lambdas::time_ago;
pub use parse::Template;
pub(crate) use parse::{Node, TemplateError};
pub use render::{Host, Inputs, MAX_OUTPUT_BYTES, render};
pub(crate) use value::print;
