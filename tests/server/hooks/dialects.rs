//! The hosts that are not run in `tests/hosts`, and what can't be staged there.

use super::*;

fn answer(sandbox: &Sandbox, host: &str, input: &Value) -> Value {
    serde_json::from_str(&Output::of(&mut sandbox.command(&["hook", host]), input.to_string().as_bytes()).out)
        .unwrap_or_default()
}

#[test]
fn cursor_and_vs_code_refuse_once_in_their_own_words_and_claude_s_hook_keeps_out() {
    let sandbox = shop();
    let (root, file) = (sandbox.path("shop"), sandbox.path("shop/api/new.rs"));
    let cursor = json!({"hook_event_name": "preToolUse", "conversation_id": "c", "workspace_roots": [root],
        "tool_name": "Write", "tool_input": {"file_path": file}});
    let vscode = json!({"hook_event_name": "PreToolUse", "session_id": "v", "cwd": root, "timestamp": "now",
        "tool_name": "create_file", "tool_input": {"filePath": file}});
    for (host, mut input, verdict, text) in [
        ("cursor", cursor, "/permission", "/agent_message"),
        ("vscode", vscode, "/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/additionalContext"),
    ] {
        let refusal = answer(&sandbox, host, &input);
        assert_eq!(refusal.pointer(verdict).unwrap(), "deny");
        assert_has(refusal.pointer(text).unwrap(), &["Version each route."]);
        assert_eq!(answer(&sandbox, host, &input), Value::Null);
        input["tool_name"] = "Write".into();
        assert_eq!(answer(&sandbox, "claude-code", &input), Value::Null);
    }
}

/// [HOOK-2]
#[test]
fn a_refusal_that_codex_s_transcript_lacks_is_given_again() {
    let sandbox = shop();
    let mut transcript = String::new();
    let mut after = |shown: &str| {
        transcript +=
            &format!("{}\n{{\"payload\":{{\"type\":\"token_count\"}},\"n\":{}}}\n", json!(shown), transcript.len());
        let input = json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": sandbox.path("shop"),
            "transcript_path": sandbox.write("rollout.jsonl", &transcript), "tool_name": "apply_patch",
            "tool_input": {"command": "*** Begin Patch\n*** Add File: api/new.rs\n+x\n*** End Patch"}});
        let refusal = answer(&sandbox, "codex", &input);
        refusal["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap_or_default().to_owned()
    };
    assert_has(after(""), &["Version each route."]);
    let again = after("caught, and not printed");
    assert_has(&again, &["Version each route."]);
    assert_eq!(after(&again), "");
}
