use super::*;

/// [GUARD-4]
#[test]
fn a_refusal_explains_brings_unread_rules_and_never_yields() {
    let sandbox = shop();
    guardrail(&sandbox, "no-env", &format!("{NO_ENV}\nrule: {{file: AGENTS.md, says: No env}}"));
    sandbox.write("shop/.cursor/rules/src.mdc", "---\nglobs: src/**\n---\nTie a bowline.");
    let session = Session::new(&sandbox, "s");
    let first = session.write("src/a.ts", &format!("{GOOD}{BAD}"));
    for part in ["`no-env`", "src/a.ts:2", BAD.trim(), "Mind no-env", "AGENTS.md says: \"No env\"", "bowline"] {
        first.is("deny", part);
    }
    assert!(!first.text.contains("Nothing is wrong"));
    (0..7).for_each(|_| session.write("src/a.ts", BAD).is("deny", "no-env"));
    session.shell("echo 'f(process.env.A)' > src/b.ts").is("deny", "src/b.ts:1");
    session.shell(&format!("cat > src/b.ts <<'E'\n{BAD}E")).is("deny", "src/b.ts:1");
    session.shell(&format!("cat <<E | tee -a src/b.ts >/dev/null\n{BAD}E")).is("deny", "src/b.ts:1");
    sandbox.link("src", "shop/alias");
    session.write("src/a.ts", GOOD).is_silent();
    session.write("alias/a.ts", BAD).is("deny", "src/a.ts:1");
    assert_eq!(outcomes(&sandbox), ["refused"; 12]);
    assert!(sandbox.run_in("shop", &["receipts"]).out.contains("no-env: line 2: refused"));
}

#[test]
fn an_old_match_may_be_moved_restored_or_renamed_and_an_ignored_file_is_free() {
    let sandbox = shop();
    sandbox.write("shop/src/a.ts", BAD);
    sandbox.write("shop/.gitignore", "scratch/\n");
    let session = Session::new(&sandbox, "s");
    for text in [format!("{GOOD}  {BAD}"), GOOD.into(), BAD.into()] {
        session.write("src/a.ts", &text).is_silent();
    }
    session.write("src/scratch/a.ts", BAD).is_silent();
    session.shell("mv src/a.ts src/b.ts").is_silent();
    session.shell("mkdir src/d && mv src/b.ts src/d/c.ts").is_silent();
    session.shell("mv src/d src/e").is_silent();
    session.stop().is_silent();
}

#[test]
fn ask_and_waivers_are_the_persons_and_a_reminder_comes_once() {
    let sandbox = shop();
    guardrail(&sandbox, "asks", "command: [touch]\nlevel: ask");
    guardrail(&sandbox, "reminds", "text: TODO\nlevel: remind");
    let mut session = Session::new(&sandbox, "s");
    session.shell("touch a").is("ask", "asks");
    session.write("src/a.ts", &format!("{WAIVER}{BAD}")).is("ask", "waiver");
    session.write("src/a.ts", &format!("'{}';\n{BAD}", WAIVER.trim())).is("deny", "no-env");
    session.write("src/a.ts", &format!("// guide-allow no-env:\n{BAD}")).is("deny", "no-env");
    session.approves = true;
    assert_eq!(session.write("src/a.ts", &format!("{WAIVER}{BAD}")).text, "");
    session.write("a.txt", "TODO").is("deny", "reminder");
    session.write("a.txt", "TODO").is_silent();
    session.script("echo TODO > b.txt").is("", "reminder");
    session.stop().is_silent();
}

/// [GUARD-5] [GUARD-6]
#[test]
fn a_scripts_breach_is_open_until_it_is_gone_or_the_returns_are_spent() {
    let sandbox = shop();
    sandbox.write("shop/src/a.ts", BAD);
    let session = Session::new(&sandbox, "s");
    session.script("echo 'f(process.env.B)' >> src/a.ts; false").is("", "src/a.ts:2");
    session.stop().is("block", "no-env");
    session.write("src/a.ts", BAD).is_silent();
    session.stop().is_silent();
    session.script("echo 'f(process.env.B)' > src/b.ts").is("", "no-env");
    session.shell("mv src/b.ts src/c.ts").is("", "src/c.ts:1");
    (0..3).for_each(|_| session.stop().is("block", "src/c.ts:1"));
    assert!(session.stop().notice.contains("no-env in src/c.ts"));
    session.stop().is_silent();
    assert_eq!(
        outcomes(&sandbox).join(" "),
        "told sent-back fixed told fixed told sent-back sent-back sent-back left-open"
    );
}

