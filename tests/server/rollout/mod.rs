//! A team's first day: the gate, packs, and the hosts' files.

mod doctor;
mod gate;
mod packs;
mod round_trip;
mod setup;

use crate::support::*;

const FILE: &str = "shop/.mcp-guide/config.yaml";

/// A repository that needs no git, with these files.
fn shop(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    save(&sandbox, "shop", files);
    sandbox
}

fn save(sandbox: &Sandbox, folder: &str, files: &[(&str, &str)]) {
    files.iter().for_each(|(name, text)| drop(sandbox.write(&format!("{folder}/{name}"), text)));
}

fn commit(sandbox: &Sandbox, folder: &str) {
    for step in [&["init", "-q"][..], &["add", "-A"], &["commit", "-q", "--allow-empty", "-m", "Save"]] {
        sandbox.git(folder, step);
    }
}

/// What `check` finds, each as "SEVERITY ID FILE:LINE".
fn findings(sandbox: &Sandbox, options: &[&str]) -> Vec<String> {
    let output = sandbox.run_in("shop", &[&["check", "--json"], options].concat());
    let found: Vec<Value> = serde_json::from_str(&output.out).expect(&output.err);
    let line = |it: &Value| format!("{} {} {}:{}", it["severity"], it["id"], it["file"], it["line"]).replace('"', "");
    found.iter().map(line).collect()
}

/// Runs in a folder with only `bin` of the sandbox on the PATH. That holds this program, and stand-ins for `hosts`.
fn run_with(sandbox: &Sandbox, folder: &str, hosts: &[&str], arguments: &[&str]) -> Output {
    let _ = std::fs::remove_dir_all(sandbox.path("bin"));
    sandbox.link(program(), "bin/mcp-guide");
    hosts.iter().for_each(|host| drop(sandbox.write(&format!("bin/{host}"), "")));
    Output::of(sandbox.command(arguments).current_dir(sandbox.folder(folder)).env("PATH", sandbox.path("bin")), b"")
}
