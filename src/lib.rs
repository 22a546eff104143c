//! An MCP server that gives coding agents the right guidelines for the project they are in.
//!
//! Imports point one way:
//! `cli → mcp → guide → hosts, runtime, content → rules, store → text → os → machine, root`.
//! Without the `server` feature only the last two remain, built as `no_std`: the compiler then
//! shows that the rules have no clock, disk or thread.
//!
//! A name in square brackets, in a comment, cites a line of `spec/requirements.md`.

#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "server"), no_std)]
#![allow(rustdoc::broken_intra_doc_links, reason = "citations look like links")]

extern crate alloc;

pub mod machine;
pub mod root;

#[cfg(feature = "server")]
pub mod cli;
#[cfg(feature = "server")]
pub mod content;
#[cfg(feature = "server")]
pub mod guide;
#[cfg(feature = "server")]
mod hosts;
#[cfg(feature = "server")]
pub mod mcp;
#[cfg(feature = "server")]
pub mod os;
#[cfg(feature = "server")]
mod rules;
#[cfg(feature = "server")]
pub mod runtime;
#[cfg(feature = "server")]
pub mod store;
#[cfg(feature = "server")]
mod text;

// The simulation shares a file with the server's tests, which name this crate.
#[cfg(all(test, feature = "server"))]
extern crate self as mcp_guide;
#[cfg(all(test, feature = "server"))]
#[path = "../tests/simulation/mod.rs"]
mod simulation;

/// The parsers of a hook's input, for the fuzzer.
#[cfg(feature = "server")]
pub mod hook_input {
    pub use crate::hosts::files_in_hook_input;
    pub use crate::text::patch::patched_files;
    pub use crate::text::shell::{MAX_FILES, Touched, touched};
}
