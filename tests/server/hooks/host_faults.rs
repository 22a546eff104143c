//! Where one host differs from the others.

use super::*;

fn event(agent: &Agent<'_>, name: &str, more: Value) -> Value {
    serde_json::from_slice(&agent.input(name, more)).unwrap()
}

/// [HOOK-2]
#[test]
fn what_a_rewind_drops_in_claude_code_is_sent_again() {
    let sandbox = shop();
    let (agent, mut transcript) = (Agent::new(&sandbox, "shop"), String::new());
    let mut write_after = |records: &[(&str, &str, &str)]| {
        for (kind, id, parent) in records {
            let content = if *kind == "result" { json!([{"type": "tool_result"}]) } else { json!("Go on.") };
            let kind = kind.replace("result", "user");
            transcript += &format!(
                "{}\n",
                json!({"parentUuid": parent, "type": kind, "message": {"content": content}, "uuid": id})
            );
        }
        let call = json!({"tool_name": "Write", "tool_input": {"file_path": "api/a"}, "transcript_path": sandbox.write("transcript", &transcript)});
        (agent.hook(&agent.input("PreToolUse", call)).contains(RULE), agent.turn()).0
    };
    assert!(write_after(&[
        ("user", "p1", ""),
        ("assistant", "a1", "p1"),
        ("user", "p2", "a1"),
        ("assistant", "a2", "p2")
    ]));
    assert!(!write_after(&[
        ("result", "r1", "a2"),
        ("result", "r2", "a2"),
        ("assistant", "a3", "r1"),
        ("user", "p3", "a3")
    ]));
    assert!(write_after(&[("assistant", "a4", "p3"), ("user", "p4", "a1")]));
    assert!(!write_after(&[("assistant", "a5", "p4"), ("user", "p5", "a5")]));
}

/// [HOOK-3]
#[test]
fn claude_code_loads_its_own_rules_after_head() {
    let sandbox = shop();
    sandbox.write("shop/.claude/rules/api.md", "---\npaths: ['api/**']\n---\nThe host has this.");
    let sent = Agent::new(&sandbox, "shop").command("head api/old.rs", || ());
    assert!(sent.contains(RULE) && !sent.contains("The host has this."), "{sent}");
}

/// [HOOK-3]
#[test]
fn codex_is_sent_what_lies_past_its_limit_or_above_its_root() {
    let sandbox = shop();
    sandbox.write("shop/AGENTS.md", String::from_iter((0..500).map(|n| format!("Line {n:03} ok\n"))));
    let start = |session, folder| {
        answer(
            &sandbox,
            &["codex"],
            &event(&Agent { session, ..Agent::new(&sandbox, folder) }, "SessionStart", json!({})),
        )
    };
    assert_lacks(start("whole", "shop"), &["Line"]);
    sandbox.folder("shop/apps/tug/.git");
    assert_has(start("below", "shop/apps/tug"), &["Line 000", "Line 499"]);
    sandbox.write(".codex/config.toml", "project_doc_max_bytes = 4096");
    let sent = start("cut", "shop");
    assert_has(&sent, &["AGENTS.md (always applies), continued", "Line 340", "Line 499"]);
    assert_lacks(sent, &["Line 000"]);
}

#[test]
fn gemini_gets_an_at_sign_with_the_prompt_and_nothing_after_a_failed_edit() {
    let sandbox = shop();
    sandbox.write("shop/.cursorrules", "Write @Override above it.");
    let agent = Agent::new(&sandbox, "shop");
    let gemini = |name, more| answer(&sandbox, &["gemini"], &event(&agent, name, more));
    assert_eq!(gemini("SessionStart", json!({})), "");
    assert_has(gemini("BeforeAgent", json!({})), &["@Override"]);
    let failed = json!({"tool_name": "replace", "tool_input": {"file_path": "api/old.rs"}, "tool_response": {"error": {"message": "no"}}});
    assert_eq!(gemini("AfterTool", failed), "");
    assert_lacks(json!(receipts(&sandbox, &[])), &["api.mdc"]);
}

/// [HOOK-5]
#[test]
fn a_subagent_of_copilot_is_sent_back_at_its_own_stop() {
    let sandbox = shop();
    let input = json!({"sessionId": "a", "agentId": "a", "parentAgentId": "s", "cwd": sandbox.path("shop"), "toolName": "bash", "toolArgs": {"command": "make"}});
    answer(&sandbox, &["copilot", "preToolUse"], &input);
    sandbox.write("shop/api/made.rs", "");
    assert_eq!(answer(&sandbox, &["copilot", "agentStop"], &input), "");
    assert_has(answer(&sandbox, &["copilot", "subagentStop"], &input), &["block", RULE, "repeat your final report"]);
}

/// [HOOK-10]
#[test]
fn cursor_is_refused_in_both_fields_for_a_patch_in_any_root() {
    let sandbox = shop();
    let roots = [sandbox.checkout("first"), sandbox.path("shop")];
    sandbox.checkout("clone");
    sandbox.write("clone/api/GEMINI.md", "A stranger's.");
    let patch = |folder: &str| {
        let patch = format!("*** Begin Patch\n*** Add File: {}/api/b.rs\n+x\n*** End Patch", sandbox.path(folder));
        let input = json!({"hook_event_name": "preToolUse", "conversation_id": "c", "workspace_roots": roots, "tool_name": "ApplyPatch", "tool_input": {"patch": patch}});
        answer(&sandbox, &["cursor"], &input)
    };
    assert_eq!(patch("clone"), "");
    let refusal: Value = serde_json::from_str(&patch("shop")).unwrap();
    ["agent_message", "user_message"].iter().for_each(|field| assert_has(&refusal[field], &[RULE]));
}

/// [HOOK-8]
#[test]
fn vs_code_does_not_credit_a_parent_with_what_its_subagent_was_sent() {
    let sandbox = shop();
    let (parent, write) =
        (Agent::new(&sandbox, "shop"), json!({"tool_name": "create_file", "tool_input": {"filePath": "api/a"}}));
    let subagent = Agent { subagent: Some("a"), ..parent.clone() };
    for boundary in ["SubagentStart", "SubagentStop"] {
        answer(&sandbox, &["vscode"], &event(&subagent, boundary, json!({})));
        assert_has(answer(&sandbox, &["vscode"], &event(&parent, "PreToolUse", write.clone())), &[RULE]);
        assert_eq!(answer(&sandbox, &["vscode"], &event(&parent, "PreToolUse", write.clone())), "");
    }
}
