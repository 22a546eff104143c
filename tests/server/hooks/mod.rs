//! `mcp-guide hook`, called as hosts call it. `tests/hosts` runs it in the hosts themselves.

mod delivery;
mod dialects;
mod receipts;
mod safety;
mod without;

use crate::support::*;

fn rule(sandbox: &Sandbox, folder: &str, text: &str) {
    sandbox.write(&format!("shop/.cursor/rules/{folder}.mdc"), format!("---\nglobs: {folder}/**\n---\n{text}"));
}

/// A repository with a rule for `api/`.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    sandbox.write("shop/api/old.rs", "old");
    rule(&sandbox, "api", "Version each route.");
    sandbox
}

fn receipts(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    let mut command = sandbox.command(&[&["receipts", "--json"], arguments].concat());
    serde_json::from_str(&Output::of(command.current_dir(sandbox.path("shop")), b"").out).unwrap()
}

/// A file of that size, last changed so many days ago.
fn aged(sandbox: &Sandbox, name: &str, bytes: u64, days: u64) {
    let file = std::fs::File::create(sandbox.write(name, "")).unwrap();
    file.set_len(bytes).unwrap();
    file.set_modified(std::time::SystemTime::now() - std::time::Duration::from_hours(24 * days)).unwrap();
}

fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}
