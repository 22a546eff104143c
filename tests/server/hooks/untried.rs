//! Antigravity, Kiro and Windsurf, with inputs shaped as their documentation shows them. None was run.

use super::*;

const MESSAGE: &str = "Leave it out.";

fn guarded() -> Sandbox {
    let sandbox = shop();
    sandbox.write("shop/.mcp-guide/guardrails/word.yaml", format!("message: {MESSAGE}\ntext: forbidden"));
    sandbox.write("shop/.mcp-guide/guardrails/npm.yaml", format!("message: {MESSAGE}\ncommand: [npm install]"));
    sandbox
}

#[test]
fn antigravity_gets_rules_refusals_and_a_return() {
    let sandbox = guarded();
    let fire = |event: &str, mut input: Value| {
        (input["conversationId"], input["workspacePaths"]) = ("c".into(), json!([sandbox.path("shop")]));
        serde_json::from_str::<Value>(&answer(&sandbox, &["antigravity", event], &input)).unwrap_or_default()
    };
    let write = |path: &str, text: &str| json!({"toolCall": {"name": "write_to_file", "args": {"TargetFile": sandbox.path(&format!("shop/{path}")), "CodeContent": text}}});
    let command = |line: &str| json!({"toolCall": {"name": "run_command", "args": {"CommandLine": line, "Cwd": sandbox.path("shop")}}});
    fire("SessionStart", json!({}));
    for (call, reason) in
        [(write("api/a.txt", "fine"), RULE), (write("a.txt", "forbidden"), MESSAGE), (command("npm install"), MESSAGE)]
    {
        let refusal = fire("PreToolUse", call);
        assert_eq!(refusal["decision"], "deny");
        assert_has(&refusal["reason"], &[reason]);
    }
    fire("PreInvocation", json!({"invocationNum": 1}));
    assert_eq!(fire("PreToolUse", write("api/a.txt", "fine")), Value::Null);
    fire("PreToolUse", write("a.txt", "fine"));
    sandbox.write("shop/a.txt", "forbidden");
    fire("PostToolUse", write("a.txt", "fine"));
    assert_eq!(fire("Stop", json!({"terminationReason": "USER_CANCELED"})), Value::Null);
    let sent_back = fire("Stop", json!({"terminationReason": "NO_TOOL_CALL"}));
    assert_eq!(sent_back["decision"], "continue");
    assert_has(&sent_back["reason"], &["a.txt:1", MESSAGE]);
}

/// They refuse by a status, so each call goes through the line that `install` wrote.
#[test]
#[cfg(unix)]
fn kiro_and_windsurf_refuse_with_status_2_and_pass_without_the_program() {
    for host in ["kiro", "windsurf"] {
        let sandbox = guarded();
        assert!(sandbox.run_in("shop", &["install", host]).ok);
        sandbox.link(program(), "bin/mcp-guide");
        let settings = |file: &str| serde_json::from_str::<Value>(&sandbox.read(file)).unwrap()["hooks"].take();
        let call = |is_write: bool, what: &str, text: &str| {
            let (root, file) = (sandbox.path("shop"), sandbox.path(&format!("shop/{what}")));
            let (line, input) = if host == "kiro" {
                let (tool, arguments) = if is_write {
                    ("fs_write", json!({"path": file, "text": text}))
                } else {
                    ("execute_bash", json!({"command": what}))
                };
                let hooks = settings("shop/.kiro/hooks/mcp-guide.json");
                let hook = hooks.as_array().unwrap().iter().find(|it| it["trigger"] == "PreToolUse").unwrap();
                (
                    hook["action"]["command"].clone(),
                    json!({"session_id": "s", "cwd": root, "tool_name": tool, "tool_input": arguments}),
                )
            } else {
                let (event, about) = match is_write {
                    true => (
                        "pre_write_code",
                        json!({"file_path": file, "edits": [{"old_string": "", "new_string": text}]}),
                    ),
                    false => ("pre_run_command", json!({"command_line": what, "cwd": root})),
                };
                let line = settings("shop/.windsurf/hooks.json")[event][0]["command"].take();
                (line, json!({"agent_action_name": event, "trajectory_id": "t", "tool_info": about}))
            };
            let mut shell = std::process::Command::new("/bin/sh");
            shell.args(["-c", line.as_str().unwrap()]).current_dir(root).env_clear();
            Output::of(shell.env("PATH", sandbox.path("bin")).env("HOME", &sandbox.home), input.to_string().as_bytes())
        };
        for (refusal, reason) in [
            (call(true, "api/a.txt", "fine"), RULE),
            (call(true, "a.txt", "forbidden"), MESSAGE),
            (call(false, "npm install", ""), MESSAGE),
        ] {
            assert!(refusal.status == Some(2) && refusal.err.contains(reason), "{host}: {}", refusal.err);
        }
        assert!(call(true, "api/a.txt", "fine").ok && call(false, "npm test", "").ok, "{host}");
        std::fs::remove_file(sandbox.path("bin/mcp-guide")).unwrap();
        assert!(call(true, "a.txt", "forbidden").ok, "{host}");
    }
}
