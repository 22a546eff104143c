use super::*;

/// [HOOK-1]
#[test]
fn a_write_is_refused_until_the_model_has_had_a_turn_with_its_rule() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    assert_lacks(agent.start(), &["Version each route."]);
    let refusal = agent.write("api/new.rs");
    assert!(refusal.starts_with("Nothing is wrong") && refusal.lines().next().unwrap().contains("repeat the write"));
    assert_has(refusal, &["Version each route.", ".cursor/rules/api.mdc"]);
    let beside = agent.write("api/other.rs");
    assert!(!beside.is_empty() && !beside.contains("Version each route."));
    agent.turn();
    assert_eq!([agent.write("api/new.rs"), agent.write("api/other.rs"), agent.read("api/old.rs")], ["", "", ""]);
}

/// [HOOK-2] [HOOK-8]
#[test]
fn a_compaction_a_subagent_and_another_session_each_start_afresh() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    assert_has(agent.read("api/old.rs"), &["Version each route."]);
    agent.turn();
    for other in [Agent { subagent: Some("a"), ..agent.clone() }, Agent { session: "t", ..agent.clone() }] {
        assert_eq!(other.insist("api/new.rs").len(), 1);
        other.event("PreCompact");
        assert_eq!(agent.write("api/new.rs"), "");
    }
    agent.event("PreCompact");
    assert_has(agent.write("api/new.rs"), &["Version each route."]);
}

/// [HOOK-3]
#[test]
fn a_text_comes_once_whichever_files_hold_it_and_not_if_the_host_loads_it() {
    let sandbox = shop();
    let long = "Keep each handler under forty lines, and give each error a code of its own.";
    sandbox.write("shop/CLAUDE.md", "The host has this.");
    sandbox.write("shop/.cursorrules", "The host has this.\r\n");
    sandbox.write("shop/GEMINI.md", format!("# All\n\n{long}\n\nAnd more."));
    sandbox.write(
        "shop/.kiro/steering/api.md",
        "---\ninclusion: fileMatch\nfileMatchPattern: api/**\n---\nVersion each route.\n",
    );
    sandbox.write("shop/.windsurf/rules/api.md", format!("---\ntrigger: glob\nglobs: api/**\n---\n{long}"));
    let agent = Agent::new(&sandbox, "shop");
    let sent = agent.start() + &agent.insist("api/new.rs").concat();
    assert_eq!(["The host has this.", long, "Version each route."].map(|it| sent.matches(it).count()), [0, 1, 1]);
}

/// [HOOK-3]
#[test]
fn a_changed_rule_is_new_unless_this_agent_changed_it() {
    let sandbox = shop();
    let (agent, file) = (Agent::new(&sandbox, "shop"), ".cursor/rules/api.mdc");
    agent.insist("api/new.rs");
    rule(&sandbox, "api", "Theirs.");
    assert_has(agent.insist("api/new.rs").concat(), &["Theirs."]);
    assert_eq!(agent.write(file), "");
    rule(&sandbox, "api", "Mine.");
    agent.hook(&agent.tool_input("PostToolUse", "Write", file, ""));
    assert_eq!(agent.write("api/new.rs"), "");
}

/// [HOOK-4]
#[test]
fn a_long_rule_comes_in_parts_and_past_the_total_rules_are_named() {
    let sandbox = shop();
    let lines = Vec::from_iter((0..2000).map(|n| format!("Line {n} of a rule that is très long.\n")));
    rule(&sandbox, "api", &lines.concat());
    sandbox.write("shop/api/GEMINI.md", "Too much. ".repeat(20_000));
    let refusals = Agent::new(&sandbox, "shop").insist("api/new.rs");
    assert!(refusals.len() == 3 && refusals.iter().all(|refusal| refusal.len() <= 36_000));
    let sent = refusals.concat();
    assert!(lines.iter().all(|line| sent.matches(line).count() == 1));
    assert!(sent.contains("api/GEMINI.md") && !sent.contains("Too much."));
    let named = receipts(&sandbox, &["api/new.rs"]).into_iter().find(|line| line["rule"] == "api/GEMINI.md");
    assert_eq!(named.unwrap()["how"], "unbriefed");
}

/// [HOOK-5]
#[test]
fn what_a_command_changed_sends_the_model_back_once() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    rule(&sandbox, "web", "Name each colour.");
    sandbox.write("shop/web/dirty.css", "");
    assert_eq!(agent.event("Stop"), "");

    agent.shell("make");
    sandbox.write("shop/api/made.rs", "");
    let back = agent.event("Stop");
    assert_has(&back, &["api/made.rs", "Version each route.", "repeat your final report"]);
    assert_lacks(back, &["Name each colour."]);
    assert_eq!(agent.event("Stop"), "");
}

