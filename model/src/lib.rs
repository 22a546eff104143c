//! Checks of the shipped `transition` functions against `spec/`. Nothing here is a rule about
//! Sessions: this crate supplies an environment, and watches.

#![forbid(unsafe_code)]

pub mod closure;
mod files;
pub mod guardrails;
pub mod hooks;
pub mod machines;
pub mod offers;
pub mod paths;
pub mod system;
pub mod table;
pub mod trace;

pub use files::{file, read};

/// Every generated text of `spec/`: its file, and what that should hold.
pub fn generated() -> Result<Vec<(String, String)>, String> {
    let mut files: Vec<(String, String)> =
        table::NAMES.iter().map(|name| (format!("spec/{name}.md"), table::Table::load(name).with_diagram())).collect();
    files.push(("spec/traceability.md".into(), trace::Citations::gather().table()?));
    Ok(files)
}
