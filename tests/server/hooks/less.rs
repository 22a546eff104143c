//! The least that applies, the repository's own first. [HOOK-3] [HOOK-4]

use super::*;

fn paragraph(topic: &str) -> String {
    format!("Mind the {topic}. ").repeat(20).trim_end().into()
}

#[test]
fn a_paragraph_comes_once_for_the_same_files_unless_that_could_turn_its_meaning() {
    let sandbox = shop();
    let [loaded, sent, lead_in, led_to, code] = ["loaded", "sent", "lead", "led", "code"].map(paragraph);
    let kept = format!("# Heading\n\nShort.\n\n{lead_in}:\n\n{led_to}\n\n## Code\n\n```\n{code}\n```\n\n");
    sandbox.write("shop/CLAUDE.md", format!("{kept}{loaded}\n\nOnly here."));
    sandbox.write("shop/api/GEMINI.md", format!("{sent}\n\nOnly in Gemini's."));
    rule(&sandbox, "api", &format!("{kept}{loaded}\n\n{}\n\n{RULE}", sent.replacen(' ', "\n", 1)));
    rule(&sandbox, "web", &format!("{sent}\n\nName each colour."));
    let agent = Agent::new(&sandbox, "shop");
    agent.start();
    let refusal = agent.insist("api/new.rs").concat();
    assert_has(&refusal, &[kept.trim_end(), RULE, "Only in Gemini's.", "[Left out: the same text as in CLAUDE.md.]"]);
    assert_eq!(["the loaded.", "the sent."].map(|words| refusal.contains(words)), [false, true]);
    assert_eq!(refusal.matches("sent.").count(), 20);
    assert_has(agent.insist("web/a.css").concat(), &[&sent]);
}

#[test]
fn the_same_words_for_another_folder_are_another_rule() {
    let sandbox = shop();
    ["one", "two"]
        .iter()
        .for_each(|it| drop(sandbox.write(&format!("shop/{it}/GEMINI.md"), "Never edit this folder.")));
    let agent = Agent::new(&sandbox, "shop");
    assert_has(agent.insist("one/a").concat(), &["one/GEMINI.md", "Never edit"]);
    assert_has(agent.insist("two/a").concat(), &["two/GEMINI.md", "Never edit"]);
    let both =
        sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop")).text("get_rules", json!({"paths": ["one/a", "two/a"]}));
    assert_has(both, &["is in one/", "is in two/"]);
}

#[test]
fn a_file_that_only_imports_or_links_is_no_rule_of_its_own() {
    let sandbox = shop();
    sandbox.write("shop/CLAUDE.md", "@AGENTS.md\n");
    sandbox.write("shop/AGENTS.md", "Scripts are in @package.json");
    sandbox.write("shop/package.json", "{}");
    sandbox.write("shop/pay/CLAUDE.md", "@AGENTS.md");
    sandbox.write("shop/pay/AGENTS.md", "Count in cents.");
    sandbox.write("shop/pay/a.rb", "");
    let agent = Agent::new(&sandbox, "shop");
    assert_lacks(agent.start() + &agent.read("pay/a.rb"), &["Scripts are in", "Count in cents."]);
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop"));
    assert_lacks(client.text("get_rules", json!({"paths": ["pay/a.rb"]})), &["@AGENTS.md"]);
    #[cfg(unix)]
    {
        sandbox.write("shop/web/AGENTS.md", "Name each colour.");
        sandbox.link("AGENTS.md", "shop/web/CLAUDE.md");
        assert_has(client.text("get_rules", json!({"paths": ["web/a"]})), &["--- web/AGENTS.md (AGENTS.md;"]);
    }
}

fn with_pack(rules: usize, more: &str) -> Sandbox {
    let sandbox = shop();
    sandbox.write("shop/.mcp-guide/config.yaml", format!("packs: {{big: {{path: ../big}}}}\n{more}"));
    for n in 0..rules {
        let text = format!("---\nalwaysApply: true\n---\n{}", format!("Pack rule {n:03}. ").repeat(400));
        sandbox.write(&format!("shop/.mcp-guide/packs/big/r{n:03}.mdc"), text);
    }
    sandbox
}

