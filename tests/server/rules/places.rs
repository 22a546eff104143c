//! What counts as a rule file, by where it lies. [RULE-1]

use super::*;

fn sent(sandbox: &Sandbox, path: &str) -> String {
    answer(sandbox, "shop", &[path]).to_string()
}

#[test]
fn a_rule_file_in_our_own_folder_is_a_packs_or_a_document_and_no_rule_for_that_folder() {
    let sandbox = Sandbox::shop(&[(".mcp-guide/docs/AGENTS.md", "Never")]);
    assert_lacks(sent(&sandbox, ".mcp-guide/docs/a.md"), &["Never"]);
}

#[test]
#[cfg(unix)]
fn our_own_folder_may_be_ignored_but_a_link_from_it_reaches_nothing_else_that_is() {
    let sandbox = Sandbox::shop(&[
        (".gitignore", ".mcp-guide/\nprivate/"),
        (".mcp-guide/guardrails/own.yaml", "message: m\ntext: a"),
        ("private/other.yaml", "message: m\ntext: a"),
    ]);
    sandbox.link("../../private/other.yaml", "shop/.mcp-guide/guardrails/other.yaml");
    let checked = sandbox.run_in("shop", &["check"]).out;
    assert_has(&checked, &["other.yaml", "ignore"]);
    assert_has(sandbox.run_in("shop", &["doctor"]).out, &["guardrails: 1 on"]);
}

#[test]
fn of_what_git_ignores_only_a_rule_file_in_its_usual_place_can_be_imported() {
    let hidden = ["AGENTS.md/key.md", ".claude/skills/a/b/SKILL.md", ".clinerules/hooks/a.md", ".claude/rules/a.env"];
    for path in hidden {
        let sandbox = Sandbox::shop(&[("CLAUDE.md", &format!("@{path}")), (".gitignore", path), (path, "Never")]);
        let sent = sent(&sandbox, "a");
        assert!(sent.contains("is ignored by git") && !sent.contains("Never"), "{path}: {sent}");
    }
}

#[test]
fn a_skills_own_material_is_neither_a_skill_nor_misnamed() {
    let sandbox = Sandbox::shop(&[
        (".agents/skills/moor/SKILL.md", "---\ndescription: Moors\n---\nA"),
        (".agents/skills/moor/notes.md", "B"),
        (".agents/skills/moor/sample/SKILL.md", "---\ndescription: Never\n---\nC"),
    ]);
    let sent = sent(&sandbox, "a");
    assert!(sent.contains("Moors") && !sent.contains("Never") && !sent.contains("notes.md"), "{sent}");
}

#[test]
fn only_a_file_can_have_a_wrong_ending() {
    let sandbox = Sandbox::shop(&[(".clinerules/hooks/a", ""), (".clinerules/a.mdx", "")]);
    assert_eq!(sandbox.run_in("shop", &["check"]).out.matches("no host loads it").count(), 1);
}

#[test]
fn rule_folders_are_sixteen_deep() {
    for (depth, is_served) in [(16, true), (17, false)] {
        let sandbox = Sandbox::shop(&[(&format!(".claude/rules/{}a.md", "d/".repeat(depth)), "Found")]);
        assert_eq!(sent(&sandbox, "a").contains("Found"), is_served);
    }
}

#[test]
#[cfg(unix)]
fn a_link_that_leads_out_is_named_where_it_might_have_held_rules() {
    let sandbox = Sandbox::shop(&[]);
    for name in [".claude/rules/more", ".clinerules/hooks"] {
        sandbox.link(&sandbox.folder("outside"), &format!("shop/{name}"));
    }
    let sent = sent(&sandbox, "a");
    assert!(sent.contains(".claude/rules/more") && !sent.contains("hooks"), "{sent}");
}

#[test]
#[cfg(unix)]
fn a_skill_that_is_linked_from_another_tools_folder_is_one_file() {
    let sandbox = Sandbox::shop(&[(".agents/skills/moor/SKILL.md", "A"), ("AGENTS.md", "B")]);
    sandbox.link("../../../.agents/skills/moor/SKILL.md", "shop/.claude/skills/moor/SKILL.md");
    assert_has(sandbox.run_in("shop", &["init", "--dry-run"]).out, &["Rule files: 2 (AGENTS.md 1, skill 1)"]);
}

#[test]
fn only_a_skill_that_is_on_is_listed() {
    let sandbox = Sandbox::shop(&[
        (".agents/skills/moor/SKILL.md", "Never"),
        (".cursor/rules/asked.mdc", "---\ndescription: Never\n---\nA"),
        (".mcp-guide/config.yaml", "disable: [.agents/skills/moor/SKILL.md]"),
    ]);
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop"));
    assert_lacks(client.call("list_skills", json!({})), &["Never"]);
    client.fails("use_skill", json!({"skill": "moor"}), "not_found");
}

