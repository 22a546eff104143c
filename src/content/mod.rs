//! Finding, parsing and rendering documents. It knows nothing of the wire, and of a Session only
//! what its `Reader` tells.

pub(crate) mod actions;
pub(crate) mod error;
pub(crate) mod source;
pub mod template;
pub mod uri;
pub(crate) mod view;

pub use crate::text::problem::{Problem, ProblemKind};
pub use crate::text::wording::{count, suggest};
pub use actions::{agent, commands, openspec, options, skills, workflow};
pub use error::ContentError;
pub use source::{cache, document, expression, instruction, library, matching, profiles, search};
pub use view::{format, forms, render, scene, select};

/// Rule files, as documents' callers see them.
pub mod rules {
    pub use crate::rules::{Repository, Rule, Scope, Text, Trigger, formats, front, globs};
}
