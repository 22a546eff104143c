//! The hook's guardrails where several checkouts, calls or breaches meet.

use super::*;

fn receipts(sandbox: &Sandbox) -> Vec<Value> {
    let all: Vec<Value> = serde_json::from_str(&sandbox.run_in("shop", &["receipts", "--json"]).out).unwrap();
    all.into_iter().filter(|line| line["event"] == "guardrail").collect()
}

#[test]
fn a_message_names_five_places_of_a_guardrail_and_only_the_ids_of_those_that_do_not_fit() {
    let sandbox = shop();
    for id in 0..7 {
        sandbox.write(
            &format!("shop/.mcp-guide/guardrails/g{id}.yaml"),
            format!("message: {}\ntext: word", "m".repeat(900)),
        );
    }
    let lines = String::from_iter((0..7).map(|n| format!("word {n} {}\n", "long ".repeat(200))));
    let session = Session::new(&sandbox, "s");
    let said = session.write("a.txt", "word").text;
    assert_has(&said, &["`g0`", "`g4`", "Also broken: g5, g6."]);
    assert!(said.len() < 5_100);
    assert_has(session.write("b.txt", &lines).text, &["b.txt:5 ", "And 2 more"]);
    assert_lacks(session.write("src/a.ts", BAD).text, &["Also broken", "Nothing is wrong"]);
}

#[test]
fn a_match_far_along_a_line_is_shown() {
    let (sandbox, line) = (shop(), format!("const a = [{}process.env.FAR];", "1, ".repeat(200)));
    assert_has(Session::new(&sandbox, "s").write("src/a.ts", &line).text, &["process.env.FAR"]);
}

#[test]
fn a_commands_words_go_by_its_level() {
    let sandbox = shop();
    ["deny", "ask", "remind"]
        .iter()
        .for_each(|level| guardrail(&sandbox, level, &format!("command: [{level}]\nlevel: {level}")));
    let session = Session::new(&sandbox, "s");
    for (command, words) in
        [("deny", "is not allowed"), ("ask", "needs the person's approval"), ("remind", "is advised against")]
    {
        assert_has(session.shell_as(command, "true").text, &[&format!("- This command {words}: {command}\n")]);
    }
    let outcomes =
        Vec::from_iter(receipts(&sandbox).iter().map(|line| format!("{} {}", line["outcome"], line["path"])));
    assert_eq!(outcomes, ["\"refused\" null", "\"asked\" null", "\"reminded\" null"]);
}

#[test]
fn each_clone_has_its_own_breaches_and_a_folders_command_guardrail_stays_in_it() {
    let sandbox = Sandbox::new();
    for clone in ["shop/a", "shop/b"] {
        sandbox.checkout(clone);
        sandbox
            .write(&format!("{clone}/.mcp-guide/guardrails/word.yaml"), format!("message: Mind {clone}\ntext: word"));
    }
    sandbox.write("shop/a/web/.mcp-guide/guardrails/npm.yaml", "message: m\ncommand: [npm]");
    sandbox.write("shop/b/.mcp-guide/guardrails/yarn.yaml", "message: m\ncommand: [yarn]");
    let session = Session::new(&sandbox, "s");
    session.shell_as("yarn", "true").is("deny", "`yarn`");
    session.write("a/web/x.txt", "fine").is_silent();
    session.shell_as("npm i", "true").is_silent();
    let said = session.script("echo word > a/x.txt; echo word > b/y.txt").text;
    assert_has(said, &["x.txt:1", "y.txt:1"]);
    session.script("echo fine > a/x.txt").is_silent();
    session.stop().is("block", "Mind shop/b");
    let within = Session { agent: Agent { folder: "shop/a/web", ..session.agent.clone() }, approves: false };
    within.shell_as("npm i", "true").is("deny", "`npm`");
}

