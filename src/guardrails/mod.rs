//! Guardrails: their format, and the judge that the hook, `verify` and the examples share. Nothing
//! here reads a file or a clock.

pub(crate) mod command;
pub(crate) mod examples;
pub(crate) mod format;
pub(crate) mod guardrail;
pub(crate) mod judge;
pub(crate) mod language;
pub(crate) mod literals;
pub(crate) mod matches;
pub(crate) mod own_hooks;
pub(crate) mod starters;
pub(crate) mod syntax;
pub(crate) mod text;
pub(crate) mod words;
