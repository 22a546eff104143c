use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;

use crate::support::*;

on_both_stores!(switching_keeps_the_id_and_a_failed_switch_changes_nothing, ids_are_minted_only_by_a_bind);

/// [BIND-4] [BIND-5] [LIFE-1]
fn switching_keeps_the_id_and_a_failed_switch_changes_nothing(_: &Sandbox, mut client: Client) {
    client.fails("switch_project", json!({}), "validation_error");
    client.fails("switch_project", json!({"name": "a", "path": "/srv/b"}), "validation_error");
    client.fails("switch_project", json!({"name": "no spaces"}), "invalid_name");
    client.fails("switch_project", json!({"path": "../blog"}), "invalid_name");
    assert_eq!(client.project(), "shop");
    for (selection, name) in [
        (json!({"name": "shop"}), "shop"),
        (json!({"name": "night"}), "night"),
        (json!({"path": "C:/work/next.js"}), "next-js"),
    ] {
        assert_eq!(client.call("switch_project", selection)["session_id"], json!(client.session));
        assert_eq!(client.project(), name);
    }
}

/// [ERA-4] [ERA-6] [BIND-1]
fn ids_are_minted_only_by_a_bind(_: &Sandbox, mut client: Client) {
    client.fails("set_project", json!({"path": "/srv/shop"}), "project_error");
    for id in [json!("made-up"), json!(uuid::Uuid::new_v4().to_string()), json!(7), json!(["x"])] {
        client.fails("get_project", json!({"session_id": id}), "invalid_session");
        client.fails("set_project", json!({"session_id": id, "path": "/srv/new"}), "invalid_session");
    }
    assert_eq!(uuid::Uuid::try_parse(&client.session.take().unwrap()).unwrap().get_version_num(), 4);
    assert_has(client.call("get_project", json!({})), &["no_project", "set_project"]);
    assert_eq!(client.ok("list_projects", json!({}))["projects"], json!(["shop"]));
}

/// [ERA-2] [ERA-3] [ERA-5]
#[test]
fn a_connection_carries_tools_but_not_resources_and_an_id_keeps_its_era() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&[]);
    let (mut old, mut new) = (server.client("2025-03-26").bound("/srv/shop"), server.client(MODERN).bound("/srv/blog"));
    assert_eq!(old.project(), "shop");
    old.fails("get_project", json!({"session_id": new.session}), "invalid_session");
    new.fails("get_project", json!({"session_id": old.session}), "invalid_session");
    assert_has(old.request("resources/read", json!({"uri": "guide://guidelines"})), &["no_project"]);
    for uri in ["guidelines", "guide/general", "_status"] {
        let uri = format!("guide://{uri}?session_id={}", old.session.as_ref().unwrap());
        assert_has(
            &old.request("resources/read", json!({"uri": uri}))["result"]["contents"][0]["text"],
            &["success\\\":true"],
        );
    }
    assert_eq!(old.fetch("DELETE", "").status, 204);
    server.client(HANDSHAKE).fails("get_project", json!({"session_id": old.session}), "invalid_session");
}

/// [BIND-2] [BIND-3] [PATH-1]
#[test]
fn a_failed_bind_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio("2024-11-05", &[]);
    for path in ["shop", ".", "~/shop", "$HOME/shop", "/", "", "/a\u{0}b"] {
        client.fails("set_project", json!({"path": path}), "invalid_name");
    }
    assert!(!sandbox.home.join("config").exists());
    assert_eq!(client.bound("/srv/shop/src/..//").project(), "shop");
}

/// [PROBE-1] [PROBE-4] [PROBE-6] [PATH-2] [BIND-6]
#[test]
#[cfg(unix)]
fn the_secret_enables_shorthand_and_pwd() {
    let sandbox = Sandbox::new();
    let (root, mut command) = (sandbox.folder("work/shop"), sandbox.command(&["--use-pwd"]));
    std::os::unix::fs::symlink(sandbox.folder("work/real"), sandbox.path("work/link")).unwrap();
    command.env("WORK", sandbox.path("work")).env("NEAR", "near").current_dir(sandbox.folder("work/here"));
    let mut client = Client::spawn(command);
    client.fails("get_project", json!({}), "no_project");
    let probe = client.probed(&root);
    assert_eq!(Path::new(&probe).parent(), Some(Path::new(&root)));
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&std::fs::metadata(&probe).unwrap()) & 0o77, 0);
    client.ok("send_file_content", json!({"path": probe, "content": std::fs::read_to_string(&probe).unwrap()}));
    assert!(!Path::new(&probe).exists());
    for (path, name) in [("../blog", "blog"), ("~/notes", "notes"), ("${WORK}/link", "real")] {
        assert_eq!(client.ok("switch_project", json!({"path": path}))["project"], name);
    }
    assert_has(client.fails("switch_project", json!({"path": "$UNSET/a"}), "invalid_name"), &["UNSET"]);
    client.fails("switch_project", json!({"path": "~no-such-user/a"}), "invalid_name");
    client.session = None;
    client.fails("set_project", json!({"path": "$NEAR/a"}), "invalid_name");
    assert_eq!(client.project(), "here");
}

