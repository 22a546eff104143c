//! A team's first day: the gate, packs, and the hosts' files.

mod doctor;
mod entries;
mod gate;
mod notes;
mod pack_contents;
mod pack_sources;
mod packs;
mod round_trip;
mod setup;

use crate::support::*;

const FILE: &str = "shop/.mcp-guide/config.yaml";
const COPY: &str = "shop/.mcp-guide/packs/house";

fn commit(sandbox: &Sandbox, folder: &str) {
    for step in [&["init", "-q"][..], &["add", "-A"], &["commit", "-q", "--allow-empty", "-m", "Save"]] {
        sandbox.git(folder, step);
    }
}

/// A repository, and beside it the folder `house` with these files.
fn with_house(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::shop(&[]);
    sandbox.save("house", files);
    sandbox
}

/// The exit status of a `pack` command, and all that it printed.
fn pack_in(sandbox: &Sandbox, folder: &str, words: &str) -> (i32, String) {
    let output = sandbox.run_in(folder, &Vec::from_iter(["pack"].into_iter().chain(words.split(' '))));
    (output.status.unwrap(), output.out + &output.err)
}

/// Adds `house` as a pack, and gives what that printed.
#[track_caller]
fn add(sandbox: &Sandbox, options: &[&str]) -> String {
    let output = sandbox.run_in("shop", &[&["pack", "add", "house", "../house"], options].concat());
    assert!(output.ok, "{}", output.err);
    output.out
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
