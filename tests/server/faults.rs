//! The real binary in bad conditions. Like every test here, under a cap on memory and on time.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use crate::support::*;

fn flags(sandbox: &Sandbox) -> Value {
    sandbox.stdio(MODERN, &[]).bound("/srv/shop").ok("list_project_flags", json!({}))
}

/// [CONF-4]
#[test]
fn eight_processes_write_to_one_project_at_once() {
    let sandbox = &Sandbox::new();
    std::thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
                for number in 0..10 {
                    client.flag(&format!("w{writer}-{number}"), true);
                    client.ok(
                        "send_file_content",
                        json!({"path": format!("w{writer}-{number}"), "content": "x", "category": "context"}),
                    );
                }
            });
        }
    });
    assert_eq!(flags(sandbox).as_object().unwrap().len(), 80);
    assert_eq!(
        sandbox
            .stdio(MODERN, &[])
            .bound("/srv/shop")
            .ok("category_list_files", json!({"category": "context", "source": "stored"}))
            .as_array()
            .unwrap()
            .len(),
        80
    );
}

/// What a killed server leaves behind shows how far its save had come.
///
/// [CONF-4]
#[test]
fn kill_9_in_the_middle_of_a_save_loses_no_acknowledged_write() {
    let (sandbox, mut acknowledged) = (Sandbox::new(), Vec::new());
    let exists = |ending: &str| sandbox.home.join(format!("config/config.yaml.{ending}")).exists();
    let mut kill_when_there_is = |ending: &str| {
        let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
        loop {
            // A whole save first, which must get past what the last kill left.
            acknowledged.push(format!("sure{}", acknowledged.len()));
            client.flag(acknowledged.last().unwrap(), true);
            let save =
                client.tool_message("set_project_flag", json!({"feature_name": "cut", "value": acknowledged.last()}));
            client.send(&save);
            if (0..5_000).any(|_| exists(ending)) {
                drop(client);
                return exists(ending).then_some(());
            }
            client.answer_to(&save["id"]);
        }
    };
    // With the lock held, and with the new file half written.
    for ending in ["lock", "saving"].repeat(5) {
        eventually(|| kill_when_there_is(ending));
    }
    let stored = flags(&sandbox);
    acknowledged.iter().for_each(|name| assert_eq!(stored[name], true, "{name}"));
}

/// A limit on file size fails a write part-way, as a full disk does.
///
/// [HOST-5]
#[test]
fn a_full_disk_fails_the_save_and_keeps_the_file() {
    let sandbox = Sandbox::new();
    let mut client = Client::spawn(sandbox.command_after("trap '' XFSZ; ulimit -f 16;", &[])).bound("/srv/shop");
    client.flag("kept", true);
    assert_has(
        client.fails(
            "set_project_flag",
            json!({"feature_name": "big", "value": "x".repeat(16_000)}),
            "config_write_error",
        ),
        &["was not saved"],
    );
    client.fails(
        "send_file_content",
        json!({"path": "big", "content": "x".repeat(100_000), "category": "context"}),
        "save_error",
    );
    client.flag("later", true);
    assert_eq!(flags(&sandbox), json!({"kept": true, "later": true}));
}

/// [HOST-5]
#[test]
fn a_read_only_folder_still_serves_and_says_what_it_cannot_save() {
    let sandbox = Sandbox::new();
    sandbox.stdio(MODERN, &[]).bound("/srv/shop").flag("kept", true);
    // Permissions do not bind root, so there the server runs as nobody, from a copy that it can reach.
    let mut command = std::process::Command::new(sandbox.path("mcp-guide"));
    assert!(
        std::process::Command::new("cp")
            .args([env!("CARGO_BIN_EXE_mcp-guide"), &sandbox.path("mcp-guide")])
            .status()
            .unwrap()
            .success()
    );
    let allow =
        |path: &str, mode| std::fs::set_permissions(sandbox.path(path), PermissionsExt::from_mode(mode)).unwrap();
    allow("", 0o755);
    allow("config", 0o555);
    allow("config/config.yaml", 0o444);
    command.args(["-c", &sandbox.path("config")]);
    if nix::unistd::geteuid().is_root() {
        command.uid(65534);
    }
    let mut client = Client::spawn(command).bound("/srv/shop");
    assert_eq!(client.ok("list_project_flags", json!({})), json!({"kept": true}));
    client.fails("set_project_flag", json!({"feature_name": "lost"}), "config_write_error");
    assert_has(&client.call("switch_project", json!({"name": "new"}))["message"], &["not stored"]);
    assert!(client.content("guidelines").len() > 500);
    allow("config", 0o755);
}

