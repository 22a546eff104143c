//! What only a host's own files show: turns, compactions, subagents, limits and approvals.

use super::speaker::Speaker;
use super::*;

fn append(sandbox: &Sandbox, name: &str, line: &str) -> String {
    let old = std::fs::read_to_string(sandbox.path(name)).unwrap_or_default();
    sandbox.write(name, format!("{old}{line}\n"))
}

const REMOVAL: &str = r#"{"$patch":{"removeIds":["1"]}}"#;

fn geminis_turn(id: &str, tool: &str, path: &str) -> String {
    let patch = format!("*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch");
    json!({"type": "gemini", "id": id, "toolCalls": [{"name": tool, "args": {"path": path, "content": "new", "command": patch}}]}).to_string()
}

/// [HOOK-2] [HOOK-4]
#[test]
fn geminis_transcript_shows_its_turns_and_compactions() {
    let sandbox = shop();
    let add = |line: &str| append(&sandbox, "chats/main.jsonl", line);
    let gemini = Speaker::new(&sandbox, "gemini", "s").with(json!({"transcript_path": add(REMOVAL)}));
    gemini.start();
    add(&geminis_turn("1", "write_file", "api/a.rs"));
    assert_has(gemini.write("api/a.rs"), &[RULE]);
    assert_has(gemini.write("api/b.rs"), &["this turn's other results"]);
    add(&geminis_turn("2", "write_file", "api/a.rs"));
    add(r#"{"$patch":{"other":1}}"#);
    assert_eq!(gemini.write("api/a.rs"), "");

    // A resume names a new transcript, and then goes on with the old one, whose first patch is no compaction.
    gemini.with(json!({"source": "resume", "transcript_path": sandbox.write("chats/new.jsonl", "")})).start();
    add(r#"{"$set":{"sessionId":"s"}}"#);
    add(REMOVAL);
    assert_eq!(gemini.write("api/a.rs"), "");
    add(REMOVAL);
    assert_has(gemini.write("api/a.rs"), &[RULE]);
}

#[test]
fn a_call_is_of_the_gemini_subagent_whose_transcript_has_it() {
    let sandbox = shop();
    let main = append(&sandbox, "chats/main.jsonl", &geminis_turn("1", "write_file", "api/a.rs"));
    append(&sandbox, "chats/s/helper.jsonl", &geminis_turn("7", "write_file", "api/b.rs"));
    append(&sandbox, "chats/s/reader.jsonl", &geminis_turn("8", "read_file", "api/b.rs"));
    let gemini = Speaker::new(&sandbox, "gemini", "s").with(json!({"transcript_path": main}));
    ["api/a.rs", "api/b.rs"].iter().for_each(|path| assert_has(gemini.write(path), &[RULE]));
    assert_eq!(Vec::from_iter(receipts(&sandbox, &[]).iter().map(|line| line["context"].clone())), ["s", "s/helper"]);
}

/// [HOOK-4]
#[test]
fn copilots_compaction_in_the_background_is_its_main_agents_alone() {
    let (sandbox, events) = (shop(), ".copilot/session-state/s/events.jsonl");
    let main = Speaker::new(&sandbox, "copilot", "s");
    let helper = main.with(json!({"agentId": "a"}));
    append(&sandbox, events, "{}");
    [&main, &helper].iter().for_each(|it| assert_has(it.insist("api/a.rs"), &[RULE]));
    append(&sandbox, events, r#"{"type":"session.compaction_complete"}"#);
    assert_eq!(helper.write("api/a.rs"), "");
    assert_has(main.write("api/a.rs"), &[RULE]);
}

/// [HOOK-2]
#[test]
fn a_refusal_of_which_codex_printed_only_the_start_is_given_again() {
    let sandbox = shop();
    let turn = |shown: &str| {
        append(
            &sandbox,
            "rollout.jsonl",
            &format!("{}\n{{\"payload\":{{\"type\":\"token_count\"}},\"n\":{}}}", json!(shown), shown.len()),
        )
    };
    let codex = Speaker::new(&sandbox, "codex", "s").with(json!({"transcript_path": turn("")}));
    turn(codex.write("api/a.rs").lines().next().unwrap());
    assert_has(codex.write("api/a.rs"), &[RULE]);
}

/// [HOOK-3]
#[test]
#[cfg(unix)]
fn codexs_limit_is_the_projects_too_and_is_shared_by_its_files() {
    let sandbox = shop();
    let lines = |word: &str| String::from_iter((0..200).map(|n| format!("{word} number {n:03} stays.\n")));
    sandbox.write("shop/AGENTS.md", lines("Top"));
    sandbox.write("shop/api/AGENTS.md", lines("Api"));
    sandbox.write("shop/api/CLAUDE.md", "Be brief.");
    let start = |session| Speaker::new(&sandbox, "codex", session).in_folder("shop/api").start();
    sandbox.write("limit/config.toml", "project_doc_max_bytes = 6500");
    sandbox.link("../limit", "shop/.codex");
    assert_lacks(start("a link is not followed"), &["number"]);
    std::fs::remove_file(sandbox.path("shop/.codex")).unwrap();
    sandbox.write("shop/.codex/config.toml", sandbox.read("limit/config.toml"));
    let sent = start("s");
    assert_has(&sent, &["Api number 199"]);
    assert_lacks(&sent, &["Top number", "Api number 000"]);
}

#[test]
#[cfg(unix)]
fn doctor_counts_only_codexs_approvals_of_this_file() {
    let sandbox = shop();
    sandbox.link(program(), "bin/mcp-guide");
    sandbox.write("bin/codex", "");
    let run = |words: &[&str]| {
        Output::of(sandbox.command(words).current_dir(sandbox.path("shop")).env("PATH", sandbox.path("bin")), b"")
    };
    assert!(run(&["install", "codex"]).ok);
    let is_approved = |file: &str, key: &str| {
        let states = (0..8).map(|n| format!("[hooks.state.'{}:{n}']\n{key} = 'a'\n", sandbox.path(file)));
        sandbox.write(".codex/config.toml", String::from_iter(states));
        !run(&["doctor"]).out.contains("not all approved")
    };
    let cases = [
        ("shop/.codex/hooks.json", "trusted_hash"),
        ("shop/.codex/hooks.json", "note"),
        ("other.json", "trusted_hash"),
    ];
    assert_eq!(cases.map(|(file, key)| is_approved(file, key)), [true, false, false]);
}

/// [HOOK-4]
#[test]
fn only_a_prompt_of_claude_codes_main_history_that_is_skipped_shows_a_rewind() {
    let skipping = |mut skipped: Value| {
        let sandbox = shop();
        let add = |record: Value| append(&sandbox, "t.jsonl", &record.to_string());
        let claude =
            Speaker::new(&sandbox, "claude-code", "s").with(json!({"transcript_path": add(json!({"uuid": "first"}))}));
        claude.insist("api/a.rs");
        (skipped["uuid"], skipped["parentUuid"]) = ("second".into(), "first".into());
        add(skipped);
        add(json!({"uuid": "third", "mentions": "first"}));
        add(json!({"type": "user", "uuid": "fourth", "parentUuid": "first"}));
        claude.write("api/a.rs").contains(RULE)
    };
    let records = [
        json!({"type": "user"}),
        json!({"type": "user", "isSidechain": true}),
        json!({"type": "user", "isMeta": true}),
        json!({"role": "user"}),
    ];
    assert_eq!(records.map(skipping), [true, false, false, false]);
}
