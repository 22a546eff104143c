//! One slow thing does not stall the rest.

use std::process::Stdio;

use crate::support::*;

/// What a lock file holds while this process has it.
fn live_holder() -> String {
    format!("{}:{}", gethostname::gethostname().to_string_lossy().split('.').next().unwrap(), std::process::id())
}

/// Sends a call, and sees a later request answered before it.
fn is_overtaken(client: &mut Client, tool: &str, arguments: Value) -> Value {
    let slow = client.tool_message(tool, arguments);
    client.send(&slow);
    assert!(client.request("tools/list", json!({}))["result"]["tools"].is_array());
    assert!(client.heard.iter().all(|message| message["id"] != slow["id"]), "{:?}", client.heard);
    slow["id"].clone()
}

#[test]
fn a_locked_document_store_holds_up_only_the_read() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    client.ok("send_file_content", json!({"path": "a.md", "content": "Kept", "category": "context"}));
    let other = rusqlite::Connection::open(sandbox.path("config/documents.db")).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let read = is_overtaken(&mut client, "get_content", json!({"expression": "context/a.md"}));
    drop(other);
    assert_has(client.answer_to(&read), &["Kept"]);
}

#[test]
fn a_bind_of_pwd_that_waits_for_the_lock_holds_up_nothing_else() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["--use-pwd"]);
    command.current_dir(sandbox.folder("blog")).env("PWD", sandbox.path("blog"));
    let mut client = Client::spawn(command).verified(&sandbox.folder("shop"));
    client.session = None;
    let lock = sandbox.write("config/config.yaml.lock", live_holder());
    let read = is_overtaken(&mut client, "get_content", json!({"expression": "guidelines"}));
    std::fs::remove_file(lock).unwrap();
    assert_eq!(client.answer_to(&read)["result"]["isError"], false);
}

#[test]
fn a_log_that_nobody_reads_stops_nothing() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["--no-tasks"]);
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut client = Client::over(process.stdin.take().unwrap(), process.stdout.take().unwrap());
    client.process = Some(process);
    // Each bind logs a line, and these are several times what a pipe holds.
    (0..3000).for_each(|_| drop(client.ok("set_project", json!({"path": "/srv/shop"}))));
    assert!(client.close());
}

/// [TEAM-11]
#[test]
fn saves_that_wait_hold_no_thread_that_a_read_needs() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&["--auth", &sandbox.write("auth.yaml", crate::teams::auth_file())]);
    let [mut acme, mut zenith] =
        ["acme-ann", "zenith-ann"].map(|token| server.caller(MODERN, token).bound("/srv/shop"));
    let lock = sandbox.write("config/tenants/acme/config.yaml.lock", live_holder());
    let body = acme.tool_message("set_project_flag", json!({"feature_name": "mine"})).to_string();
    let sent = std::sync::Barrier::new(81);
    let save = || {
        let client = server.caller(MODERN, "acme-ann");
        sent.wait();
        client.fetch("POST", &body).body
    };
    std::thread::scope(|scope| {
        let saves = Vec::from_iter((0..80).map(|_| scope.spawn(save)));
        sent.wait();
        for _ in 0..10 {
            assert_eq!([acme.project(), zenith.project()], ["shop", "shop"]);
        }
        assert!(saves.iter().all(|save| !save.is_finished()));
        std::fs::remove_file(lock).unwrap();
        saves.into_iter().for_each(|save| assert_has(save.join().unwrap(), &["Set the flag"]));
    });
}
