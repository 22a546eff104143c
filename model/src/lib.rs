//! Checks of the shipped `transition` functions against `spec/`. Nothing here is a rule about
//! Sessions: this crate supplies an environment, and watches.

#![forbid(unsafe_code)]

pub mod machines;
pub mod paths;
pub mod system;
pub mod table;
pub mod trace;

use std::path::PathBuf;

/// A file of the repository.
pub fn file(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(file(path)).unwrap_or_else(|error| panic!("{path}: {error}")).replace("\r\n", "\n")
}

/// Every generated text of `spec/`: its file, and what that should hold.
pub fn generated() -> Result<Vec<(String, String)>, String> {
    let mut files: Vec<(String, String)> =
        table::NAMES.iter().map(|name| (format!("spec/{name}.md"), table::Table::load(name).with_diagram())).collect();
    files.push(("spec/traceability.md".into(), trace::Citations::gather().table()?));
    Ok(files)
}