#[test]
fn what_the_person_or_another_context_wrote_is_not_held() {
    let sandbox = shop();
    let session = Session::new(&sandbox, "s");
    session.write("src/a.ts", GOOD).is_silent();
    // The person denies a command, and then saves.
    session.fire("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "make"}}));
    session.fire("PostToolBatch", json!({}));
    pause();
    sandbox.write("shop/src/a.ts", BAD);
    pause();
    session.script("echo 'more()' >> src/a.ts").is_silent();
    session.subagent().script("echo 'f(process.env.B)' >> src/a.ts").is("", "no-env");
    session.script("echo 'more()' >> src/a.ts").is_silent();
    session.stop().is_silent();
    session.subagent().stop().is("block", "src/a.ts:3");
}

/// [GUARD-7]
#[test]
fn guardrails_are_fixed_from_prompt_to_prompt_and_a_draft_follows_its_file() {
    let sandbox = shop();
    sandbox.write("shop/web/.mcp-guide/guardrails/inner.yaml", "message: m\ntext: banned");
    let session = Session::new(&sandbox, "s");
    let notice = session.script("rm -r .mcp-guide web/.mcp-guide; mkdir -p src/.mcp-guide").notice;
    assert!(notice.contains("no-env") && notice.contains("inner"), "{notice}");
    session.prompt("<task-notification>It is done</task-notification>");
    session.subagent().prompt("Do the subtask");
    session.subagent().write("src/a.ts", BAD).is("deny", "no-env");
    session.write("web/a.txt", "banned").is("deny", "inner");
    session.write("a.txt", "banned").is_silent();
    guardrail(&sandbox, "draft", "text: one");
    session.write("a.txt", "one").is("deny", "draft");
    guardrail(&sandbox, "draft", "text: two");
    session.write("a.txt", "one").is_silent();
    session.prompt("Go on");
    session.write("src/a.ts", BAD).is_silent();
    guardrail(&sandbox, "draft", "text: three");
    session.write("a.txt", "two").is("deny", "draft");
}

#[test]
fn taking_the_hooks_out_asks_wherever_they_are() {
    let sandbox = shop();
    for options in [&["claude-code"][..], &["claude-code", "--user"], &["opencode"]] {
        assert!(sandbox.run_in("shop", &[&["install"], options].concat()).ok);
    }
    let (session, settings) = (Session::new(&sandbox, "s"), sandbox.read("shop/.claude/settings.json"));
    session.write(".claude/settings.json", &settings.replacen('{', "{\"env\": {},", 1)).is_silent();
    session.write(".claude/settings.json", &settings.replace("Write|", "")).is("ask", "keep-hooks");
    for off in [r#"{"disableAllHooks": true}"#, r#"{"env": {"MG_HOOKS": "off"}}"#, r#"{"env": {"MG_HOOKS": "0"}}"#] {
        session.write(".claude/settings.local.json", off).is("ask", "keep-hooks");
    }
    session.write(".claude/settings.local.json", r#"{"env": {"MG_HOOKS": "on"}}"#).is_silent();
    session.shell_as("mcp-guide uninstall --dry-run", "true").is_silent();
    session.write("../.claude/settings.json", "{}").is("ask", "keep-hooks");
    for command in ["rm -r .claude", "rm .opencode/plugins/mcp-guide.js", "mcp-guide uninstall claude-code"] {
        session.shell(command).is("ask", "keep-hooks");
    }
    session.script("echo '{}' > .claude/settings.json").is("", "keep-hooks");
}

#[test]
fn change_goes_by_the_net_change_and_by_hand_spares_programs() {
    let sandbox = shop();
    guardrail(&sandbox, "frozen", "files: ['db/**']\nchange: [edit, delete]");
    guardrail(&sandbox, "generated", "files: [api.txt]\nchange: [edit]\nby-hand: true");
    ["db/1.sql", "api.txt", "backup"].iter().for_each(|name| drop(sandbox.write(&format!("shop/{name}"), "old\n")));
    let session = Session::new(&sandbox, "s");
    for command in ["rm -r db", "mv db old", "sed -i s/o/n/ db/1.sql", "cp api.txt db/1.sql"] {
        session.shell(command).is("deny", "frozen");
    }
    ["new", "newer"].iter().for_each(|text| session.write("db/2.sql", text).is_silent());
    session.write("db/1.sql", "old\r\n").is_silent();
    session.shell("rm -f db/2.sql db/3.sql").is_silent();
    session.script("echo x >> db/1.sql").is("", "frozen");
    session.shell("cp backup db/1.sql").is_silent();
    session.shell("date > api.txt; date | tee api.txt").is_silent();
    session.shell("echo x >> api.txt").is("deny", "by hand");
    session.stop().is_silent();
}

/// [GUARD-8]
#[test]
fn with_and_run_are_the_whole_sessions() {
    let sandbox = shop();
    guardrail(&sandbox, "logged", "files: ['api/**']\nwith: [CHANGES.md]");
    guardrail(&sandbox, "tested", "files: ['lib/**']\nrun: [pytest]");
    sandbox.write("shop/lib/a", "old");
    let session = Session::new(&sandbox, "s");
    session.subagent().write("api/a", "new").is_silent();
    session.subagent().stop().is_silent();
    session.stop().is("block", "CHANGES.md");
    session.write("CHANGES.md", "new").is_silent();
    ["new", "old"].iter().for_each(|text| session.write("lib/a", text).is_silent());
    session.stop().is_silent();
    session.write("lib/a", "new");
    session.shell_as("pytest", "false");
    session.shell_as("pytest &", "true");
    session.call("Bash", json!({"command": "pytest", "run_in_background": true}), || true);
    session.stop().is("block", "`pytest`");
    session.shell_as("pytest", "true");
    session.write("lib/a", "newer");
    session.stop().is("block", "tested");
    session.subagent().shell_as("uv run pytest -q", "echo formatted > lib/a");
    session.stop().is_silent();
}

/// [GUARD-1]
#[test]
fn a_broken_guardrail_or_a_lack_of_state_spares_the_others() {
    let sandbox = shop();
    guardrail(&sandbox, "typo", "file: [x]\ntext: const");
    guardrail(&sandbox, "reminds", "text: url\nlevel: remind");
    sandbox.write("config/hooks", "a file is in the folder's place");
    let session = Session { agent: Agent::new(&sandbox, "shop"), approves: false };
    let said = session.write("src/a.ts", BAD);
    assert!(
        said.decision == "deny" && said.notice.contains("typo.yaml, line 2") && !said.text.contains("typo"),
        "{said:?}"
    );
    assert_eq!(session.write("src/a.ts", GOOD).decision, "");
}

#[test]
fn a_file_that_was_not_judged_is_named_to_the_person() {
    let sandbox = shop();
    let said = Session::new(&sandbox, "s").write("src/a.ts", &("a();\n".repeat(500_000) + BAD));
    assert!(said.decision.is_empty() && said.notice.contains("src/a.ts (it has"), "{said:?}");
    assert_eq!(outcomes(&sandbox), ["not-judged"]);
}

#[test]
fn of_several_alike_the_line_that_was_added_is_named() {
    let sandbox = shop();
    let block = |name: &str| format!("function {name}() {{\n  a();\n  {BAD}}}\n");
    sandbox.write("shop/src/a.ts", block("last"));
    Session::new(&sandbox, "s")
        .write("src/a.ts", &format!("// New\n{}\nb();\n{}", block("first"), block("last")))
        .is("deny", "a.ts:4 ");
}

/// [GUARD-2]
#[test]
fn no_copy_is_kept_of_a_file_that_git_ignores_and_its_change_still_counts() {
    let sandbox = shop();
    guardrail(&sandbox, "word", "text: forbidden");
    guardrail(&sandbox, "keys", "files: [keys.env]\nchange: [edit]");
    sandbox.write("shop/.gitignore", "*.env");
    ["other.env", "keys.env"].iter().for_each(|name| drop(sandbox.write(&format!("shop/{name}"), "hunter2\r\n")));
    let session = Session::new(&sandbox, "s");
    session.write("other.env", "hunter2, forbidden").is_silent();
    session.write("keys.env", "hunter3").is("deny", "Mind keys");
    session.write("keys.env", "hunter2\n").is_silent();
    for (file, bytes) in sandbox.files("config") {
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter"), "{file}");
    }
}