#[test]
fn a_pack_never_displaces_the_repositorys_own_rule() {
    let sandbox = with_pack(150, "profiles: [rust]");
    let refusals = Agent::new(&sandbox, "shop").insist("api/new.rs");
    assert!(refusals[0].trim_end().ends_with(RULE), "{}", refusals[0]);
    assert!(refusals.concat().len() < 132_000);
    assert_has(refusals.concat(), &["too long to send", ".mcp-guide/packs/big/r1"]);
}

#[test]
fn the_budget_is_the_project_files_and_the_person_is_told_once() {
    let sandbox = with_pack(3, "send-budget: 7kb");
    let agent = Agent::new(&sandbox, "shop");
    let write = agent.tool_input("PreToolUse", "Write", "api/new.rs", "");
    assert_has(agent.notice(&write), &["no room", "packs/big/r000.mdc"]);
    assert_eq!(agent.notice(&write), "");
    assert_eq!(fresh(&sandbox, "t").insist("api/new.rs").concat().matches("from the pack big").count(), 1);
}

#[test]
fn what_a_start_has_no_room_for_follows_with_the_prompt_and_the_next_result() {
    let sandbox = shop();
    for n in 0..4 {
        let text = format!("---\nalwaysApply: true\n---\n{}", format!("Always rule {n}.\n").repeat(400));
        sandbox.write(&format!("shop/.cursor/rules/r{n}.mdc"), text);
    }
    sandbox.write("shop/.cursor/rules/r12.mdc", "---\ndescription: Cutting a release\n---\nTag it.");
    let agent = Agent::new(&sandbox, "shop");
    let sent = [agent.start(), agent.event("UserPromptSubmit"), agent.command("ls", || ())];
    assert!(sent.iter().all(|message| (1..=10_000).contains(&message.len())));
    assert_has(&sent[0], &["r12 (Cutting a release)"]);
    assert_eq!(sent.concat().matches("Always rule").count(), 1_600);
    agent.turn();
    assert_eq!(agent.write("notes.txt") + &agent.event("UserPromptSubmit"), "");
    assert_has(sandbox.run_in("shop", &["init", "claude-code"]).out, &["23996 bytes, which exceeds its limit of 9300"]);
    assert_has(sandbox.run_in("shop", &["check"]).err, &["23996 bytes, which exceeds its limit of 9300"]);
}

#[test]
fn each_text_says_whose_it_is() {
    let sandbox = shop();
    sandbox.write("shop/.mcp-guide/config.yaml", "profiles: [rust]");
    let refusal = Agent::new(&sandbox, "shop").write("a.rs");
    assert_has(&refusal, &["built in to mcp-guide, so the repository's own rules win"]);
    assert_lacks(refusal, &["this repository's rules"]);
    assert_has(sandbox.run_in("shop", &["explain", "a.rs"]).out.split("These don't").next().unwrap(), &["lang/rust"]);
}

#[test]
fn disable_can_name_hosts() {
    let sandbox = shop();
    sandbox.write("shop/GEMINI.md", "For Gemini alone.");
    let entries = "{file: GEMINI.md, except: [gemini]}, {file: .cursor, hosts: [codex]}, {file: a, hosts: [vim]}";
    sandbox.write("shop/.mcp-guide/config.yaml", format!("disable: [{entries}]"));
    let agent = Agent::new(&sandbox, "shop");
    let sent = agent.start() + &agent.write("api/a");
    assert!(sent.contains(RULE) && !sent.contains("For Gemini alone."), "{sent}");
    let input = agent.input("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "touch x > api/a"}}));
    assert_lacks(answer(&sandbox, &["codex"], &serde_json::from_slice(&input).unwrap()), &[RULE]);
    assert_has(sandbox.run_in("shop", &["check"]).out, &["there is no host `vim`"]);
}

#[test]
fn an_entry_that_names_hosts_can_be_dead_and_outlasts_the_removal_of_a_pack() {
    let sandbox = with_pack(1, "disable: [big/r000, .cursorrules, {file: nope.md, except: [gemini]}]\n");
    assert_has(sandbox.run_in("shop", &["check"]).out, &["`nope.md` in `disable` names no rule"]);
    assert!(sandbox.run_in("shop", &["pack", "remove", "big", "--force"]).ok);
    let file = sandbox.read("shop/.mcp-guide/config.yaml");
    assert!(file.contains(".cursorrules") && file.contains("nope.md") && !file.contains("r000"), "{file}");
}
