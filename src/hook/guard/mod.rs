//! Guardrails in the hook. A session and its subagents share one locked file, which exists only once
//! a guardrail has been seen.

pub(crate) mod built_in;
pub(crate) mod calls;
pub(crate) mod files;
pub(crate) mod session;
pub(crate) mod words;
