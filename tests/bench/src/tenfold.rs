//! Commands and hooks at ten times the size. Linear growth gives a ratio of 10.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::fixture::Fixture;
use crate::hooks::{git, hook};
use crate::job::{ROUNDS, in_turns, show};
use crate::wire::timed;

fn compare(figure: &str, size: usize, write: fn(&Fixture, usize), measure: fn(&Fixture, usize) -> f64) {
    let sides = [size, size / 10].map(|size| (Fixture::new(1, 0), size));
    sides.iter().for_each(|(fixture, size)| write(fixture, *size));
    show(&format!("{figure}, us / a tenth"), in_turns(ROUNDS, |side| measure(&sides[side].0, sides[side].1)));
}

fn run(fixture: &Fixture, arguments: &[&str]) -> f64 {
    let mut command = fixture.ours();
    command.args(arguments).current_dir(&fixture.root).stdout(Stdio::null());
    timed(|| assert!(command.status().unwrap().success(), "{arguments:?}"))
}

/// A rule for every 200 files. Half of the globs match nothing, so each of those meets every file.
fn with_open_globs(fixture: &Fixture, files: usize) {
    (0..files).for_each(|number| fixture.write(&format!("shop/p{}/src/f{number}.rs", number / 100), ""));
    for number in 0..files / 200 {
        let globs = format!("**/p{number}/**/*.rs, **/gone{number}/**");
        fixture
            .write(&format!("shop/.cursor/rules/r{number}.mdc"), &format!("---\nglobs: {globs}\n---\nRule {number}."));
    }
}

fn with_keys(fixture: &Fixture, text: String) {
    fixture.write("shop/AGENTS.md", "A rule.");
    fixture.write("shop/.mcp-guide/config.yaml", &text);
}

fn writing(fixture: &Fixture, host: &str, input: serde_json::Value) -> f64 {
    let session = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as usize;
    hook(fixture, host, session, "PreToolUse", input, None)
}

pub fn tenfold() {
    compare("check, 100,000 files and 1,000 open globs", 100_000, with_open_globs, |it, _| run(it, &["check"]));
    compare("init, the same", 100_000, with_open_globs, |it, _| run(it, &["init", "claude-code", "--dry-run"]));
    compare(
        "check, 5,000 dead entries of disable",
        5_000,
        |fixture, entries| {
            with_keys(
                fixture,
                format!("disable:\n{}", String::from_iter((0..entries).map(|n| format!("- gone{n}.md\n")))),
            )
        },
        |fixture, _| run(fixture, &["check"]),
    );
    compare(
        "pack add, 5,000 files from git",
        5_000,
        |fixture, files| {
            (0..files).for_each(|n| {
                fixture.write(&format!("shop/r{n}.mdc"), &format!("---\nglobs: q{n}/**\n---\nRule {n}."))
            });
            [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "all"]]
                .iter()
                .for_each(|step| _ = git(fixture, step));
            std::fs::rename(&fixture.root, fixture.path("house")).unwrap();
            fixture.write("shop/a.txt", "");
        },
        |fixture, _| {
            let time = run(fixture, &["pack", "add", "house", "../house"]);
            assert!(
                Command::new("rm").args(["-r", ".mcp-guide"]).current_dir(&fixture.root).status().unwrap().success()
            );
            time
        },
    );
    compare(
        "hook, contains in a patch of 400 files",
        400,
        |fixture, _| fixture.write("shop/.cursor/rules/a.mdc", "---\ncontains: quokka\\d\n---\nA rule."),
        |fixture, files| {
            let added = String::from_iter(
                (0..files).map(|n| format!("*** Add File: f{n}.rs\n{}", "+let a = 1;\n".repeat(200))),
            );
            let patch = format!("*** Begin Patch\n{added}*** End Patch");
            writing(fixture, "codex", json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}))
        },
    );
    compare(
        "hook, 20,000 unknown keys in the project file",
        20_000,
        |fixture, keys| with_keys(fixture, (0..keys).map(|n| format!("k{n}: 1\n")).collect()),
        |fixture, _| {
            writing(fixture, "claude-code", json!({"tool_name": "Write", "tool_input": {"file_path": "a.rs"}}))
        },
    );
    compare(
        "hook, a path of 20,000 ../",
        20_000,
        |fixture, _| with_keys(fixture, String::new()),
        |fixture, depth| {
            writing(
                fixture,
                "claude-code",
                json!({"tool_name": "Write", "tool_input": {"file_path": "../".repeat(depth) + "a.rs"}}),
            )
        },
    );
}
