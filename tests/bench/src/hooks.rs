//! A hook is a new process at each tool call, so it is compared with the cheapest one: `--version`.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::fixture::{Fixture, SENTENCE, built};
use crate::job::{in_turns, show};
use crate::wire::timed;

const RUNS: usize = 101;

/// The time that it takes. It must print `expected`, or nothing if that is empty.
pub fn run(mut command: Command, input: &str, expected: Option<&str>) -> f64 {
    timed(|| {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
        assert!(expected.is_none_or(|it| printed.contains(it) && printed.is_empty() == it.is_empty()), "{printed}");
    })
}

pub fn hook(
    fixture: &Fixture,
    host: &str,
    session: usize,
    event: &str,
    mut input: Value,
    expected: Option<&str>,
) -> f64 {
    input["hook_event_name"] = event.into();
    input["session_id"] = session.to_string().into();
    input["cwd"] = fixture.root.clone().into();
    let mut command = Command::new(built("mcp-guide"));
    command.args(["hook", host]).env("MG_CONFIGDIR", fixture.path(""));
    run(command, &input.to_string(), expected)
}

pub fn version() -> f64 {
    let mut command = Command::new(built("mcp-guide"));
    command.arg("--version");
    run(command, "", Some("mcp-guide"))
}

pub fn git(fixture: &Fixture, arguments: &[&str]) -> f64 {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]);
    command.args(arguments).current_dir(&fixture.root);
    run(command, "", None)
}

pub fn hooks() {
    let empty = || run(Command::new(built("empty")), "", Some(""));
    show("--version, us / an empty program", in_turns(RUNS, |side| if side == 0 { version() } else { empty() }));
    for (scale, size) in [(1, "20,000 files"), (10, "200,000 files")] {
        let fixture = Fixture::new(1, 300 * scale).with_repository(20_000 * scale, 50 * scale);
        std::thread::sleep(std::time::Duration::from_secs(3));
        let claude = |session, event, input, expected| hook(&fixture, "claude-code", session, event, input, expected);
        let write =
            || json!({"tool_name": "Write", "tool_input": {"file_path": format!("{}/p5/src/new.rs", fixture.root)}});
        let beside_version = |figure: &str, measure: &dyn Fn(usize) -> f64| {
            let mut sessions = 0..;
            let side = |side| if side == 0 { measure(sessions.next().unwrap()) } else { version() };
            show(&format!("hook {figure}, {size}, us / --version"), in_turns(RUNS, side));
        };
        beside_version("at a start", &|session| claude(session, "SessionStart", json!({}), Some("get_content")));
        beside_version("with a rule", &|session| claude(session, "PreToolUse", write(), Some("Package 6")));
        (0..RUNS).for_each(|session| _ = claude(session, "PostToolBatch", json!({}), Some("")));
        beside_version("with nothing to give", &|session| claude(session, "PreToolUse", write(), Some("")));
        if scale == 1 {
            around_a_command(&fixture);
            with_transcripts(&fixture);
            add_pack(&fixture);
            (0..RUNS).for_each(|session| _ = claude(session, "PostToolBatch", json!({}), Some("")));
            beside_version("with nothing to give and a pack of 3,000", &|session| {
                claude(session, "PreToolUse", write(), Some(""))
            });
        }
    }
}

/// 3,000 rules for other files, of which 800 are disabled.
fn add_pack(fixture: &Fixture) {
    for number in 0..3_000 {
        let rule = format!("---\nglobs: q{number}/**/*.rs\n---\n{}", SENTENCE.repeat(30));
        fixture.write(&format!("shop/.mcp-guide/packs/big/r{number}.mdc"), &rule);
    }
    let disabled = Vec::from_iter((0..800).map(|number| format!("big/r{number}"))).join(", ");
    fixture.write("shop/.mcp-guide/config.yaml", &format!("packs: {{big: {{path: ../big}}}}\ndisable: [{disabled}]\n"));
    std::thread::sleep(std::time::Duration::from_secs(2));
}

fn around_a_command(fixture: &Fixture) {
    for step in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "all"]] {
        git(fixture, step);
    }
    std::thread::sleep(std::time::Duration::from_secs(2));
    let end = |side| {
        if side == 1 {
            return git(fixture, &["status", "--porcelain"]);
        }
        let command = json!({"tool_name": "Bash", "tool_input": {"command": "make"}});
        let before = hook(fixture, "claude-code", 0, "PreToolUse", command.clone(), Some(""));
        fixture.write("shop/p5/src/new.rs", &before.to_string());
        before + hook(fixture, "claude-code", 0, "PostToolUse", command, Some(""))
    };
    show("hooks before and after a command, us / git status", in_turns(21, end));
}

fn with_transcripts(fixture: &Fixture) {
    let turn = format!("{}\n{{\"payload\":{{\"type\":\"token_count\"}}}}\n", json!(SENTENCE.repeat(15)));
    for (side, bytes) in [100 << 20, 100 << 10].into_iter().enumerate() {
        fixture.write(&format!("transcript{side}"), &turn.repeat(bytes / turn.len()));
    }
    let command = |side: usize| {
        let transcript = fixture.path(&format!("transcript{side}"));
        let input = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "transcript_path": transcript});
        hook(fixture, "codex", side, "PreToolUse", input, Some(""))
    };
    show("Codex's hook with a transcript of 100 MB, us / of 100 KB", in_turns(RUNS, command));
}