#[test]
fn removing_a_folder_is_judged_by_its_files_and_removing_a_link_by_the_link() {
    let sandbox = shop();
    guardrail(&sandbox, "keep", "files: ['db/**']\nchange: [delete]");
    ["db/1.sql", "db/out/a.log", "db/tmp/a", "db/empty/more/a.log"]
        .iter()
        .for_each(|path| drop(sandbox.write(&format!("shop/{path}"), "")));
    sandbox.write("shop/.gitignore", "*.log\ntmp/\n");
    sandbox.link("db/1.sql", "shop/link");
    let session = Session::new(&sandbox, "s");
    let said = session.shell_as("rm -r db", "true");
    said.is("deny", "db/1.sql must not be deleted");
    assert_lacks(said.text, &["db/out", "db/tmp"]);
    for command in ["rm link", "rm -r db/tmp", "rm -r db/empty", "cp link db"] {
        session.shell_as(command, "true").is_silent();
    }
}

#[test]
fn a_command_that_removes_a_file_and_writes_it_is_judged_afterwards() {
    let sandbox = shop();
    guardrail(&sandbox, "keep", "files: ['db/**']\nchange: [delete]");
    sandbox.write("shop/db/1.sql", "a\n");
    Session::new(&sandbox, "s").shell("rm db/1.sql; echo b > db/1.sql").is_silent();
}

#[test]
fn a_scripts_rename_adds_no_breach_even_from_a_folder_that_has_no_guardrail() {
    let sandbox = shop();
    sandbox.write("shop/lib/a.ts", BAD);
    sandbox.folder("shop/src");
    let session = Session::new(&sandbox, "s");
    session.script("mv lib/a.ts src/a.ts").is_silent();
    session.stop().is_silent();
}

#[test]
fn a_breach_stays_open_while_its_file_cannot_be_judged() {
    let sandbox = shop();
    sandbox.folder("shop/src");
    sandbox.write("deep", format!("{}process.env.A{}", "(".repeat(1_100), ")".repeat(1_100)));
    let session = Session::new(&sandbox, "s");
    session.script("echo 'process.env.A' | tee src/a.ts > src/b.ts").is("", "no-env");
    session.script("cat ../deep >> src/a.ts; echo > src/b.ts");
    let said =
        |line: &Value| format!("{} {} {}", line["outcome"], line["path"], line["why"].is_string()).replace('"', "");
    let outcomes = Vec::from_iter(receipts(&sandbox).iter().skip(2).map(said));
    assert_eq!(outcomes, ["fixed src/b.ts false", "not-judged src/a.ts true"]);
}

#[test]
fn a_file_that_git_ignores_makes_no_run_due_and_a_write_during_a_run_does() {
    let sandbox = shop();
    guardrail(&sandbox, "lint", "files: ['*.rs']\nrun: [lint]");
    sandbox.write("shop/.gitignore", "out/");
    let session = Session::new(&sandbox, "s");
    session.write("a.rs", "a").is_silent();
    session.shell_as("lint", "true").is_silent();
    session.write("out/a.rs", "a").is_silent();
    session.stop().is_silent();
    session.prompt("More");
    session.call("Bash", json!({"command": "lint"}), || session.write("a.rs", "b").decision.is_empty());
    session.stop().is("block", "`lint`");
}

#[test]
fn a_change_by_hand_stays_one_after_a_program_has_changed_the_file_too() {
    let sandbox = shop();
    guardrail(&sandbox, "made", "files: [gen.txt]\nchange: [edit]\nby-hand: true");
    sandbox.write("shop/gen.txt", "a");
    let session = Session::new(&sandbox, "s");
    session.script("echo b > gen.txt").is_silent();
    session.write("gen.txt", "c").is("deny", "by hand");
    session.shell_as("sed -i s/b/c/ gen.txt", "true").is("deny", "by hand");
    // An edit that the hook was not asked about, as when it had timed out.
    let call =
        json!({"tool_name": "Write", "tool_input": {"file_path": sandbox.path("shop/gen.txt"), "content": "b\n"}});
    session.fire("PreToolUse", call.clone()).is_silent();
    sandbox.write("shop/gen.txt", "d");
    session.fire("PostToolUse", call).is("", "`made`");
    session.stop().is("block", "`made`");
}

