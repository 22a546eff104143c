use super::*;

fn committed() -> Sandbox {
    let sandbox = Sandbox::new();
    guardrail(&sandbox, "no-env", NO_ENV);
    sandbox.write("shop/src/old.ts", BAD);
    commit(&sandbox, "first");
    sandbox
}

/// [GUARD-9]
#[test]
fn every_file_is_judged_without_git_and_shown_with_its_line() {
    let sandbox = shop();
    sandbox.write("shop/src/a.ts", format!("{GOOD}\t{BAD}/* \u{1b}[2J */ process.env.B\n"));
    sandbox.link(&sandbox.write("outside.ts", BAD), "shop/src/link.ts");
    let output = sandbox.run_in("shop", &["verify", "--all"]);
    assert_eq!(output.status, Some(1));
    insta::assert_snapshot!(output.out);
    sandbox.write("shop/src/a.ts", "a();\n".repeat(500_000) + BAD);
    assert_eq!(findings(&sandbox, &["verify", "--all"]), (2, vec!["error not-judged src/a.ts:1".into()]));
    sandbox.write("shop/.mcp-guide/config.yaml", "check: {ignore: {not-judged: [src/a.ts], no-env: true}}");
    sandbox.write("shop/src/b.ts", BAD);
    assert_eq!(findings(&sandbox, &["verify", "--all"]), (1, vec!["error no-env src/b.ts:1".into()]));
    sandbox.write("shop/.mcp-guide/config.yaml", "guardrails: [git-safty]");
    assert_eq!(findings(&sandbox, &["verify", "--all"]).0, 2);
}

#[test]
#[ignore = "it runs git"]
fn the_tree_the_index_and_a_merge_have_only_their_own_breaches() {
    let sandbox = committed();
    sandbox.git("shop", &["checkout", "-qb", "other"]);
    sandbox.write("shop/src/theirs.ts", BAD);
    commit(&sandbox, "theirs");
    sandbox.git("shop", &["checkout", "-q", "main"]);
    sandbox.git("shop", &["merge", "--no-ff", "--no-commit", "other"]);
    std::fs::rename(sandbox.path("shop/src/old.ts"), sandbox.path("shop/src/moved.ts")).unwrap();
    assert_eq!(findings(&sandbox, &["verify", "--base", "other"]), (0, Vec::new()));
    assert_eq!(findings(&sandbox, &["verify"]), (0, Vec::new()));
    sandbox.write("shop/src/staged.ts", "f(process.env.B)");
    sandbox.git("shop", &["add", "src/staged.ts"]);
    sandbox.write("shop/src/staged.ts", GOOD);
    sandbox.write("shop/src/new.ts", format!("{WAIVER}f(process.env.C)"));
    assert_eq!(findings(&sandbox, &["verify", "--staged"]), (1, vec!["error no-env src/staged.ts:1".into()]));
    assert_eq!(findings(&sandbox, &["verify"]), (0, vec!["warning no-env src/new.ts:2".into()]));
    assert_eq!(findings(&sandbox, &["verify", "--strict"]).0, 1);
}

#[test]
#[ignore = "it runs git"]
fn a_pre_commit_hook_judges_the_index_that_git_gives_it() {
    let sandbox = committed();
    let hook = sandbox
        .write("shop/.git/hooks/pre-commit", format!("#!/bin/sh\n'{}' verify --staged > ../found; true", program()));
    std::fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.write("shop/src/old.ts", BAD.repeat(2));
    sandbox.git("shop", &["commit", "-qam", "all"]);
    assert!(sandbox.read("found").contains("src/old.ts:2"));
}

#[test]
#[ignore = "it runs git"]
fn a_branch_cannot_switch_off_its_judge_and_can_mend_a_broken_one() {
    let sandbox = committed();
    guardrail(&sandbox, "logged", "files: ['src/**']\nwith: [CHANGES.md]\nlevel: remind");
    guardrail(&sandbox, "torn", "text: '('");
    commit(&sandbox, "more");
    sandbox.git("shop", &["checkout", "-qb", "topic"]);
    sandbox.write("shop/.mcp-guide/config.yaml", "disable: [no-env]");
    guardrail(&sandbox, "torn", "text: 'never there'");
    sandbox.write("shop/src/a.ts", BAD);
    commit(&sandbox, "second");
    let (status, found) = findings(&sandbox, &["verify", "--base", "main"]);
    let expected = [
        "warning removed-guardrail .mcp-guide/guardrails/no-env.yaml:1",
        "warning bad-guardrail .mcp-guide/guardrails/torn.yaml:2",
        "error no-env src/a.ts:1",
        "warning logged src/a.ts:1",
    ];
    assert_eq!((status, found), (1, expected.map(String::from).into()));
    assert_eq!(findings(&sandbox, &["verify", "--base", "nowhere"]).0, 2);
}

