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
    sandbox.write("shop/.git/HEAD", "ref: refs/heads/main\n");
    sandbox.write("shop/api/old.rs", "old");
    rule(&sandbox, "api", "Version each route.");
    sandbox
}

fn receipts(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    let mut command = sandbox.command(&[&["receipts", "--json"], arguments].concat());
    serde_json::from_str(&Output::of(command.current_dir(sandbox.path("shop")), b"").out).unwrap()
}