#[test]
fn a_guardrail_that_was_made_since_the_prompt_is_a_draft_for_a_later_subagent_too() {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    let session = Session::new(&sandbox, "s");
    pause();
    let draft = sandbox.write("shop/.mcp-guide/guardrails/draft.yaml", "message: m\ntext: word");
    pause();
    let helper = session.subagent();
    helper.write("a.txt", "word").is("deny", "`draft`");
    std::fs::remove_file(draft).unwrap();
    helper.write("a.txt", "word").is_silent();
}

#[test]
fn a_broken_guardrail_a_changed_one_and_a_breach_that_the_person_mended_have_receipts() {
    let sandbox = shop();
    guardrail(&sandbox, "typo", "txt: a");
    sandbox.folder("shop/src");
    let session = Session::new(&sandbox, "s");
    session.script("echo process.env.A > src/a.ts").is("", "no-env");
    sandbox.write("shop/src/a.ts", GOOD);
    std::fs::remove_file(sandbox.path("shop/.mcp-guide/guardrails/no-env.yaml")).unwrap();
    session.fire("Stop", json!({}));
    assert_eq!(outcomes(&sandbox), ["skipped", "told", "changed", "fixed"]);
}

#[test]
fn guardrails_are_read_for_any_command_or_other_servers_tool_and_not_for_a_read_or_a_turn() {
    let sandbox = shop();
    guardrail(&sandbox, "typo", "txt: a");
    let is_read = |session: &str, event: &str, tool: &str| {
        let session = Session { agent: Agent { session, ..Agent::new(&sandbox, "shop") }, approves: false };
        session.fire(event, json!({"tool_name": tool, "tool_input": {"command": "cat a"}})).notice.contains("typo")
    };
    assert!(is_read("a", "PreToolUse", "Bash") && is_read("b", "PreToolUse", "mcp__files__save"));
    assert!(!is_read("c", "PostToolUse", "Read") && !is_read("d", "PostToolBatch", ""));
}

#[test]
fn two_writes_of_one_turn_are_both_judged_after_they_land() {
    let sandbox = shop();
    let session = Session::new(&sandbox, "s");
    let call =
        |name: &str| json!({"tool_name": "Write", "tool_input": {"file_path": sandbox.path(name), "content": GOOD}});
    let names = ["shop/src/a.ts", "shop/src/b.ts"];
    names.iter().for_each(|name| session.fire("PreToolUse", call(name)).is_silent());
    for name in names {
        sandbox.write(name, BAD);
        session.fire("PostToolUse", call(name)).is("", &name[5..]);
    }
    assert_eq!(sandbox.run_in("shop", &["receipts"]).out.matches("wrote").count(), 2);
}

#[test]
fn a_refusal_in_a_turn_that_has_had_its_rules_says_only_what_is_broken() {
    let sandbox = shop();
    sandbox.write("shop/src/AGENTS.md", "Be brief.");
    let session = Session::new(&sandbox, "s");
    let write = |name: &str| {
        session.fire("PreToolUse", json!({"tool_name": "Write", "tool_input": {"file_path": name, "content": BAD}}))
    };
    assert_has(write("src/a.ts").text, &["Also read", "Be brief."]);
    assert_lacks(write("src/b.ts").text, &["Also read"]);
}

#[test]
fn an_edit_of_one_of_several_alike_is_not_taken_for_an_edit_of_all() {
    let sandbox = shop();
    sandbox.write("shop/src/a.ts", "// env.A\nenv.A;\n");
    let edit = |is_for_all: bool| {
        let input = json!({"file_path": "src/a.ts", "old_string": "env.A", "new_string": "process.env.A", "replace_all": is_for_all});
        Session::new(&sandbox, "s").fire("PreToolUse", json!({"tool_name": "Edit", "tool_input": input})).decision
    };
    assert_eq!([false, true].map(edit), ["", "deny"]);
}

