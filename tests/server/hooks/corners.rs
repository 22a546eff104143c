//! Delivery where several checkouts, contexts or limits meet; and the work that a hook must not do.

use super::changes::repository;
use super::speaker::Speaker;
use super::*;

fn put(sandbox: &Sandbox, path: &str) {
    sandbox.write(&format!("shop/{path}"), path);
}

fn long(word: &str, lines: usize) -> String {
    (0..lines).map(|n| format!("{word} {n:04} stays in its place, and whole.\n")).collect()
}

fn state(sandbox: &Sandbox, folder: &str) -> String {
    sandbox
        .files(&format!("config/hooks/{folder}"))
        .into_values()
        .map(|bytes| String::from_utf8(bytes).unwrap())
        .collect()
}

#[test]
fn without_guardrails_about_files_a_look_comes_before_a_command_only_once_git_has_moved() {
    let sandbox = shop();
    sandbox.write("shop/.mcp-guide/guardrails/npm.yaml", "message: m\ncommand: [npm]");
    let agent = Agent::new(&sandbox, "shop");
    let is_seen_before = |name: &str| {
        put(&sandbox, name);
        agent.shell("./make");
        state(&sandbox, "changes").contains(name)
    };
    let end =
        || agent.hook(&agent.input("PostToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "./make"}})));
    assert!(is_seen_before("first.txt"));
    end();
    assert!(!is_seen_before("second.txt"));
    end();
    put(&sandbox, ".git/logs/HEAD");
    assert!(is_seen_before("third.txt"));
    sandbox.write("shop/.git/logs/HEAD", "");
    assert!(!is_seen_before("fourth.txt"), "the last command still runs");
}

#[test]
fn nothing_stays_owed_once_all_has_been_sent_folded_or_named() {
    let sandbox = shop();
    sandbox.write("shop/.mcp-guide/config.yaml", "send-budget: 20000");
    for (name, text) in [("a", long("Start", 300)), ("b", long("Start", 3)), ("c", long("Huge", 2_000))] {
        sandbox.write(&format!("shop/.clinerules/{name}.md"), text);
    }
    let agent = Agent::new(&sandbox, "shop");
    agent.start();
    assert_has(state(&sandbox, "contexts"), &["\"is_start_unfinished\":true"]);
    assert_has(agent.command("./make", || put(&sandbox, "api/a.rs")), &["Start 0299", RULE]);
    assert_has(state(&sandbox, "contexts"), &["\"is_start_unfinished\":false", "\"owed\":[]"]);
}

#[test]
fn what_a_commands_result_had_no_room_for_comes_at_the_stop_if_it_changed_the_file() {
    let sandbox = shop();
    for (name, word) in [("a", "Route"), ("b", "Path")] {
        sandbox
            .write(&format!("shop/.cursor/rules/{name}.mdc"), format!("---\nglobs: api/**\n---\n{}", long(word, 150)));
    }
    let (writer, reader) = (fresh(&sandbox, "writer"), fresh(&sandbox, "reader"));
    assert_has(reader.command("tail api/old.rs; ./make", || put(&sandbox, "b.txt")), &["Path 0000"]);
    assert_eq!(reader.event("Stop"), "");
    assert_lacks(writer.command("./make", || put(&sandbox, "api/a.rs")), &["Route 0149"]);
    assert_has(writer.event("Stop"), &["Before you finish: api/a.rs", "a.mdc"]);
}

#[test]
fn a_message_names_only_the_files_whose_rules_it_sends_or_names() {
    let sandbox = shop();
    sandbox.write("shop/.mcp-guide/config.yaml", "send-budget: 4000");
    rule(&sandbox, "web", "Name each colour.");
    rule(&sandbox, "lib", &long("Item", 400));
    let agent = Agent::new(&sandbox, "shop");
    agent.insist("api/a.rs");
    let message =
        agent.command("./make", || ["api/b.rs", "lib/b.rs", "web/b.rs"].iter().for_each(|it| put(&sandbox, it)));
    assert_has(message, &["rules for lib/b.rs, web/b.rs."]);
    let of_lib = receipts(&sandbox, &["lib"]).into_iter().find(|line| line["event"] == "write").unwrap();
    assert_has(&of_lib["why"], &["too long"]);
}

#[test]
fn a_receipt_names_the_rule_that_holds_anothers_text() {
    let sandbox = shop();
    sandbox.write("shop/api/AGENTS.md", format!("{RULE}\nAnd test it."));
    Agent::new(&sandbox, "shop").insist("api/a.rs");
    assert_has(Value::from(receipts(&sandbox, &[])), &["within api/AGENTS.md"]);
}

#[test]
fn each_clone_and_submodule_is_looked_at_and_another_worktree_only_where_a_command_names_it() {
    let sandbox = shop();
    sandbox.checkout("shop/api/module");
    sandbox.write("shop/.gitmodules", "path = api/module");
    sandbox.worktree("shop", "shop/other");
    ["one.rs", "api/module/two.rs"].iter().for_each(|it| put(&sandbox, it));
    let agent = Agent::new(&sandbox, "shop");
    agent.command("./make", || {
        ["one.rs", "api/module/two.rs"]
            .iter()
            .for_each(|it| std::fs::remove_file(sandbox.path(&format!("shop/{it}"))).unwrap());
        put(&sandbox, "other/three.rs");
    });
    assert_eq!(wrote(&sandbox), ["api/module/two.rs", "one.rs"]);
    agent.command("echo > other/four.rs", || put(&sandbox, "other/four.rs"));
    let all =
        String::from_iter(sandbox.files("config/receipts").into_values().map(|it| String::from_utf8(it).unwrap()));
    let is_written = |name: &str| all.lines().any(|line| line.contains(name) && line.contains("\"write\""));
    assert!(is_written("four.rs") && !is_written("three.rs"));
}

#[test]
fn another_contexts_write_hides_none_of_this_ones_and_the_list_of_them_is_bounded() {
    let sandbox = shop();
    let (ours, theirs) = (fresh(&sandbox, "ours"), fresh(&sandbox, "theirs"));
    let write = |name: &str| theirs.tool("Write", json!({"file_path": name}), || put(&sandbox, name));
    assert_has(ours.command("./make", || drop((put(&sandbox, "api/a.rs"), write("b.rs")))), &[RULE]);
    ours.command("./make", || drop(write("theirs.rs")));
    assert_eq!(receipts(&sandbox, &["theirs.rs"]).iter().filter(|line| line["context"] == "ours").count(), 0);
    let claims = sandbox.files("config/hooks/changes").into_keys().find(|name| !name.contains('.')).unwrap();
    for (name, is_kept) in [("c.rs", true), ("d.rs", false)] {
        sandbox.write(&claims, "\n".repeat((1 << 20) + usize::from(!is_kept)));
        write(name);
        assert_eq!(sandbox.read(&claims).len() > 1 << 20, is_kept);
    }
}

#[test]
fn a_write_through_a_link_has_the_rules_of_where_it_lands() {
    let sandbox = shop();
    sandbox.link("api", "shop/alias");
    let agent = Agent::new(&sandbox, "shop");
    agent.insist("alias/a.rs");
    agent.tool("Write", json!({"file_path": "alias/a.rs"}), || put(&sandbox, "api/a.rs"));
    assert_has(receipts(&sandbox, &[]).last().unwrap(), &["\"write\"", "api.mdc"]);
}

#[test]
fn a_removed_file_has_its_own_rules_and_a_read_of_no_file_has_none() {
    let sandbox = shop();
    sandbox.write("shop/.cursor/rules/rs.mdc", "---\nglobs: '*.rs'\n---\nNo unsafe.");
    assert_has(fresh(&sandbox, "a").shell("rm api/old.rs"), &["No unsafe."]);
    assert_eq!(fresh(&sandbox, "b").read("api/none.rs"), "");
}

#[test]
fn a_new_file_does_not_make_an_old_one_with_a_deleted_files_name_a_moved_one() {
    let sandbox = shop();
    ["a/mod.rs", "api/mod.rs"].iter().for_each(|it| put(&sandbox, it));
    Agent::new(&sandbox, "shop").command("./make", || {
        std::fs::remove_file(sandbox.path("shop/a/mod.rs")).unwrap();
        put(&sandbox, "api/new.rs");
    });
    assert_eq!(wrote(&sandbox), ["a/mod.rs", "api/new.rs"]);
}

#[test]
#[ignore = "needs git"]
fn an_edit_that_keeps_the_size_is_the_agents_and_a_stash_that_it_applies_is_not() {
    let sandbox = repository();
    sandbox.write("shop/api/b.rs", "the person's");
    sandbox.git("shop", &["stash", "-q"]);
    let agent = Agent::new(&sandbox, "shop");
    agent.command("./make", || drop(sandbox.git("shop", &["stash", "apply", "-q"])));
    assert!(wrote(&sandbox).is_empty());
    agent.command("./make", || {
        std::fs::remove_file(sandbox.path("shop/api/c.rs")).unwrap();
        sandbox.write("shop/api/old.rs", "new");
        put(&sandbox, "c.rs");
    });
    assert_eq!(wrote(&sandbox), ["api/c.rs", "api/old.rs", "c.rs"]);
}

#[test]
#[ignore = "slow: it writes 10,000 files"]
fn past_the_limit_of_receipts_a_file_with_a_rule_still_has_its_own() {
    let sandbox = shop();
    Agent::new(&sandbox, "shop").command("./make", || {
        (0..10_001).for_each(|number| drop(std::fs::File::create(sandbox.path(&format!("shop/{number}")))));
        put(&sandbox, "api/z.rs");
    });
    assert_has(Value::from(receipts(&sandbox, &["api"])), &["\"write\""]);
}

#[test]
fn a_rehearsal_has_each_part_of_a_long_rule_and_a_torn_receipt_is_counted() {
    let sandbox = shop();
    rule(&sandbox, "api", &long("Route", 300));
    assert_has(sandbox.run_in("shop", &["explain", "api/a.rs", "--host", "kiro"]).out, &["Route 0000", "Route 0299"]);
    sandbox.write("config/receipts/2026-01-01.jsonl", "{\n");
    assert_has(sandbox.run_in("shop", &["receipts"]).err, &["1 line could not be read"]);
}

#[test]
fn init_says_that_a_start_is_too_large_only_if_it_is() {
    let sandbox = shop();
    let is_said = |bytes: usize| {
        sandbox.write("shop/.clinerules/a.md", "a".repeat(bytes));
        sandbox.run_in("shop", &["init", "claude-code", "--dry-run"]).out.contains("exceeds its limit of 9300")
    };
    assert_eq!([9_300, 9_301].map(is_said), [false, true]);
}

#[test]
fn a_packs_rule_is_sent_whatever_the_person_lets_git_ignore() {
    let sandbox = shop();
    sandbox.write("house/.cursor/rules/house.mdc", "---\nglobs: web/**\n---\nName each colour.");
    assert!(sandbox.run_in("shop", &["pack", "add", "house", "../house"]).ok);
    sandbox.write(".config/git/ignore", "house.mdc");
    assert_has(Agent::new(&sandbox, "shop").write("web/a.css"), &["Name each colour."]);
}

#[test]
fn install_writes_through_no_link_that_leads_nowhere() {
    let sandbox = shop();
    sandbox.link("none/mcp.json", "shop/.mcp.json");
    assert_has(sandbox.run_in("shop", &["install", "claude-code"]).err, &["leads to nothing"]);
}

#[test]
fn a_prompt_after_a_return_is_the_persons_only_once_the_model_has_acted() {
    let sandbox = shop();
    for (session, acts) in [("acts", true), ("waits", false)] {
        let npm = sandbox.write("shop/.mcp-guide/guardrails/npm.yaml", "message: m\ncommand: [npm]");
        let gemini = Speaker::new(&sandbox, "gemini", session);
        gemini.prompt("Go");
        gemini.propose("./make");
        put(&sandbox, &format!("api/{session}.rs"));
        std::fs::remove_file(npm).unwrap();
        assert_has(gemini.stop(), &[RULE]);
        acts.then(|| gemini.propose("ls"));
        gemini.prompt("Go on");
        assert_eq!(gemini.propose("npm i").is_empty(), acts);
    }
}

#[test]
fn a_breach_takes_its_room_from_the_rules_beside_it_as_if_it_were_escaped() {
    let sandbox = shop();
    rule(&sandbox, "api", &long("Route", 400));
    for id in 0..3 {
        sandbox.write(
            &format!("shop/.mcp-guide/guardrails/{id}.yaml"),
            format!("message: {}\ntext: word", "<".repeat(900)),
        );
    }
    let message = Speaker::new(&sandbox, "qwen", "word").save_by("run_shell_command", "api/a.txt");
    let (lead, rules) = message.split_once("This repository's rules").unwrap();
    assert!((8_000..10_000).contains(&(2 * lead.len() + rules.len())), "{} {}", lead.len(), rules.len());
}

#[test]
fn what_a_host_loads_with_a_read_it_loads_only_for_its_main_agents_own_reads() {
    let sandbox = shop();
    sandbox.write("shop/.claude/rules/rs.md", "---\npaths: ['**/*.rs']\n---\nNo unsafe.");
    sandbox.write("shop/api/.claude/rules/rs.md", "---\npaths: ['**/*.rs']\n---\nNo panics.");
    sandbox.write("shop/api/CLAUDE.md", "Be brief.");
    sandbox.write("shop/.claude/rules/odd.md", "\n---\npaths: ['**/*.rs']\n---\nNo macros.");
    let copilot = Speaker::new(&sandbox, "copilot", "s");
    assert_has(copilot.with(json!({"agentId": "a"})).read("api/old.rs"), &["No unsafe."]);
    assert_has(copilot.read("api/old.rs"), &["No panics.", "No macros."]);
    let claude = |session| Speaker::new(&sandbox, "claude-code", session);
    assert_has(claude("tail").after("Bash", &json!({"command": "tail api/old.rs"})), &["No unsafe.", "Be brief."]);
    assert_has(claude("below").in_folder("shop/api").read("old.rs"), &["No unsafe."]);
}

#[test]
fn a_subagents_context_is_named_after_its_parents_and_its_turns_need_no_event() {
    let sandbox = shop();
    let helper = Speaker::new(&sandbox, "opencode", "a").with(json!({"rootID": "s"}));
    helper.write("api/a.rs");
    assert_eq!(receipts(&sandbox, &[])[0]["context"], "s/a");
    let helper = Speaker::new(&sandbox, "qwen", "s").with(json!({"agent_id": "a"}));
    assert_eq!([(); 2].map(|()| helper.write("api/a.rs").is_empty()), [false, true]);
}

#[test]
fn a_command_that_the_host_moved_to_the_background_is_followed() {
    let sandbox = shop();
    let claude = Speaker::new(&sandbox, "claude-code", "s");
    claude.propose("./make");
    claude.with(json!({"tool_response": {"backgroundTaskId": "b"}})).after("Bash", &json!({"command": "./make"}));
    std::thread::sleep(std::time::Duration::from_millis(20));
    put(&sandbox, "api/a.rs");
    assert_has(claude.stop(), &[RULE]);
}

#[test]
fn antigravity_is_told_of_a_breach_at_its_next_turn_and_has_matchers_only_for_tools() {
    let sandbox = shop();
    sandbox.write("shop/.mcp-guide/guardrails/word.yaml", "message: m\ntext: word");
    let (speaker, make) = (Speaker::new(&sandbox, "antigravity", "s"), json!({"command": "./make"}));
    speaker.before("run_command", &make);
    put(&sandbox, "word");
    assert_eq!(speaker.after("run_command", &make), "");
    assert_has(speaker.end_turn(), &["`word`"]);
    sandbox.run_in("shop", &["install", "antigravity"]);
    let hooks: Value = serde_json::from_str(&sandbox.read("shop/.agents/hooks.json")).unwrap();
    assert_eq!(["PreToolUse", "Stop"].map(|event| hooks["mcp-guide"][event][0]["hooks"].is_array()), [true, false]);
}

#[test]
fn cursor_loads_only_its_own_rules_that_always_apply() {
    let sandbox = shop();
    sandbox.write("shop/.cursor/rules/odd.mdc", "\n---\nalwaysApply: true\n---\nBe brief.");
    assert_has(Speaker::new(&sandbox, "cursor", "s").start(), &["Be brief."]);
}

#[test]
fn without_state_a_host_that_takes_no_context_before_a_write_has_the_rule_after_it() {
    let sandbox = shop();
    sandbox.write("config/hooks", "a file is in the folder's place");
    let after =
        |host, tool| Speaker::new(&sandbox, host, "s").after(tool, &json!({"path": "api/old.rs"})).contains(RULE);
    assert!(after("gemini", "write_file") && !after("claude-code", "Write"));
}

#[test]
fn a_rule_on_request_with_no_description_is_only_named() {
    let sandbox = shop();
    sandbox.write("shop/.windsurf/rules/release.md", "---\ntrigger: model_decision\n---\nTag it.");
    assert_has(Agent::new(&sandbox, "shop").start(), &[": release."]);
}

#[test]
#[ignore = "needs git, and waits for files to count as settled"]
fn a_server_sees_a_change_of_what_git_ignores_or_tracks() {
    let sandbox = repository();
    ["web", "lib"].iter().for_each(|folder| put(&sandbox, &format!("{folder}/AGENTS.md")));
    sandbox.write("shop/.gitignore", "web/\nlib/\n");
    std::thread::sleep(std::time::Duration::from_millis(2_200));
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop"));
    let mut is_served = |folder: &str| {
        let rules = client.text("get_rules", json!({"paths": [format!("{folder}/a.rs")]}));
        rules.lines().any(|line| line == format!("{folder}/AGENTS.md"))
    };
    assert!(!is_served("web") && !is_served("lib"));
    sandbox.git("shop", &["add", "-f", "lib"]);
    assert!(is_served("lib"));
    sandbox.write("shop/.gitignore", "");
    assert!(is_served("web"));
}

#[test]
fn one_look_covers_at_most_256_checkouts() {
    let sandbox = Sandbox::new();
    (0..257).for_each(|number| drop(sandbox.checkout(&format!("shop/{number}"))));
    Agent::new(&sandbox, "shop").shell("./make");
    assert_eq!(names_in(&sandbox, "config/hooks/changes").len(), 256);
}
