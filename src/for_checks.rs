//! What the fuzzer, and the tests that run the server in their own process, need of the inside.

pub use crate::cli::assemble::service;
pub use crate::cli::options::Cli;
pub use crate::content::source::document::{Document, Origin};
pub use crate::content::source::library::BUILTIN;
pub use crate::hosts::files_in_hook_input;
pub use crate::mcp::Service;
pub use crate::mcp::http::{Options, Rates, serve as serve_http};
pub use crate::mcp::stdio::serve as serve_stdio;
pub use crate::os::create_private;
pub use crate::session::local::Machinery;
pub use crate::store::project::ProjectEntry;
pub use crate::text::front::split;
pub use crate::text::patch::patched_files;
pub use crate::text::shell::{MAX_FILES, ShellDialect, touched};
pub use crate::tools::catalogue::all as all_tools;

pub mod expression {
    pub use crate::content::source::expression::{parse, resolve};
}

pub mod guardrails {
    pub use crate::guardrails::command::CommandPattern;
    pub use crate::guardrails::format::{GuardrailFile, Placement};
    pub use crate::guardrails::judge::{FileChange, Judge};
    pub use crate::repo::file_text::FileText;
    pub use crate::text::shell::programs::invocations;
}

pub mod journal {
    pub use crate::session::journal::{JournalEntry, chain, line, split};
    pub use crate::session::replay::Replayer;
}

pub mod rules {
    pub use crate::rules::front::read as read_front;
    pub use crate::rules::globs::of as globs_of;
    pub use crate::rules::matcher::Matcher;
}

pub mod template {
    pub use crate::content::template::{Host, Inputs, MAX_OUTPUT_BYTES, Template, render};
}

pub mod uri {
    pub use crate::content::uri::{Resource, encode, parse};
}

pub mod yaml {
    pub use crate::text::yaml::{edit, parse, to_block};
}