#[test]
fn powershell_has_its_own_quotes() {
    let sandbox = shop();
    guardrail(&sandbox, "npm", "command: [npm]");
    let propose =
        |tool| Session::new(&sandbox, tool).call(tool, json!({"command": "echo \"`npm -v`\""}), || true).decision;
    assert_eq!(["Bash", "PowerShell"].map(propose), ["deny", ""]);
}

#[test]
fn a_folder_that_has_become_a_link_is_not_read_through() {
    for target in ["out", "shop/lib"] {
        let sandbox = shop();
        sandbox.folder("shop/src");
        let session = Session::new(&sandbox, "s");
        session.script("echo process.env.A > src/a.ts").is("", "no-env");
        std::fs::rename(sandbox.path("shop/src"), sandbox.path(target)).unwrap();
        sandbox.link(&format!("../{target}"), "shop/src");
        session.stop().is_silent();
    }
}

#[test]
fn a_subfolders_guardrail_that_only_a_look_finds_knows_the_old_text_too() {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    sandbox.write("shop/web/.mcp-guide/guardrails/word.yaml", "message: m\ntext: word");
    sandbox.write("shop/web/a.txt", "word\n");
    Session::new(&sandbox, "s").script("echo more >> web/a.txt").is_silent();
}

#[test]
#[ignore = "needs git"]
fn without_state_a_file_that_git_does_not_track_may_be_the_agents_own() {
    let sandbox = shop();
    guardrail(&sandbox, "frozen", "files: ['db/**']\nchange: [edit]");
    sandbox.write("shop/db/old.sql", "a");
    commit(&sandbox, "first");
    sandbox.write("shop/db/new.sql", "a");
    sandbox.write("shop/src/a.ts", BAD);
    sandbox.write("config/hooks", "a file is in the folder's place");
    let session = Session { agent: Agent::new(&sandbox, "shop"), approves: false };
    let decisions = [("db/old.sql", "b"), ("db/new.sql", "b"), ("src/a.ts", &format!("{BAD}{GOOD}"))];
    assert_eq!(decisions.map(|(path, text)| session.write(path, text).decision), ["deny", "", ""]);
}

#[test]
#[ignore = "needs git"]
fn verify_takes_a_linked_folder_for_deleted_and_one_that_has_become_a_checkout_for_unchanged() {
    let sandbox = shop();
    guardrail(&sandbox, "keep", "files: ['*.sql']\nchange: [delete]");
    ["a", "b"].iter().for_each(|folder| drop(sandbox.write(&format!("shop/{folder}/1.sql"), folder)));
    commit(&sandbox, "first");
    sandbox.checkout("shop/a");
    std::fs::rename(sandbox.path("shop/b"), sandbox.path("shop/c")).unwrap();
    sandbox.link("c", "shop/b");
    assert_eq!(findings(&sandbox, &["verify"]), (1, vec!["error keep b/1.sql:1".into()]));
}

#[test]
fn verify_fails_on_a_folder_that_is_too_deep_to_enter() {
    let sandbox = shop();
    for (depth, status) in [(64, 0), (65, 2)] {
        sandbox.write(&format!("shop/{}a.txt", "d/".repeat(depth)), "");
        assert_eq!(findings(&sandbox, &["verify", "--all"]).0, status);
    }
}

#[test]
fn a_hosts_file_that_is_broken_or_loses_our_hooks_asks_and_another_edit_does_not() {
    let ours = r#"{"hooks": [{"trigger": "Stop", "action": "mcp-guide hook kiro", "enabled": true}]}"#;
    let (kiro, plugin) = (".kiro/hooks/mcp-guide.json", ".opencode/plugins/mcp-guide.js");
    for (path, old, new, decision) in [
        (kiro, ours, ours.replace("true", "false"), "ask"),
        (kiro, ours, ours.replace("]}", ""), "ask"),
        (kiro, ours, ours.replace("true", "true, \"timeout\": 5"), ""),
        (kiro, &ours.replace("mcp-guide", "other"), "{}".into(), ""),
        (plugin, "run(mcp-guide hook a)", "run(mcp-guide hook b)".into(), ""),
    ] {
        let sandbox = shop();
        sandbox.write(&format!("shop/{path}"), old);
        assert_eq!(Session::new(&sandbox, "s").write(path, &new).decision, decision, "{new}");
    }
}

