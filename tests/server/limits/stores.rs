use std::fs::File;
use std::time::{Duration, SystemTime};

use super::*;

#[test]
fn aliases_and_the_auth_file() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]);
    at_and_over(8 << 20, "aliases", |weight| {
        // Each anchor and each alias counts 32 and its bytes.
        let (long, rest) = ("x".repeat((4 << 20) - 64), "x".repeat(weight - (8 << 20) + 32));
        sandbox.write("config/config.yaml", format!("a: &a {long}\nb: *a\nc: &c {rest}\n"));
        client.call("list_projects", json!({}))
    });
    sandbox.write("config/config.yaml", "");
    let auth = |size| sandbox.write("auth.yaml", padded(&(crate::teams::auth_file() + "#"), size));
    sandbox.http(&["--auth", &auth(16 << 20)]).caller(MODERN, "acme-ann").bound("/srv/shop");
    assert_has(sandbox.run(&["http://127.0.0.1:0", "--auth", &auth((16 << 20) + 1)]).err, &["16777216"]);
}

#[test]
fn files_too_large_for_a_command() {
    let sandbox = Sandbox::new();
    let sparse = |name: &str, size| File::create(sandbox.write(name, "")).unwrap().set_len(size).unwrap();
    sparse("repo/.mcp.json", (256 << 20) + 1);
    let install = sandbox.command(&["install", "claude-code"]).current_dir(sandbox.path("repo")).output().unwrap();
    assert_has(String::from_utf8_lossy(&install.stderr), &["268435456"]);
    for (size, is_over) in [(64 << 20, false), ((64 << 20) + 1, true)] {
        sandbox.write("journal", "x".repeat(size - 1) + "\n");
        let complaint = sandbox.run(&["replay", "journal"]).err;
        assert_has(&complaint, &["line 1", "not a journal line"]);
        assert_eq!(complaint.contains("67108864"), is_over, "{complaint}");
    }
}

#[test]
#[ignore = "waits 18 s for locks"]
fn waits_for_locks_end() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &["--journal", "journal"]).bound("/srv/shop");
    assert_has(sandbox.run(&["--journal", "journal"]).err, &["--journal"]);

    let lock = sandbox.write("config/config.yaml.lock", format!("elsewhere:{}", std::process::id()));
    let age =
        |seconds| File::open(&lock).unwrap().set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
    // It is 10 s older by the end of the wait.
    age(580);
    assert_has(client.fails("set_project_flag", json!({"feature_name": "mark"}), "unavailable"), &["10 s"]);
    age(601);
    client.flag("mark", true);

    let document = json!({"path": "a", "content": "x", "category": "context"});
    let other = rusqlite::Connection::open(sandbox.path("config/documents.db")).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    client.fails("send_file_content", document.clone(), "unavailable");
    drop(other);
    client.ok("send_file_content", document);
}
