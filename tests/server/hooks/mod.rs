//! `mcp-guide hook`, called as hosts call it. `tests/hosts` runs it in the hosts themselves.

mod changes;
#[cfg(unix)]
mod corners;
mod delivery;
mod dialects;
mod host_faults;
#[cfg(unix)]
mod host_sheets;
mod less;
mod receipts;
mod safety;
mod setups;
mod simulation;
mod speaker;
mod transcripts;
mod untried;
mod without;

use crate::support::*;

fn rule(sandbox: &Sandbox, folder: &str, text: &str) {
    sandbox.write(&format!("shop/.cursor/rules/{folder}.mdc"), format!("---\nglobs: {folder}/**\n---\n{text}"));
}

/// A repository with a rule for `api/`.
fn shop() -> Sandbox {
    let sandbox = Sandbox::shop(&[]);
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

const RULE: &str = "Version each route.";

/// The files that receipts say were written, each once.
fn wrote(sandbox: &Sandbox) -> Vec<String> {
    let writes = receipts(sandbox, &[]).into_iter().filter(|line| line["event"] == "write");
    let paths = std::collections::BTreeSet::from_iter(writes.map(|line| line["path"].as_str().unwrap().to_owned()));
    paths.into_iter().collect()
}

/// What another host's hook prints.
fn answer(sandbox: &Sandbox, host: &[&str], input: &Value) -> String {
    Output::of(&mut sandbox.command(&[&["hook"], host].concat()), input.to_string().as_bytes()).out
}

/// A new session that has not had anything yet.
fn fresh<'a>(sandbox: &'a Sandbox, session: &'a str) -> Agent<'a> {
    Agent { session, ..Agent::new(sandbox, "shop") }
}
