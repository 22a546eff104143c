//! Guardrails: the judge, the hook, `verify` and `check`.

mod checking;
mod corners;
mod hook;
mod judge;
mod starters;
mod verify;
mod with_git;

use crate::support::*;

const BAD: &str = "const url = process.env.URL;\n";
const GOOD: &str = "const url = env.URL;\n";
const WAIVER: &str = "// guide-allow no-env: it runs first\n";
const NO_ENV: &str =
    "files: ['src/**/*.ts']\nsyntax: process.env.$NAME\nexamples: {bad: [process.env.A], good: [env.A]}";

/// Its message is "Mind ID".
fn guardrail(sandbox: &Sandbox, id: &str, keys: &str) {
    sandbox.write(&format!("shop/.mcp-guide/guardrails/{id}.yaml"), format!("message: Mind {id}\n{keys}\n"));
}

/// A repository that needs no git, with the guardrail `no-env`.
fn shop() -> Sandbox {
    let sandbox = Sandbox::shop(&[]);
    guardrail(&sandbox, "no-env", NO_ENV);
    sandbox
}

fn commit(sandbox: &Sandbox, subject: &str) {
    for step in [&["init", "-q"][..], &["add", "-A"], &["commit", "-q", "--allow-empty", "-m", subject]] {
        sandbox.git("shop", step);
    }
}

/// The exit status, and each finding as "SEVERITY ID FILE:LINE".
fn findings(sandbox: &Sandbox, words: &[&str]) -> (i32, Vec<String>) {
    let output = sandbox.run_in("shop", &[words, &["--json"]].concat());
    let found: Vec<Value> = serde_json::from_str(&output.out).unwrap_or_default();
    let line = |it: &Value| format!("{} {} {}:{}", it["severity"], it["id"], it["file"], it["line"]).replace('"', "");
    (output.status.unwrap(), found.iter().map(line).collect())
}

fn outcomes(sandbox: &Sandbox) -> Vec<String> {
    let printed = sandbox.run_in("shop", &["receipts", "--json"]).out;
    assert!(!printed.contains("process.env"));
    serde_json::from_str::<Vec<Value>>(&printed)
        .unwrap()
        .iter()
        .filter_map(|it| Some(it["outcome"].as_str()?.into()))
        .collect()
}

fn pause() {
    std::thread::sleep(std::time::Duration::from_millis(20));
}

/// What the hook said to one call: `deny`, `ask`, `block` or nothing; the model's text; the person's.
#[derive(Debug, Default)]
struct Said {
    decision: String,
    text: String,
    notice: String,
}

impl Said {
    #[track_caller]
    fn is(&self, decision: &str, id: &str) {
        assert!(self.decision == decision && self.text.contains(id), "{self:?}");
    }

    #[track_caller]
    fn is_silent(&self) {
        assert!(self.decision.is_empty() && self.text.is_empty() && self.notice.is_empty(), "{self:?}");
    }
}

/// A session of Claude Code, which really does each call that the hook lets pass.
struct Session<'a> {
    agent: Agent<'a>,
    /// The person's answer when the hook asks.
    approves: bool,
}

impl<'a> Session<'a> {
    fn new(sandbox: &'a Sandbox, session: &'a str) -> Self {
        let session = Self { agent: Agent { session, ..Agent::new(sandbox, "shop") }, approves: false };
        pause();
        session.fire("SessionStart", json!({}));
        session.prompt("Go on");
        session
    }

    fn subagent(&self) -> Self {
        Self { agent: Agent { subagent: Some("sub"), ..self.agent.clone() }, approves: false }
    }

    fn fire(&self, event: &str, input: Value) -> Said {
        let mut hook = self.agent.sandbox.command(&["hook", "claude-code"]);
        let output = Output::of(hook.env("PATH", std::env::var_os("PATH").unwrap()), &self.agent.input(event, input));
        assert_eq!(output.err, "");
        let answer: Value = serde_json::from_str(&output.out).unwrap_or_default();
        let first = |keys: &[&str]| {
            keys.iter()
                .find_map(|key| answer["hookSpecificOutput"][key].as_str().or(answer[key].as_str()))
                .unwrap_or_default()
                .into()
        };
        let text = first(&["permissionDecisionReason", "additionalContext", "reason"]);
        Said { decision: first(&["permissionDecision", "decision"]), text, notice: first(&["systemMessage"]) }
    }

    fn prompt(&self, prompt: &str) {
        self.fire("UserPromptSubmit", json!({"prompt": prompt}));
    }

    /// `work` tells whether the tool succeeded.
    fn call(&self, tool: &str, arguments: Value, work: impl FnOnce() -> bool) -> Said {
        let call = json!({"tool_name": tool, "tool_input": arguments});
        let mut said = self.fire("PreToolUse", call.clone());
        if said.decision.is_empty() || (said.decision == "ask" && self.approves) {
            let after = self.fire(if work() { "PostToolUse" } else { "PostToolUseFailure" }, call);
            (said.text, said.notice) = (after.text, said.notice + &after.notice);
        }
        self.fire("PostToolBatch", json!({}));
        said
    }

    fn write(&self, path: &str, content: &str) -> Said {
        let (sandbox, path) = (self.agent.sandbox, format!("shop/{path}"));
        self.call("Write", json!({"file_path": sandbox.path(&path), "content": content}), || {
            !sandbox.write(&path, content).is_empty()
        })
    }

    fn shell(&self, command: &str) -> Said {
        self.shell_as(command, command)
    }

    fn shell_as(&self, shown: &str, script: &str) -> Said {
        let sandbox = self.agent.sandbox;
        self.call("Bash", json!({"command": shown}), || {
            let script =
                format!("git() {{ command git -c user.name=t -c user.email=t@example.com \"$@\"; }}; {script}");
            let mut shell = std::process::Command::new("sh");
            shell
                .args(["-c", &script])
                .env("HOME", &sandbox.home)
                .current_dir(sandbox.path("shop"))
                .output()
                .unwrap()
                .status
                .success()
        })
    }

    /// A program whose command shows nothing of what it does.
    fn script(&self, script: &str) -> Said {
        self.shell_as("./generate", script)
    }

    fn stop(&self) -> Said {
        self.fire(if self.agent.subagent.is_some() { "SubagentStop" } else { "Stop" }, json!({}))
    }
}