#[test]
fn an_entry_of_disable_is_dead_only_if_it_names_no_file() {
    for (entry, is_dead) in [
        ("GEMINI.md", false),
        ("{file: GEMINI.md, hosts: [codex]}", false),
        ("CLAUDE.md", true),
        ("{file: CLAUDE.md, hosts: [codex]}", true),
    ] {
        let file = format!("disable: [{entry}]");
        let sandbox = Sandbox::shop(&[("GEMINI.md", "A"), (".mcp-guide/config.yaml", &file)]);
        assert_eq!(sandbox.run_in("shop", &["check", "--strict"]).ok, !is_dead, "{entry}");
    }
}

#[test]
fn kiro_follows_no_reference_of_a_referenced_file_and_other_formats_none_at_all() {
    let sandbox = Sandbox::shop(&[
        (".kiro/steering/a.md", "#[[file:one.md]]"),
        ("one.md", "Found #[[file:two.md]] @two.md"),
        ("AGENTS.md", "@two.md"),
        ("two.md", "Never"),
    ]);
    let sent = sent(&sandbox, "a");
    assert!(sent.contains("Found") && !sent.contains("Never"), "{sent}");
}

#[test]
fn an_import_by_its_whole_path_is_named_from_the_root() {
    let sandbox = Sandbox::shop(&[("docs/one.md", "One"), ("docs/two.md", "Two")]);
    let whole = sandbox.path("shop/docs/one.md");
    sandbox.write(
        "shop/CLAUDE.md",
        format!("@../shop/docs/two.md {}", if cfg!(unix) { format!("@{whole}") } else { "@docs/one.md".into() }),
    );
    assert_has(sent(&sandbox, "a"), &["--- docs/one.md (", "--- docs/two.md ("]);
}

#[test]
fn the_front_matter_of_a_format_that_has_none_is_text_unless_it_has_a_condition() {
    let sandbox =
        Sandbox::shop(&[("AGENTS.md", "---\ntitle: Shown\n---\nA"), ("GEMINI.md", "---\nexists: a\n---\nNever")]);
    let sent = sent(&sandbox, "a");
    assert!(sent.contains("title: Shown") && !sent.contains("Never"), "{sent}");
}

#[test]
fn a_condition_holds_for_a_file_that_is_too_large_to_search_and_not_for_a_folder() {
    let sandbox = Sandbox::shop(&[(".cursor/rules/a.mdc", "---\ncontains: quokka\n---\nFound"), ("src/a", "")]);
    std::fs::File::create(sandbox.path("shop/large")).unwrap().set_len((16 << 20) + 1).unwrap();
    assert_has(sent(&sandbox, "large"), &["Found", "too large to search"]);
    assert_lacks(sent(&sandbox, "src"), &["Found"]);
}

#[test]
fn a_host_is_trusted_with_several_globs_in_one_text_only_in_copilots_format() {
    let sandbox = Sandbox::shop(&[
        (".github/instructions/a.instructions.md", "---\napplyTo: 'lib/*.rs, src/*.rs'\n---\nMind a."),
        (".github/instructions/b.instructions.md", "---\napplyTo: 'lib/**, *.rs'\n---\nMind b."),
        (".claude/rules/c.md", "---\npaths: 'lib/*.rs, src/*.rs'\n---\nMind c."),
    ]);
    let read =
        json!({"sessionId": "s", "cwd": sandbox.path("shop"), "toolName": "view", "toolArgs": {"path": "src/a.rs"}});
    sandbox.write("shop/src/a.rs", "");
    let sent = Output::of(&mut sandbox.command(&["hook", "copilot", "postToolUse"]), read.to_string().as_bytes()).out;
    assert_has(&sent, &["Mind b.", "Mind c."]);
    assert_lacks(sent, &["Mind a."]);
}

#[test]
fn only_a_skill_may_name_commands_that_the_repository_lacks() {
    for (path, is_named) in [(".agents/skills/a/SKILL.md", false), ("src/skills/AGENTS.md", true)] {
        let text = "---\nname: a\ndescription: Moors\n---\nRun `npm run moor`.";
        let sandbox = Sandbox::shop(&[("package.json", r#"{"scripts": {"test": "a"}}"#), (path, text)]);
        assert_eq!(sandbox.run_in("shop", &["check"]).out.contains("`npm run moor` names nothing"), is_named, "{path}");
    }
}

#[test]
fn a_disabling_for_some_hosts_that_names_no_rule_is_reported() {
    for (file, is_dead) in [("AGENTS.md", false), ("GONE.md", true)] {
        let config = format!("disable: [{{file: {file}, hosts: [codex]}}, CLAUDE.md]");
        let sandbox = Sandbox::shop(&[("AGENTS.md", "A"), ("CLAUDE.md", "B"), (".mcp-guide/config.yaml", &config)]);
        let checked = sandbox.run_in("shop", &["check"]).out;
        assert_eq!(checked.contains(file), is_dead, "{checked}");
    }
}