#[test]
fn a_companion_that_is_written_as_it_was_has_not_changed() {
    let sandbox = shop();
    guardrail(&sandbox, "log", "files: [a.txt]\nwith: [log.md]");
    sandbox.write("shop/log.md", "old");
    let session = Session::new(&sandbox, "s");
    [("a.txt", "a"), ("log.md", "new"), ("log.md", "old")]
        .iter()
        .for_each(|(path, text)| session.write(path, text).is_silent());
    session.stop().is("block", "`log`");
}

#[test]
fn a_script_that_is_run_from_its_own_folder_has_been_run() {
    let sandbox = shop();
    guardrail(&sandbox, "lint", "files: [a.txt]\nrun: [scripts/lint.sh]\nexamples: {bad: ./test.sh, good: ./lint.sh}");
    guardrail(
        &sandbox,
        "go",
        "files: ['*.go', '!gen.go']\nsyntax: 'defer $F()'\nexamples: {bad: defer f(), good: [f(), {path: gen.go, text: defer f()}]}",
    );
    assert_lacks(sandbox.run_in("shop", &["check"]).out, &["example"]);
}

#[test]
fn on_a_full_disk_no_reminder_or_return_comes_that_could_not_be_counted() {
    let sandbox = shop();
    guardrail(&sandbox, "npm", "command: [npm]\nlevel: remind");
    sandbox.folder("shop/src");
    let session = Session::new(&sandbox, "s");
    session.script("echo process.env.A > src/a.ts").is("", "no-env");
    for (event, call) in
        [("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "npm i"}})), ("Stop", json!({}))]
    {
        let mut hook = sandbox.command_after("trap '' XFSZ; ulimit -f 0;", &["hook", "claude-code"]);
        assert_lacks(Output::of(&mut hook, &session.agent.input(event, call)).out, &["deny", "block"]);
    }
}

#[test]
fn a_write_that_changes_nothing_makes_no_run_due() {
    let sandbox = shop();
    guardrail(&sandbox, "lint", "files: ['*.rs']\nrun: [lint]");
    let session = Session::new(&sandbox, "s");
    session.write("a.rs", "a").is_silent();
    session.shell_as("lint", "true").is_silent();
    session.write("a.rs", "a").is_silent();
    session.stop().is_silent();
}

#[test]
fn a_change_that_only_asks_is_said_to_need_approval() {
    for (level, words) in
        [("ask", "must not be created without the person's approval"), ("deny", "must not be created.")]
    {
        let sandbox = shop();
        guardrail(&sandbox, "new", &format!("files: [a.txt]\nchange: [create]\nlevel: {level}"));
        assert_has(Session::new(&sandbox, "s").write("a.txt", "a").text, &[words]);
    }
}

#[test]
fn each_of_several_lines_alike_is_a_breach_of_its_own_and_a_match_is_shown_from_its_first_character() {
    let sandbox = shop();
    guardrail(&sandbox, "eval", r"text: '^\s*eval'");
    sandbox.write("shop/src/a.ts", BAD.repeat(3));
    sandbox.write("shop/b.txt", "a\n\n\n  eval\n");
    let places = ["eval b.txt:4", "no-env src/a.ts:1", "no-env src/a.ts:2", "no-env src/a.ts:3"];
    assert_eq!(findings(&sandbox, &["verify", "--all"]).1, places.map(|place| format!("error {place}")));
}

#[test]
fn a_new_waiver_is_marked_from_its_first_word_to_its_id() {
    let sandbox = shop();
    sandbox.write("shop/src/a.ts", WAIVER);
    let marks = format!("   {}\n", "^".repeat("guide-allow no-env:".len()));
    assert_has(sandbox.run_in("shop", &["verify", "--all"]).out, &[&marks]);
}

#[test]
fn each_guardrail_that_wants_a_companion_is_met_by_its_own() {
    let sandbox = shop();
    ["one", "two"].iter().for_each(|id| guardrail(&sandbox, id, &format!("files: [a.txt]\nwith: [{id}.md]")));
    let session = Session::new(&sandbox, "s");
    session.script("echo a | tee a.txt one.md two.md").is_silent();
    session.stop().is_silent();
}

#[test]
fn a_hosts_file_that_cannot_be_read_is_not_said_to_have_lost_our_hooks() {
    let sandbox = shop();
    assert!(sandbox.run_in("shop", &["install", "claude-code"]).ok);
    let said = Session::new(&sandbox, "s").script("head -c 20000000 /dev/zero | tr '\\0' ' ' >> .claude/settings.json");
    assert_lacks(said.text, &["would stop hooks"]);
}

#[test]
#[ignore = "needs git"]
fn the_history_marks_as_waived_only_what_is() {
    let sandbox = shop();
    let says = "has a new waiver, which only a person may give";
    guardrail(&sandbox, "no-env", &format!("{NO_ENV}\nrule: {{file: AGENTS.md, says: '{says}'}}"));
    commit(&sandbox, "first");
    sandbox.save("shop/src", &[("a.ts", BAD), ("b.ts", &format!("{WAIVER}{BAD}"))]);
    commit(&sandbox, "second");
    assert_has(
        sandbox.run_in("shop", &["verify", "--history", "1"]).out,
        &["    src/a.ts:1", "    (waived) src/b.ts:2"],
    );
}

#[test]
fn a_run_that_is_due_names_a_file_that_changed_after_the_last_one() {
    for [tested, untested] in [["a.rs", "z.rs"], ["z.rs", "a.rs"]] {
        let sandbox = shop();
        guardrail(&sandbox, "lint", "files: ['*.rs']\nrun: [lint]");
        let session = Session::new(&sandbox, "s");
        session.write(tested, "a").is_silent();
        session.shell_as("lint", "true").is_silent();
        session.write(untested, "a").is_silent();
        session.stop().is("block", &format!("{untested} changed"));
    }
}

#[test]
fn a_file_that_lacks_what_it_needs_fails_unless_it_has_a_waiver() {
    let sandbox = shop();
    guardrail(&sandbox, "head", "files: ['*.txt']\nneeds: Licence");
    sandbox.save("shop", &[("a.txt", "A\n"), ("b.txt", "guide-allow head: it is not ours\n")]);
    let found = findings(&sandbox, &["verify", "--all"]).1;
    assert!(
        matches!(&found[..], [a, b] if a.starts_with("error head a.txt") && b.starts_with("warning head b.txt")),
        "{found:?}"
    );
}

#[test]
fn of_two_alike_lines_the_added_one_is_named() {
    let old = format!("a();\nb();\n{BAD}c();\n");
    for (new, line) in [(format!("{BAD}{old}"), 1), (format!("{old}{BAD}"), 5)] {
        let sandbox = shop();
        sandbox.write("shop/src/a.ts", &old);
        Session::new(&sandbox, "s").write("src/a.ts", &new).is("deny", &format!("src/a.ts:{line}"));
    }
}

#[test]
fn a_second_alike_line_is_a_breach_of_its_own_after_the_first_was_approved() {
    let sandbox = shop();
    guardrail(&sandbox, "no-env", &format!("{NO_ENV}\nlevel: ask"));
    let session = Session { approves: true, ..Session::new(&sandbox, "s") };
    assert_eq!(session.write("src/a.ts", BAD).decision, "ask");
    assert_has(session.script("cat src/a.ts src/a.ts > b && mv b src/a.ts").text, &["no-env"]);
    session.stop().is("block", "no-env");
}

#[test]
fn an_example_is_judged_as_it_is_written_and_in_the_languages_that_files_names() {
    for keys in [
        "files: ['*.go']\ntext: '^func '\nexamples: {bad: 'func f() {}', good: 'var f int'}",
        "files: ['*.ts']\nsyntax: {kind: statement_block}\nexamples: {bad: 'if (a) {}', good: 'a();'}",
        "files: ['*.ts', '*.config.*']\nsyntax: a()\nexamples: {bad: a(), good: b()}",
    ] {
        let sandbox = shop();
        sandbox.save("shop", &[("src/a.ts", ""), ("a.go", ""), ("a.config.ts", "")]);
        guardrail(&sandbox, "other", keys);
        assert_eq!(findings(&sandbox, &["check", "--strict"]), (0, Vec::new()), "{keys}");
    }
}

#[test]
fn a_lone_dash_is_a_word_and_no_option() {
    let sandbox = shop();
    guardrail(&sandbox, "piped", "command: ['kubectl apply -']");
    let session = Session::new(&sandbox, "s");
    session.shell_as("kubectl apply -", "true").is("deny", "piped");
    session.shell_as("kubectl apply a.yaml -", "true").is_silent();
}

#[test]
fn a_bare_copy_in_the_place_of_a_waived_line_is_the_breach() {
    let sandbox = shop();
    sandbox.write("shop/src/a.ts", format!("{WAIVER}{BAD}a();\nb();\nc();\n"));
    let new = format!("{BAD}a();\nb();\nc();\n{WAIVER}{BAD}");
    Session::new(&sandbox, "s").write("src/a.ts", &new).is("deny", "src/a.ts:1");
}

#[test]
fn a_quoted_value_holds_no_options_and_nothing_after_two_dashes_is_one() {
    let sandbox = shop();
    guardrail(&sandbox, "force", "command: ['tool -f', 'tool drop *']");
    let session = Session::new(&sandbox, "s");
    session.shell_as("tool -m\"fine\"", "true").is_silent();
    session.shell_as("tool \"-xf\"", "true").is("deny", "force");
    session.shell_as("tool drop -- -a", "true").is("deny", "force");
}

#[test]
fn a_script_that_is_started_from_its_own_folder_has_been_run() {
    let sandbox = shop();
    guardrail(&sandbox, "lint", "files: ['*.rs']\nrun: [scripts/lint.sh]");
    let session = Session::new(&sandbox, "s");
    session.write("a.rs", "a").is_silent();
    session.shell_as("cd scripts && ./lint.sh", "true").is_silent();
    session.stop().is_silent();
}

#[test]
fn a_command_guardrail_of_a_subfolder_or_a_scoped_pack_holds_only_there() {
    let sandbox = shop();
    sandbox.write("shop/web/.mcp-guide/guardrails/pnpm.yaml", "message: m\ncommand: [npm]");
    sandbox.write("house/.mcp-guide/guardrails/uv.yaml", "message: m\ncommand: [pip]");
    assert!(sandbox.run_in("shop", &["pack", "add", "house", "../house", "--scope", "api/**"]).ok);
    let mut session = Session::new(&sandbox, "s");
    for (folder, refused) in [("shop/web", "npm"), ("shop/api", "pip"), ("shop", "")] {
        sandbox.folder(folder);
        session.agent.folder = folder;
        for program in ["npm", "pip"] {
            assert_eq!(
                session.shell_as(program, "true").decision == "deny",
                program == refused,
                "{program} in {folder}"
            );
        }
    }
}

#[test]
fn what_is_left_of_approved_lines_is_approved() {
    let sandbox = shop();
    guardrail(&sandbox, "no-env", &format!("{NO_ENV}\nlevel: ask"));
    let session = Session { approves: true, ..Session::new(&sandbox, "s") };
    assert_eq!(session.write("src/a.ts", &BAD.repeat(2)).decision, "ask");
    session.script("head -1 src/a.ts > b && mv b src/a.ts").is_silent();
    session.stop().is_silent();
}
