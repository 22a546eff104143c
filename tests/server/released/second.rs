//! What release 0.1.0 (cb81e67) stored.

use super::{assert_same_answers_but, fixture, recorded};
use crate::support::*;

fn stored(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("second/{name}"))).unwrap()
}

#[test]
fn its_journal_replays_and_can_be_continued() {
    let sandbox = Sandbox::new();
    sandbox.write("journal", stored("journal"));
    assert_has(sandbox.run(&["replay", "journal"]).out, &["10 steps in 1 run follow the rules", "2736512a84aaff7f"]);
    assert!(sandbox.stdio(MODERN, &["--journal", "journal"]).bound("/srv/shop").close());
    assert_has(sandbox.run(&["replay", "journal"]).out, &["in 2 runs follow the rules"]);
}

#[test]
fn its_project_file_and_lock_give_the_pack_with_no_drift() {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    sandbox.write("shop/src/a.rs", "");
    for name in ["config.yaml", "packs.lock", "packs/.gitignore", "packs/house/rust.mdc"] {
        sandbox.write(&format!("shop/.mcp-guide/{name}"), stored(&format!("dot-mcp-guide/{name}")));
    }
    let check = sandbox.run_in("shop", &["check", "--strict"]);
    assert!(check.ok, "{}", check.out);
    assert_has(Agent::new(&sandbox, "shop").write("src/a.rs"), &["No unwrap.", "from the pack house", "# Rust"]);
}

#[test]
fn its_receipts_are_read_whole() {
    let sandbox = Sandbox::new();
    let here = |text: String| text.replace("\"/srv/shop\"", &json!(sandbox.checkout("shop")).to_string());
    sandbox.write("config/receipts/2026-12-30.jsonl", here(stored("receipts.jsonl")));
    let listed: Value = serde_json::from_str(&sandbox.run_in("shop", &["receipts", "--json"]).out).unwrap();
    assert_eq!(listed, serde_json::from_str::<Value>(&here(stored("receipts.json"))).unwrap());
}

#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn its_database_is_migrated_and_gives_the_same_answers() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    database.sql(&stored("postgres.sql"));
    let auth = fixture("auth.yaml");
    let server = sandbox.http(&["--no-tasks", "--auth", &auth, "--store", &database.url, "--idle-timeout", "1e9"]);
    let mut client = server.caller(MODERN, "acme-editor");
    client.session = recorded("answers.json")["postgres_session"].as_str().map(String::from);
    assert_same_answers_but(&mut client, "list_projects");
    assert_eq!(client.ok("list_projects", json!({}))["projects"], json!(["blog", "night", "shop"]));
}
