//! Writes the linker script that puts the functions which usually run side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::json;

use crate::fixture::{Fixture, SENTENCE, built};
use crate::hooks::run;
use crate::job::Job;
use crate::wire::{Client, Server};

/// Enough for the caches to be warm, and the paths of a repeated call to run.
const CALLS: usize = 200;

/// Gives a command for the program under callgrind.
type Traced<'a> = &'a dyn Fn() -> Command;

fn finish(mut job: Job) {
    (0..CALLS).for_each(|_| job.once());
    job.server.stop();
}

fn listed(fixture: &Fixture, traced: Traced) -> (Server, Client) {
    let mut command = traced();
    command.arg("-c").arg(fixture.path(""));
    let (server, mut client) = Server::stdio(command);
    client.exchange(&client.request("tools/list", json!({})), "inputSchema");
    (server, client)
}

fn start(fixture: &Fixture, traced: Traced) {
    assert!(traced().arg("--version").output().unwrap().status.success());
    listed(fixture, traced).0.stop();
}

fn read(fixture: &Fixture, traced: Traced) {
    let mut job = Job::reading(listed(fixture, traced), fixture, "one");
    // A file that was just written is read at each call, and an older one is cached.
    fixture.write("docs/one/style.md", &SENTENCE.repeat(65));
    job.once();
    std::thread::sleep(std::time::Duration::from_secs(3));
    finish(job);
}

fn hosts_and_hooks(fixture: &Fixture, traced: Traced) {
    let file = format!("{}/p5/src/new.rs", fixture.root);
    let mut as_installed = traced();
    as_installed.args(["--inline-instructions", "--fit-host"]);
    let (server, mut client) = Server::stdio(as_installed);
    let client_info = json!({"name": "claude-code", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client_info});
    let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello});
    client.exchange(&format!("{hello}\n"), "serverInfo");
    server.stop();
    finish(Job::reading(Server::stdio(traced()), fixture, "ten"));
    finish(Job::new(Server::stdio(traced()), Some(&fixture.root), "get_rules", json!({"paths": [file]}), "Package 6"));
    let events =
        [("SessionStart", "get_content"), ("PreToolUse", "Package 6"), ("PostToolBatch", ""), ("PreToolUse", "")];
    for (event, expected) in events {
        let input = json!({
            "hook_event_name": event, "session_id": "s", "cwd": fixture.root,
            "tool_name": "Write", "tool_input": {"file_path": file},
        });
        let mut command = traced();
        command.args(["hook", "claude-code"]);
        run(command, &input.to_string(), Some(expected));
    }
}

fn over_http(fixture: &Fixture, traced: Traced) {
    let server = Server::http(traced());
    let client = server.connect();
    finish(Job::reading((server, client), fixture, "one"));
}

/// The names of the functions that `work` runs.
fn functions_of(fixture: &Fixture, work: fn(&Fixture, Traced)) -> BTreeSet<String> {
    let traces = tempfile::tempdir().unwrap();
    work(fixture, &|| {
        let mut command = Command::new("valgrind");
        command.args(["-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no", "--separate-recs=1"]);
        command.arg(format!("--callgrind-out-file={}/%p", traces.path().display())).arg(built("mcp-guide"));
        command.env("MG_CONFIGDIR", fixture.path(""));
        command
    });
    let text = String::from_iter(
        traces.path().read_dir().unwrap().map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap()),
    );
    text.lines().filter_map(|line| line.strip_prefix("fn=")).map(String::from).collect()
}

/// A symbol without its hash, which changes with the compiler.
fn stem(symbol: &str) -> &str {
    symbol.rfind("17h").filter(|at| symbol.len() >= at + 20).map_or(symbol, |at| &symbol[..at + 3])
}

/// A line that matches the function's section by the shortest beginning that none of `others` has.
fn pattern(name: &str, others: &BTreeSet<&str>) -> String {
    let is_shared = |prefix: &str| others.range(prefix..).next().is_some_and(|other| other.starts_with(prefix));
    let prefix = (1..name.len()).map(|length| &name[..length]).find(|prefix| !is_shared(prefix)).unwrap_or(name);
    // With a `*` anywhere but at the end, GNU ld takes many minutes.
    format!(".text.{prefix}*\n")
}

pub fn script() -> String {
    let symbols = String::from_utf8(Command::new("nm").arg(built("mcp-guide")).output().unwrap().stdout).unwrap();
    // Functions with the same code share an address, and any of their names may be the section's.
    let mut functions = BTreeMap::<&str, Vec<&str>>::new();
    for line in symbols.lines() {
        if let [address, "t" | "T", name] = line.split(' ').collect::<Vec<_>>()[..] {
            functions.entry(address).or_default().push(name);
        }
    }
    assert!(!functions.is_empty(), "build with CARGO_PROFILE_RELEASE_STRIP=false");
    let mut unplaced = BTreeSet::from_iter(functions.values().flatten().map(|name| stem(name)));

    let fixture = Fixture::new(1, 30).with_repository(1_000, 10);
    let mut script = String::from("/* Written by `bench --layout`: docs/performance.md. */\n");
    // What a trace can't name: the entry point, sections of slow paths, and the processor's own SHA-256.
    script += "SECTIONS { .text.hot : {\n*crt*.o(.text)\n*(.text.startup* .text.unlikely.* .text._ZN4sha2*)\n";
    for work in [start, read, hosts_and_hooks, over_http] {
        let ran = functions_of(&fixture, work);
        let names = functions.values().filter(|names| names.iter().any(|name| ran.contains(*name))).flatten();
        let placed = Vec::from_iter(names.map(|name| stem(name)).filter(|name| unplaced.remove(name)));
        let patterns = BTreeSet::from_iter(placed.iter().map(|name| pattern(name, &unplaced)));
        script += &format!("*(\n{})\n", String::from_iter(patterns));
    }
    script + "} } INSERT AFTER .text;\n"
}