/// [PROBE-3] [PROBE-5]
#[test]
#[cfg(unix)]
fn a_wrong_or_late_answer_is_final() {
    for is_late in [false, true] {
        let sandbox = Sandbox::new();
        let (clock, mut client) = Embedded::start(&sandbox, &[]);
        let probe = client.probed(&sandbox.folder("shop"));
        let secret = std::fs::read_to_string(&probe).unwrap();
        clock.pass(if is_late { 60 } else { 59 });
        client.ok(
            "send_file_content",
            json!({"path": probe, "content": if is_late { secret.clone() } else { format!("{secret}\n") }}),
        );
        assert!(!Path::new(&probe).exists());
        client.ok("send_file_content", json!({"path": probe, "content": secret}));
        client.fails("switch_project", json!({"path": "../blog"}), "invalid_name");
    }
}

/// [PROBE-6] [PROBE-2]
#[test]
#[cfg(unix)]
fn the_probe_file_goes_however_the_probe_ends_and_http_makes_none() {
    let sandbox = Sandbox::new();
    let root = sandbox.folder("shop");
    let is_empty = || std::fs::read_dir(&root).unwrap().next().is_none().then_some(());
    let endings: [fn(&mut Client); 4] = [
        |client| assert!(client.close()),
        |client| {
            nix::sys::signal::kill(
                nix::unistd::Pid::from_raw(client.process.as_ref().unwrap().id() as i32),
                nix::sys::signal::SIGTERM,
            )
            .unwrap()
        },
        |client| drop(client.ok("switch_project", json!({"name": "other"}))),
        |_| {},
    ];
    for (end, timeout) in endings.into_iter().zip(["600", "600", "600", "0.2"]) {
        let mut client = sandbox.stdio(MODERN, &["--probe-timeout", timeout]);
        client.probed(&root);
        end(&mut client);
        eventually(is_empty);
    }
    let server = sandbox.http(&[]);
    assert_lacks(server.client(MODERN).bound(&root).drain().concat(), &["fs-probe"]);
    assert!(is_empty().is_some());
}

/// [LIFE-4] [LIFE-5] [LIFE-7]
#[test]
#[cfg(unix)]
fn a_failed_disposal_blocks_switches_and_binds_until_it_succeeds() {
    let sandbox = Sandbox::new();
    let (faults, client) = Embedded::start(&sandbox, &[]);
    let mut client = client.greeted(HANDSHAKE).bound("/srv/shop");
    faults.disposal_fails.store(true, SeqCst);
    client.ok("switch_project", json!({"name": "night"}));
    client.fails("switch_project", json!({"name": "night"}), "session_expiring");
    assert_eq!(client.project(), "night");
    faults.pass(3600);
    client.fails("set_project", json!({"path": "/srv/blog"}), "session_expiring");
    faults.disposal_fails.store(false, SeqCst);
    assert_eq!(client.bound("/srv/blog").project(), "blog");
}

/// [LIFE-6] [MCP-8]
#[test]
#[cfg(unix)]
fn an_idle_interaction_is_not_revived() {
    let sandbox = Sandbox::new();
    let (clock, client) = Embedded::start(&sandbox, &[]);
    let mut client = client.bound("/srv/shop");
    for _ in 0..2 {
        clock.pass(3599);
        assert_eq!(client.project(), "shop");
    }
    clock.pass(3600);
    client.fails("get_project", json!({}), "invalid_session");
}

/// [LIFE-8] [LIFE-9]
#[test]
fn a_restart_forgets_interactions_and_keeps_configuration() {
    let sandbox = Sandbox::new();
    let mut first = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    first.category("extra");
    let mut second = sandbox.stdio(MODERN, &[]);
    second.fails("get_project", json!({"session_id": first.session}), "invalid_session");
    assert_has(second.ok("set_project", json!({"path": "/srv/shop"})), &["extra"]);
}

/// [LIFE-10] [PATH-5] [DOC-5]
#[test]
fn the_log_names_the_client_once_and_holds_no_id_or_path() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&["--log-level", "TRACE", "--log-file", "~/logs/guide.log", "--log-json"]);
    let mut client = server.client(HANDSHAKE);
    client.ok("list_projects", json!({}));
    client = client.bound("/srv/secret-place");
    client.ok("switch_project", json!({"name": "night"}));
    client.fails("switch_project", json!({"path": "~/secret-place"}), "invalid_name");
    client.fetch("DELETE", "");
    let log = sandbox.read("logs/guide.log");
    let established = Vec::from_iter(log.lines().filter(|line| line.contains("establish")));
    assert_eq!(established.len(), 1, "{log}");
    let line: Value = serde_json::from_str(established[0]).unwrap();
    assert_eq!([&line["revision"], &line["client"], &line["version"]], [HANDSHAKE, "tester", "1.2.3"]);
    assert_lacks(log + &server.log(), &["secret-place", client.session.as_ref().unwrap(), &client.headers[0].1]);
}
