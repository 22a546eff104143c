//! Guardrails beside `ast-grep scan` with the same 50 rules, as the CPU time of whole processes.

use std::path::Path;
use std::process::Command;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::json;

use crate::fixture::{Fixture, built};
use crate::hooks::{git, run, version};
use crate::job::{ROUNDS, in_turns, show};

const RULES: usize = 50;
const RUNS: usize = 51;
const BREACH: &str = "legacy7.call(1);\n";

/// Of the processes that `work` runs, and of theirs.
fn cpu(work: impl FnOnce() -> f64) -> f64 {
    let used = || getrusage(UsageWho::RUSAGE_CHILDREN).map(|it| it.user_time() + it.system_time()).unwrap();
    let before = used();
    work();
    (used() - before).num_microseconds() as f64
}

fn code(lines: usize) -> String {
    let function = |n| {
        format!(
            "export function sum{n}(items: Item[]): number {{\n  const kept = items.filter((it) => it.size > {n});\n  log.info(\"kept\", kept.length); // Why.\n  return kept.reduce((a, b) => a + b.size, 0);\n}}\n"
        )
    };
    (0..lines / 5).map(function).collect()
}

fn with_rules() -> Fixture {
    let fixture = Fixture::new(1, 0);
    fixture.write("shop/sgconfig.yml", "ruleDirs: [rules]");
    for n in 0..RULES {
        let pattern = format!("legacy{n}.call($$$ARGS)");
        let examples = format!("{{bad: 'legacy{n}.call(1)', good: 'modern.call(1)'}}");
        let own = format!("message: Use modern.\nfiles: ['src/**/*.ts']\nsyntax: {pattern}\nexamples: {examples}\n");
        fixture.write(&format!("shop/.mcp-guide/guardrails/r{n}.yaml"), &own);
        let theirs = format!("id: r{n}\nmessage: Use modern.\nlanguage: typescript\nrule: {{pattern: {pattern}}}\n");
        fixture.write(&format!("shop/rules/r{n}.yml"), &theirs);
    }
    git(&fixture, &["init", "-q"]);
    fixture
}

fn in_root(fixture: &Fixture, program: &Path, arguments: &[&str], input: &str, expected: &str) -> f64 {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&fixture.root).env("MG_CONFIGDIR", fixture.path(""));
    cpu(|| run(command, input, Some(expected)))
}

/// Each edit adds another line, as each of an agent's does.
fn edit(fixture: &Fixture, program: &Path, added: &str, expected: &str) -> f64 {
    let (old, path) = ("export function sum7(", format!("{}/src/long.ts", fixture.root));
    fixture.write("shop/src/long.ts", &format!("{}// {:?}\n", code(1_000), std::time::SystemTime::now()));
    let input = json!({
        "hook_event_name": "PreToolUse", "session_id": program, "cwd": fixture.root, "tool_name": "Edit",
        "tool_input": {"file_path": path, "old_string": old, "new_string": format!("{added}{old}")},
    });
    in_root(fixture, program, &["hook", "claude-code"], &input.to_string(), expected)
}

fn add_files(fixture: &Fixture, numbers: std::ops::Range<usize>) {
    for n in numbers {
        fixture.write(
            &format!("shop/src/p{}/f{n}.ts", n / 50),
            &format!("// {n}\n{}{}", code(100), if n % 10 == 0 { BREACH } else { "" }),
        );
    }
}

pub fn guardrails(ast_grep: &Path, earlier: Option<&Path>) {
    let (fixture, ours) = (with_rules(), &built("mcp-guide"));
    add_files(&fixture, 0..1_000);
    let all = |side| match side {
        0 => in_root(&fixture, ours, &["verify", "--all"], "", "100 errors"),
        _ => in_root(&fixture, ast_grep, &["scan", "src"], "", "r7"),
    };
    show("verify --all on 1,000 files, CPU us / ast-grep scan", in_turns(11, all));
    fixture.write("shop/src/scanned.ts", &(code(1_000) + BREACH));
    let refused = |side| match side {
        0 => edit(&fixture, ours, BREACH, "`r7`"),
        _ => in_root(&fixture, ast_grep, &["scan", "src/scanned.ts"], "", "r7"),
    };
    show("a refused edit of 1,000 lines, CPU us / its scan", in_turns(RUNS, refused));
    let clean = |side| if side == 0 { edit(&fixture, ours, "modern.call(1);\n", "") } else { cpu(version) };
    show("an edit that no literal hits, CPU us / --version", in_turns(RUNS, clean));
    if let Some(earlier) = earlier {
        let plain = Fixture::new(1, 0);
        plain.write("shop/.mcp-guide/config.yaml", "version: 1");
        git(&plain, &["init", "-q"]);
        let side = |side| edit(&plain, [ours, earlier][side], "", "");
        show("an edit without guardrails, CPU us / --earlier", in_turns(4 * RUNS, side));
    }

    let sizes = [(with_rules(), 300), (with_rules(), 30)];
    for (fixture, commits) in &sizes {
        for n in 0..*commits {
            add_files(fixture, n..n + 1);
            git(fixture, &["add", "."]);
            git(fixture, &["commit", "-qm", "more"]);
        }
        add_files(fixture, 1_000..1_000 + 10 * commits);
    }
    let worked = |side: usize| in_root(&sizes[side].0, ours, &["verify"], "", "errors");
    show("verify of 3,000 new files, CPU us / a tenth", in_turns(ROUNDS, worked));
    let history = |side: usize| in_root(&sizes[side].0, ours, &["verify", "--history", "300"], "", "r7");
    show("verify --history of 300 commits, CPU us / a tenth", in_turns(ROUNDS, history));
}