#[test]
#[ignore = "it runs git"]
fn history_names_the_commits_and_a_shallow_clone_is_no_pass() {
    let sandbox = committed();
    for (subject, text) in [("clean", format!("{GOOD}{BAD}")), ("breach", BAD.repeat(2))] {
        sandbox.write("shop/src/old.ts", text);
        commit(&sandbox, subject);
    }
    let output = sandbox.run_in("shop", &["verify", "--history", "2"]);
    assert!(
        output.ok && output.out.contains("(deny): hits 1 of 2 commits") && output.out.contains(" breach\n"),
        "{}",
        output.out
    );
    sandbox.git("", &["clone", "-q", "--depth=2", &format!("file://{}", sandbox.path("shop")), "copy"]);
    let output = sandbox.run_in("copy", &["verify", "--history", "3"]);
    assert!(output.status == Some(2) && output.err.contains("too shallow"), "{}", output.err);
}

#[test]
#[ignore = "it runs git"]
fn a_host_without_hooks_verifies_with_a_tool() {
    let sandbox = committed();
    sandbox.write("shop/src/a.ts", BAD);
    let mut server = sandbox.command(&["--tools", "reader"]);
    server.env("PATH", std::env::var_os("PATH").unwrap());
    let result =
        Client::spawn(server).greeted(MODERN).call("verify_changes", json!({"path": sandbox.path("shop/src")}));
    assert!(result.to_string().contains("src/a.ts:1") && !result.to_string().contains("old.ts"), "{result}");
}

/// [GUARD-9]
#[test]
#[ignore = "needs git"]
fn a_change_that_excuses_its_own_large_file_is_warned_of() {
    let sandbox = shop();
    commit(&sandbox, "Start");
    sandbox.write("shop/src/a.ts", "a();\n".repeat(500_000) + BAD);
    sandbox.write("shop/.mcp-guide/config.yaml", "check: {ignore: {not-judged: [src/a.ts]}}");
    assert_eq!(findings(&sandbox, &["verify", "--base", "main"]), (0, vec!["warning not-judged src/a.ts:1".into()]));
    commit(&sandbox, "Excuse it");
    sandbox.write("shop/src/a.ts", "b();\n".repeat(500_000) + BAD + BAD);
    assert_eq!(findings(&sandbox, &["verify", "--base", "main"]), (0, vec![]));
}

#[test]
fn a_rule_file_breaks_its_own_guardrail_under_none_of_its_names() {
    let sandbox = shop();
    guardrail(&sandbox, "ids", "text: 'T-[0-9]+'\nrule: {file: AGENTS.md, says: Never write ids}");
    sandbox.write("shop/.agents/rules.md", "Never *write* ids like T-1.");
    sandbox.link(".agents/rules.md", "shop/AGENTS.md");
    sandbox.write("shop/notes.md", "T-2");
    sandbox.write("shop/notes.txt", "Never write ids like T-3.");
    assert_eq!(findings(&sandbox, &["verify", "--all"]).1, ["error ids notes.md:1", "error ids notes.txt:1"]);
}

#[test]
fn only_takes_no_id_that_would_pass_unjudged() {
    let sandbox = shop();
    guardrail(&sandbox, "no-npm", "command: [npm]");
    sandbox.write("shop/.mcp-guide/packs/house/.mcp-guide/guardrails/tidy.yaml", "message: Tidy\ntext: TODO");
    for id in ["no-npm", "tidy"] {
        assert_eq!(findings(&sandbox, &["verify", "--all", "--only", id]).0, 2, "{id}");
    }
    assert_eq!(findings(&sandbox, &["verify", "--all", "--only", "no-env"]).0, 0);
}

#[test]
#[ignore = "it runs git"]
fn the_advice_to_a_shallow_clone_of_one_branch_works() {
    let sandbox = committed();
    sandbox.git("shop", &["checkout", "-qb", "topic"]);
    commit(&sandbox, "work");
    sandbox.git(".", &["clone", "-q", "--depth=1", &format!("file://{}", sandbox.path("shop")), "ci"]);
    let verify = || sandbox.run_in("ci", &["verify", "--base", "origin/main"]);
    for _ in 0..2 {
        let told = verify().err;
        let advice = told.split_once("run `git ").and_then(|(_, rest)| rest.split_once('`')).expect(&told).0;
        sandbox.git("ci", &Vec::from_iter(advice.split(' ').map(|word| word.trim_matches('\''))));
    }
    assert!(verify().ok);
}

#[test]
fn a_waiver_that_does_not_count_is_said_not_to() {
    let sandbox = shop();
    for (above, beside, is_said) in [
        ("// guide-allow no-env:", "", true),
        ("", "// guide-allow no-evn: why", true),
        ("// guide-allow no-env:\n", "", false),
    ] {
        sandbox.write("shop/src/a.ts", format!("{above}\nf(process.env.A) {beside}\n"));
        let output = sandbox.run_in("shop", &["verify", "--all"]);
        assert!(!output.ok && output.out.contains("`guide-allow no-env: REASON`") == is_said, "{}", output.out);
    }
}
