//! The whole of what a model or a person reads, so that a change of wording shows in a diff.
//! `INSTA_UPDATE=always cargo test snapshots` writes them anew.

use crate::support::*;

fn shop() -> Sandbox {
    let sandbox = Sandbox::shop(&[]);
    sandbox.write("shop/api/old.rs", "");
    sandbox.write("shop/AGENTS.md", "Keep changes small. See [the plan](docs/plan.md).\n");
    sandbox.write("shop/.cursor/rules/api.mdc", "---\nglobs: api/**\n---\nVersion each route.\n");
    sandbox.write("shop/.cursor/rules/web.mdc", "---\nglobs: web/**\n---\nName each colour.\n");
    sandbox.write("shop/.cursor/rules/release.mdc", "---\ndescription: Cutting a release\n---\nTag it.\n");
    sandbox
}

#[test]
fn a_start_and_a_refusal() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    insta::assert_snapshot!("start", agent.start());
    insta::assert_snapshot!("refusal", agent.write("api/new.rs"));
}

#[test]
fn findings_and_an_explanation() {
    let sandbox = shop();
    insta::assert_snapshot!("check", sandbox.run_in("shop", &["check"]).out);
    insta::assert_snapshot!("explain", sandbox.run_in("shop", &["explain", "api/old.rs"]).out);
}

#[test]
fn a_read_a_script_a_return_and_a_rehearsal() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    sandbox.write("shop/.cursor/rules/lib.mdc", "---\nglobs: lib/**\n---\nDocument each item.\n");
    let read = agent.read("api/old.rs");
    let script = agent.command("./make", || drop(sandbox.write("shop/web/a.css", "")));
    agent.shell("./make &");
    sandbox.write("shop/lib/a.rs", "");
    let rehearsal = sandbox.run_in("shop", &["explain", "api/old.rs", "--host", "claude-code"]).out;
    insta::assert_snapshot!("later", [read, script, agent.event("Stop"), rehearsal].join("\n====\n"));
}
