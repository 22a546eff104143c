//! The Mustache dialect of `docs/authoring.md`.
//!
//! Values and lambda output are never parsed again, so a client's text stays text. [DOC-5]

mod lambdas;
mod parse;
mod render;
mod value;

pub use lambdas::time_ago;
pub use parse::{MAX_NESTING, Node, Template, TemplateError};
pub use render::{Host, Inputs, MAX_OUTPUT_BYTES, MAX_STEPS, Output, render};
pub use value::print;