/// [HOST-4]
#[test]
fn a_flood_is_answered_in_full() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.command(&[]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut script) = (server.stdin.take().unwrap(), Client::http(""));
    std::thread::spawn(move || {
        (0..20_000).for_each(|_| {
            input.write_all(format!("{}\n", script.tool_message("list_projects", json!({}))).as_bytes()).unwrap()
        })
    });
    let mut client = Client::over(std::io::sink(), server.stdout.take().unwrap());
    assert_eq!(
        std::iter::from_fn(|| client.try_next()).filter(|answer| answer["result"]["isError"] == false).count(),
        20_000
    );
    assert!(server.wait().unwrap().success());
}

/// The clock is paused, so the timeout fires only once the server has nothing left to do.
///
/// [HOST-4]
#[tokio::test(start_paused = true)]
async fn a_client_that_stops_reading_is_no_longer_read() {
    let (sandbox, mut script) = (Sandbox::new(), Client::http(""));
    let ((mut input, theirs), (output, _unread)) = (tokio::io::duplex(1024), tokio::io::duplex(1024));
    let service = Embedded::default().into_service(&sandbox);
    tokio::spawn(mcp_guide::for_checks::serve_stdio(service, Box::new(theirs), Box::new(output)));
    let mut taken = 0;
    while taken < 1_000 {
        let line = format!("{}\n", script.tool_message("list_projects", json!({})));
        let Ok(written) = tokio::time::timeout(PATIENCE, input.write_all(line.as_bytes())).await else { break };
        written.unwrap();
        taken += 1;
    }
    // 64 requests in flight, and what the buffers hold.
    assert!((64..128).contains(&taken), "{taken}");
}

/// [HOST-5] [DOC-3]
#[test]
fn each_hostile_document_is_named_and_the_rest_is_served() {
    let sandbox = Sandbox::new();
    sandbox.doc("notes/good.md", "Good");
    sandbox.doc("notes/_self.mustache", "{{>self}}{{>self}}");
    sandbox.doc("notes/loop.mustache", "---\nincludes: [self]\n---\n{{>self}}");
    sandbox.doc(
        "notes/steps.mustache",
        format!("---\nl: [1, 2, 3, 4, 5, 6, 7, 8, 9]\n---\n{}{}", "{{#l}}".repeat(30), "{{/l}}".repeat(30)),
    );
    let bomb = String::from_iter(
        (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}, *a{0}]\n", level - 1)),
    );
    sandbox.doc("notes/bomb.md", format!("---\na0: &a0 [x]\n{bomb}---\n"));
    sandbox.doc("notes/binary.md", [0xff, 0x00, 0x80]);
    sandbox.doc("notes/open.mustache", "{{#a}}");
    std::fs::File::create(sandbox.doc("notes/huge.md", "")).unwrap().set_len(2 << 30).unwrap();
    nix::unistd::mkfifo(sandbox.path("config/docs/notes/fifo.md").as_str(), nix::sys::stat::Mode::S_IRWXU).unwrap();
    for (target, link) in [("circle.md", "circle.md"), (".", "again")] {
        std::os::unix::fs::symlink(target, sandbox.path(&format!("config/docs/notes/{link}"))).unwrap();
    }
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    client.category("notes");
    let envelope = client.call("get_content", json!({"expression": "notes/**"}));
    assert_eq!(envelope["value"], "Good");
    assert_has(
        &envelope["message"],
        &[
            "loop.mustache",
            "steps.mustache",
            "bomb.md",
            "binary.md",
            "open.mustache",
            "huge.md",
            "fifo.md",
            "circle.md",
            "again",
        ],
    );
    assert_has(client.call("search_content", json!({"query": "good"})), &["notes/good.md", "fifo.md"]);
}

/// [RULE-4]
#[test]
fn each_hostile_rule_file_is_named_and_the_rest_applies() {
    let sandbox = Sandbox::new();
    sandbox.write("repo/.claude/rules/good.md", "Good");
    std::fs::File::create(sandbox.write("repo/CLAUDE.md", "")).unwrap().set_len(2 << 30).unwrap();
    for fifo in ["repo/AGENTS.md", "repo/.gitignore"] {
        nix::unistd::mkfifo(sandbox.path(fifo).as_str(), nix::sys::stat::Mode::S_IRWXU).unwrap();
    }
    for link in ["again", "and-again"] {
        std::os::unix::fs::symlink(".", sandbox.path(&format!("repo/.claude/rules/{link}"))).unwrap();
    }
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("repo"));
    let envelope = client.call("get_rules", json!({"paths": ["a"]}));
    assert_eq!(envelope["value"].as_str().unwrap().matches("Good").count(), 1);
    assert_has(&envelope["message"], &["CLAUDE.md", "AGENTS.md", "again"]);
    assert_has(client.ok("search_content", json!({"query": "good"})), &["good.md"]);
}
