//! An MCP server, with hooks, that gives coding agents the right guidelines for the project they are in.
//!
//! `docs/internals/architecture.md` has the layers. Without the `server` feature only `machine` and `root`
//! remain, built as `no_std`: the compiler then shows that the rules have no clock, disk or thread.
//! No item here is a promise to other programs; what is public serves the binary and its checks.
//!
//! A name in square brackets, in a comment, cites a line of `spec/requirements.md`.

#![forbid(unsafe_code)]
#![warn(unreachable_pub)]
#![cfg_attr(not(feature = "server"), no_std)]
#![allow(rustdoc::broken_intra_doc_links, reason = "citations look like links")]

extern crate alloc;

pub mod machine;
pub mod root;

#[cfg(feature = "server")]
mod cli;
#[cfg(feature = "server")]
mod content;
#[cfg(feature = "server")]
mod guardrails;
#[cfg(feature = "server")]
mod hook;
#[cfg(feature = "server")]
mod hosts;
#[cfg(feature = "server")]
mod lint;
#[cfg(feature = "server")]
mod mcp;
#[cfg(feature = "server")]
mod os;
#[cfg(feature = "server")]
mod pack;
#[cfg(feature = "server")]
mod project;
#[cfg(feature = "server")]
mod repo;
#[cfg(feature = "server")]
mod rules;
#[cfg(feature = "server")]
mod session;
#[cfg(feature = "server")]
mod setup;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
mod text;
#[cfg(feature = "server")]
mod tools;

#[cfg(feature = "server")]
pub use cli::main;

// The simulation shares a file with the server's tests, which name this crate.
#[cfg(all(test, feature = "server"))]
extern crate self as mcp_guide;
#[cfg(all(test, feature = "server"))]
#[path = "../tests/simulation/mod.rs"]
#[allow(unreachable_pub, reason = "test code")]
mod simulation;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod for_checks;