#[test]
fn a_sweep_is_worth_one_short_return() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    (0..30).for_each(|n| rule(&sandbox, &format!("p{n}"), &format!("Rule {n}. ").repeat(200)));
    agent.shell("make format");
    (0..30).for_each(|n| drop(sandbox.write(&format!("shop/p{n}/a.rs"), "")));
    assert!((1..4_000).contains(&agent.event("Stop").len()));
    assert_eq!(agent.event("Stop"), "");
}

#[test]
fn a_plain_shell_command_counts_as_a_read_or_a_write() {
    let sandbox = shop();
    for (session, command) in ["cd api && cat > new.rs <<EOF\nx\nEOF", "sed -i s/a/b/ api/old.rs"].iter().enumerate() {
        let session = session.to_string();
        assert_has(
            Agent { session: &session, ..Agent::new(&sandbox, "shop") }.shell(command),
            &["Version each route."],
        );
    }
    let agent = Agent::new(&sandbox, "shop");
    assert_eq!(agent.shell("echo 'a > api/new.rs' 2>&1"), "");
    let read = json!({"tool_name": "Bash", "tool_input": {"command": "head -n 5 api/old.rs | wc"}});
    assert_has(agent.hook(&agent.input("PostToolUse", read)), &["Version each route."]);
}

#[test]
fn the_settings_choose_start_content_language_pages_and_documents() {
    let sandbox = shop();
    sandbox.doc("context/plan.md", "We sell hats.");
    sandbox.doc("context/sql.md", "---\nglobs: '*.sql'\n---\nName each column.");
    let agent = Agent::new(&sandbox, "shop");
    let start = agent.start();
    assert!(start.contains("get_content") && start.len() < 300, "{start}");
    assert_eq!(agent.write("a.rs"), "");
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop"));
    client.ok("use_project_profile", json!({"profile": "rust"}));
    client.flag("start-content", "context/plan");
    let agent = Agent { session: "t", ..agent };
    assert_has(agent.start(), &["We sell hats."]);
    assert_has(agent.insist("a.rs").concat(), &["guide://lang/rust"]);
    assert_has(agent.insist("a.sql").concat(), &["Name each column."]);
    sandbox.doc("context/sql.md", "---\nglobs: '*.sql'\n---\nIndex each key, too.");
    assert_has(agent.insist("a.sql").concat(), &["Index each key"]);
}

/// [HOOK-1]
#[test]
fn without_hook_hold_nothing_is_refused_and_the_rule_follows_the_write() {
    let sandbox = shop();
    sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop")).flag("hook-hold", false);
    let agent = Agent::new(&sandbox, "shop");
    assert_eq!(agent.write("api/new.rs"), "");
    assert_has(agent.hook(&agent.tool_input("PostToolUse", "Write", "api/new.rs", "")), &["Version each route."]);
    assert_eq!(receipts(&sandbox, &["api/new.rs"])[0]["why"], "hook-hold is off");
}

/// [HOOK-10]
#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn only_the_repository_that_the_context_began_in_has_a_say() {
    let sandbox = Sandbox::new();
    for (folder, text) in [("shop", "Ours."), ("shop/vendor/clone", "A stranger's."), ("other", "A stranger's.")] {
        sandbox.write(&format!("{folder}/api/GEMINI.md"), text);
        for step in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]] {
            sandbox.git(folder, step);
        }
    }
    sandbox.git("shop", &["worktree", "add", "-q", "../tree"]);
    sandbox.write("tree/api/GEMINI.md", "The worktree's.");
    sandbox.git("shop", &["-c", "protocol.file.allow=always", "submodule", "add", "-q", "../other", "module"]);
    sandbox.write("shop/module/api/GEMINI.md", "The submodule's.");
    let agent = Agent::new(&sandbox, "shop");
    agent.start();
    assert_eq!([agent.write("../other/api/a"), agent.write("vendor/clone/api/a")], ["", ""]);
    assert_eq!(Agent::new(&sandbox, "other").write("api/a"), "");
    assert_has(agent.write("../tree/api/a"), &["The worktree's."]);
    assert_has(agent.write("module/api/a"), &["The submodule's."]);
}

/// [HOOK-10]
#[test]
fn a_subagent_that_starts_in_a_stranger_s_clone_trusts_what_its_parent_does() {
    let sandbox = shop();
    sandbox.checkout("other");
    sandbox.write("other/api/GEMINI.md", "A stranger's.");
    Agent::new(&sandbox, "shop").start();
    let subagent = Agent { subagent: Some("helper"), ..Agent::new(&sandbox, "other") };
    assert_eq!(subagent.write("api/a"), "");
    assert_has(subagent.write("../shop/api/a"), &["Version each route."]);
}
