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
