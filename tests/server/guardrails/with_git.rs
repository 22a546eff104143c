//! What a command changed, where git moves in the same command.

use super::*;

const ADD: &str = "echo 'f(process.env.B)' >> src/a.ts";

#[test]
#[ignore = "it runs git"]
fn what_git_brings_is_not_the_agents_and_what_the_agent_wrote_stays_its_own() {
    let sandbox = Sandbox::new();
    guardrail(&sandbox, "no-env", NO_ENV);
    sandbox.write("shop/src/a.ts", BAD);
    sandbox.write("shop/src/staged.ts", GOOD);
    commit(&sandbox, "first");
    sandbox.git("shop", &["checkout", "-qb", "other"]);
    sandbox.write("shop/src/theirs.ts", BAD);
    commit(&sandbox, "theirs");
    sandbox.git("shop", &["checkout", "-q", "main"]);
    sandbox.write("shop/src/staged.ts", BAD);
    sandbox.git("shop", &["add", "-A"]);
    let session = Session::new(&sandbox, "s");
    for script in [
        "echo 'a()' >> src/staged.ts; git add -A",
        "git commit -qm staged",
        "git checkout -q other; echo 'a()' >> src/theirs.ts; git commit -qam more",
        "git checkout -q main; git merge -q --no-edit other",
        "git mv src/a.ts src/b.ts; git commit -qm moved",
        "git mv src/b.ts src/a.ts",
        "git mv src/a.ts src/c.ts; git mv src/c.ts src/a.ts; git commit -q --amend --allow-empty -m back",
    ] {
        let said = session.script(script);
        assert!(said.text.is_empty() && said.notice.is_empty(), "{script}: {said:?}");
    }
    session.stop().is_silent();
    session.script(ADD).is("", "src/a.ts:2");
    session.shell("git stash; git stash pop; git commit -qam breach").is_silent();
    session.stop().is("block", "src/a.ts:2");
    session.script(&format!("{ADD}; git commit -qam again")).is("", "src/a.ts:3");
}

#[test]
#[ignore = "needs git"]
fn an_amended_commit_holds_only_what_the_agent_added_to_it() {
    let sandbox = shop();
    commit(&sandbox, "first");
    sandbox.write("shop/src/a.ts", BAD);
    commit(&sandbox, "the person's");
    let session = Session::new(&sandbox, "s");
    session.script("echo 'a();' >> src/a.ts && git commit -qa --amend -m more").is_silent();
    session.script("echo 'process.env.B' >> src/a.ts && git commit -qa --amend -m more").is("", "src/a.ts:3");
}

#[test]
#[ignore = "needs git"]
fn verify_sees_an_edit_that_keeps_a_files_size_and_leaves_out_what_git_does() {
    let (sandbox, padded) = (shop(), format!("{:1$}\n", GOOD.trim(), BAD.len() - 1));
    ["a", "skipped"].iter().for_each(|name| drop(sandbox.write(&format!("shop/src/{name}.ts"), &padded)));
    sandbox.write(".gitconfig", "[include]\npath = ~/more\npath = ~/missing\n");
    sandbox.write("more", "[core]\nexcludesFile = ~/ignore\n");
    sandbox.write("ignore", "own.ts\n");
    commit(&sandbox, "first");
    sandbox.git("shop", &["update-index", "--skip-worktree", "src/skipped.ts"]);
    ["a", "skipped", "own"].iter().for_each(|name| drop(sandbox.write(&format!("shop/src/{name}.ts"), BAD)));
    pause();
    sandbox.write("shop/other", "");
    sandbox.git("shop", &["add", "other"]);
    assert_eq!(findings(&sandbox, &["verify"]), (1, vec!["error no-env src/a.ts:1".into()]));
}

#[test]
#[ignore = "needs git"]
fn a_committed_file_is_judged_up_to_the_limit_and_no_further() {
    let sandbox = shop();
    guardrail(&sandbox, "word", "text: word");
    commit(&sandbox, "first");
    for (more, status) in [(0, 1), (1, 2)] {
        sandbox.write("shop/a.txt", format!("{}\nword", "a".repeat((16 << 20) - 5 + more)));
        sandbox.git("shop", &["add", "a.txt"]);
        assert_eq!(findings(&sandbox, &["verify", "--staged"]).0, status);
    }
}
