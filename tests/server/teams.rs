//! Callers and tenants.

use mcp_guide::root::sha256_hex;

use crate::support::*;

/// Each token is `<tenant>-<name>`, which no real one would be.
pub fn auth_file() -> String {
    let token = |tenant: &str, name: &str, role: &str| {
        format!(
            "      - {{name: {name}, sha256: {}, role: {role}}}\n",
            sha256_hex(format!("{tenant}-{name}").as_bytes())
        )
    };
    let acme = [token("acme", "ann", "editor"), token("acme", "bot", "reader")].concat();
    format!(
        "tenants:\n  acme:\n    docroot: acme-docs\n    tokens:\n{acme}  zenith:\n    tokens:\n{}",
        token("zenith", "ann", "editor")
    )
}

fn team(arguments: &[&str]) -> (Sandbox, Server) {
    let sandbox = crate::forms::with_form();
    let server = sandbox.http(&[&["--auth", &sandbox.write("auth.yaml", auth_file())], arguments].concat());
    (sandbox, server)
}

fn status(server: &Server, token: &str) -> u16 {
    server.caller(MODERN, token).post("tools/list", json!({})).status
}

fn tenants_are_apart(arguments: &[&str]) {
    let (sandbox, server) = team(arguments);
    sandbox.doc("context/shared.md", "Shared");
    sandbox.write("acme-docs/context/own.md", "Quokka file");
    let [mut acme, mut zenith] = ["acme-ann", "zenith-ann"]
        .map(|token| server.caller(MODERN, token).able(json!({"elicitation": {}})).bound("/srv/shop"));
    acme.category("zebra");
    acme.ok("set_feature_flag", json!({"feature_name": "zebra"}));
    acme.ok("send_file_content", json!({"path": "stored.md", "content": "Quokka row", "category": "context"}));
    let looks = [
        ("list_projects", json!({"verbose": true})),
        ("list_project_flags", json!({})),
        ("get_content", json!({"expression": "context/*"})),
        ("search_content", json!({"query": "quokka"})),
    ];
    let [ours, theirs] = [&mut acme, &mut zenith]
        .map(|client| Value::from_iter(looks.iter().map(|(tool, arguments)| client.ok(tool, arguments.clone()))));
    assert_has(ours, &["zebra", "Quokka file", "Quokka row", "Shared"]);
    assert_has(&theirs, &["Shared"]);
    assert_lacks(theirs, &["zebra", "Quokka"]);

    for token in ["zenith-ann", "acme-bot"] {
        let with_id = |id: &str| {
            server
                .caller(MODERN, token)
                .post("tools/call", json!({"name": "get_project", "arguments": {"session_id": id}}))
        };
        assert_eq!(with_id(acme.session.as_ref().unwrap()), with_id(&uuid::Uuid::new_v4().to_string()));
    }
    let connection = server.caller(HANDSHAKE, "acme-ann").bound("/srv/shop");
    for method in ["POST", "GET", "DELETE"] {
        let on = |id: &str| {
            let mut thief = server.caller(MODERN, "zenith-ann").with_header("mcp-session-id", id);
            thief.era = HANDSHAKE;
            let body = thief.message("tools/list", json!({})).to_string();
            thief.fetch(method, &body)
        };
        assert_eq!(on(&connection.headers[1].1), on("made-up"), "{method}");
    }
    assert_eq!({ connection }.project(), "shop");

    let state = server
        .caller(MODERN, "acme-ann")
        .able(json!({"elicitation": {}}))
        .request("resources/read", json!({"uri": "guide://_deploy"}))["result"]["requestState"]
        .take();
    let again =
        json!({"uri": "guide://_deploy", "requestState": state, "inputResponses": {"where": {"action": "cancel"}}});
    assert_has(acme.request("resources/read", again.clone()), &["did not answer"]);
    assert_eq!(zenith.request("resources/read", again)["error"]["code"], -32602);
}

/// [TEAM-2] [TEAM-3] [MCP-5]
#[test]
fn tenants_are_apart_on_files() {
    tenants_are_apart(&[]);
}

/// [TEAM-2]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn tenants_are_apart_on_postgres() {
    tenants_are_apart(&["--store", &Postgres::start().url]);
}

/// [TEAM-6] [TEAM-3]
#[test]
fn a_reader_stores_nothing_and_cannot_tell_that_a_writing_tool_exists() {
    let (sandbox, server) = team(&[]);
    let mut reader = server.caller(MODERN, "acme-bot").bound("/srv/shop");
    assert!(reader.content("guidelines").len() > 500);
    reader.ok("switch_project", json!({"name": "other"}));
    reader.fails("send_file_content", json!({"path": "a", "content": "x", "category": "context"}), "validation_error");
    let lists = json!([reader.request("tools/list", json!({})), reader.ok("list_tools", json!({}))]);
    let call =
        |name: &str| server.caller(MODERN, "acme-bot").post("tools/call", json!({"name": name, "arguments": {}}));
    for tool in
        mcp_guide::for_checks::all_tools().filter(|tool| tool.action == mcp_guide::machine::access::Action::Write)
    {
        assert_lacks(&lists, &[&format!("\"{}\"", tool.name)]);
        assert_eq!(call(tool.name), call("no_such_tool"));
    }
    assert!(!sandbox.home.join("config/tenants").exists() && !sandbox.home.join("config/config.yaml").exists());
}

/// [TEAM-1] [TEAM-3]
#[test]
fn every_request_needs_the_header_and_is_audited() {
    let (_sandbox, server) = team(&["--log-json"]);
    let refused = Client::http(&server.url).post("tools/list", json!({"_meta": {"authorization": "Bearer acme-ann"}}));
    assert_eq!((refused.status, status(&server, "wrong")), (401, 401));
    assert_eq!(refused.headers["www-authenticate"], "Bearer realm=\"mcp-guide\"");
    let mut reader = server.caller(MODERN, "acme-bot").bound("/srv/secret-place");
    reader.call("set_project_flag", json!({}));
    reader.request(
        "resources/read",
        json!({"uri": format!("guide://lang/secret-place?session_id={}", reader.session.as_ref().unwrap())}),
    );
    let odd = reader
        .tool_message("get_project", json!({"session_id": "x"}))
        .to_string()
        .replace("\"params\":{", r#""params":{"uri":1,"uri":1,"#);
    reader.fetch("POST", &odd);
    reader.request("tools/call", json!({"name": "secret-place"}));
    let lines = eventually(|| {
        Some(Vec::from_iter(
            server.log().lines().filter(|line| line.contains("\"audit\"")).map(|line| line.replace('"', "")),
        ))
        .filter(|lines| lines.len() == 7)
    });
    let expected = [
        "outcome:unauthorized",
        "tenant:acme,caller:bot,method:tools/call,name:set_project,outcome:ok",
        "name:set_project_flag,outcome:unknown_tool",
        "name:lang,outcome:not_found",
        "method:tools/call,name:get_project,outcome:invalid_session",
    ];
    assert_has(lines.concat(), &expected);
    assert_lacks(server.log(), &["acme-bot", "secret-place", reader.session.as_ref().unwrap()]);
}

/// [TEAM-12]
#[test]
fn the_audit_log_says_that_a_host_or_an_origin_was_why() {
    let (_sandbox, server) = team(&[]);
    for (name, value) in [("origin", "https://app.example"), ("host", "guide.example")] {
        let mut caller = server.caller(MODERN, "acme-ann").with_header(name, value);
        assert_eq!(caller.post("tools/list", json!({})).status, 403);
    }
    let line =
        r#"tenant="acme" caller="ann" method="tools/list" name="" outcome="forbidden" reason="the Host or Origin"#;
    eventually(|| (server.log().matches(line).count() == 2).then_some(()));
}

#[test]
fn the_audit_log_names_the_opening_of_a_stream_and_the_closing_of_a_connection() {
    let (_sandbox, server) = team(&[]);
    let mut caller = server.caller(HANDSHAKE, "acme-ann");
    caller.open_stream();
    caller.fetch("DELETE", "");
    eventually(|| {
        ["stream", "close"].iter().all(|it| server.log().contains(&format!("method=\"{it}\""))).then_some(())
    });
}

#[test]
fn tenants_may_name_one_docroot_and_a_mistyped_one_is_logged() {
    let sandbox = Sandbox::new();
    sandbox.folder("ours");
    let file = "tenants:\n  acme: {docroot: ours}\n  beta: {docroot: ours}\n  typo: {docroot: uors}\n  plain: {}\n";
    let log = sandbox.http(&["--auth", &sandbox.write("auth.yaml", file)]).log();
    let warnings = Vec::from_iter(log.lines().filter(|line| line.contains("is not a folder")));
    assert!(matches!(warnings[..], [line] if line.ends_with("tenant=\"typo\"")), "{log}");
}

/// [TEAM-9] [DOC-4]
#[test]
fn the_auth_file_is_reloaded_and_a_broken_one_keeps_the_last() {
    let (sandbox, server) = team(&[]);
    let made = sandbox.run(&["token", "--name", "new"]).out;
    let (token, line) = made.split_once('\n').unwrap();
    let mut listener = server.caller(MODERN, "acme-ann");
    crate::notices::listen(&mut listener, &["guide://_status".into()]);
    for saved in saved_variants(&format!("tenants:\n  acme:\n    tokens:\n      {line}")) {
        sandbox.write(
            "auth.yaml",
            auth_file().replace("acme", "gone").replace(&sha256_hex(b"acme-ann"), &sha256_hex(b"x")),
        );
        assert_eq!(status(&server, token), 401);
        sandbox.write("auth.yaml", saved);
        assert_eq!([status(&server, token), status(&server, "acme-ann")], [200, 401]);
    }
    while listener.try_next().is_some() {}
    for broken in ["", "tenants: [", &auth_file().replace("reader", "admin"), &auth_file().replace("zenith:", "../x:")]
    {
        sandbox.write("auth.yaml", broken);
        assert_eq!(status(&server, token), 200);
        assert_has(sandbox.run(&["http://127.0.0.1:0", "--auth", "auth.yaml"]).err, &["auth.yaml: line "]);
    }
    assert_eq!(server.log().matches("the auth file is broken").count(), 4);
    sandbox.write("auth.yaml", "tenants: {}");
    assert_eq!(status(&server, token), 401);
}

/// [TEAM-4]
#[test]
fn rates_and_interactions_are_limited_per_caller() {
    let sandbox = Sandbox::new();
    sandbox.write("config/config.yaml", "http-session-rate-limit: 1\nhttp-service-rate-limit: 4\n");
    let server = sandbox.http(&["--auth", &sandbox.write("auth.yaml", auth_file()), "--max-interactions", "2"]);
    let bind = |token: &str| {
        server
            .caller(MODERN, token)
            .post("tools/call", json!({"name": "set_project", "arguments": {"path": "/srv/shop"}}))
    };
    let replies =
        Vec::from_iter(std::iter::repeat_with(|| bind("acme-bot")).take_while(|reply| reply.status == 200).take(100));
    assert!((15..100).contains(&replies.len()), "{}", replies.len());
    assert_eq!(replies.iter().filter(|reply| !reply.body.contains("already holds 2")).count(), 2);
    let limited = eventually(|| Some(bind("acme-bot")).filter(|reply| reply.status == 429));
    assert!(limited.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 0);
    assert_eq!((status(&server, "acme-bot"), bind("acme-ann").status), (200, 200));
    eventually(|| {
        ["acme-ann", "acme-bot", "zenith-ann"].iter().any(|token| status(&server, token) == 503).then_some(())
    });
}

/// [TEAM-4]
#[test]
fn every_method_has_its_rate_with_or_without_tokens() {
    let sandbox = Sandbox::new();
    sandbox.write("config/config.yaml", "http-session-rate-limit: 1\n");
    let auth = sandbox.write("auth.yaml", auth_file());
    // A burst holds 15 seconds of the rate, and what reads no document has four times the rate.
    let bursts = [("tools/call", 15), ("prompts/get", 15), ("resources/read", 15), ("tools/list", 60), ("quokka", 60)];
    for server in [sandbox.http(&[]), sandbox.http(&["--auth", &auth])] {
        let mut client = server.caller(MODERN, "acme-ann");
        for (method, burst) in bursts {
            let statuses =
                std::iter::repeat_with(|| client.post(method, json!({"name": "a", "uri": "guide://a"})).status);
            let served = statuses.take(1_000).take_while(|status| *status != 429).count();
            assert!((burst..burst * 4).contains(&served), "{method}: {served}");
        }
    }
}

/// [TEAM-4] [TEAM-3]
#[test]
fn strangers_have_a_rate_and_it_costs_callers_nothing() {
    let (_sandbox, server) = team(&[]);
    let statuses =
        Vec::from_iter(std::iter::repeat_with(|| status(&server, "wrong")).take(20_000).take_while(|it| *it != 429));
    assert!((20..20_000).contains(&statuses.len()) && statuses.iter().all(|it| *it == 401), "{}", statuses.len());
    assert_eq!(status(&server, "acme-ann"), 200);
}

/// [TEAM-2]
#[test]
fn a_tenants_docroot_inside_the_shared_one_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.link(&sandbox.folder("config/docs/acme"), "linked");
    for docroot in ["config/docs/acme", "linked"] {
        sandbox.write("auth.yaml", auth_file().replace("acme-docs", docroot));
        assert_has(sandbox.run(&["http://127.0.0.1:0", "--auth", "auth.yaml"]).err, &["inside the shared one"]);
    }
}

fn stored_documents_have_a_quota(arguments: &[&str]) {
    let (_sandbox, server) = team(&[&["--max-stored", "3000"], arguments].concat());
    let [mut acme, mut zenith] =
        ["acme-ann", "zenith-ann"].map(|token| server.caller(MODERN, token).bound("/srv/shop"));
    let file =
        |name: &str, bytes| json!({"path": name, "content": "x".repeat(bytes), "category": "context", "force": true});
    acme.ok("send_file_content", file("a.md", 600));
    assert_has(acme.fails("send_file_content", file("b.md", 600), "max_size_exceeded"), &["--max-stored"]);
    assert_lacks(acme.content("context/b.md"), &["xxx"]);
    zenith.ok("send_file_content", file("b.md", 600));
    acme.ok("send_file_content", file("a.md", 1));
    acme.ok("send_file_content", file("b.md", 600));
}

/// [TEAM-13]
#[test]
fn the_quota_holds_on_files() {
    stored_documents_have_a_quota(&[]);
}

/// [TEAM-13]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn the_quota_holds_on_postgres() {
    stored_documents_have_a_quota(&["--store", &Postgres::start().url]);
}

/// [MCP-10]
#[test]
fn a_page_of_an_allowed_origin_can_call() {
    let (_sandbox, server) = team(&["--allowed-origin", "https://app.example"]);
    let from = |origin| Client::http(&server.url).with_header("origin", origin);
    let ask = |origin| {
        let asking = from(origin).with_header("access-control-request-method", "POST");
        asking.with_header("access-control-request-headers", "authorization").fetch("OPTIONS", "")
    };
    let granted = ask("https://app.example");
    assert!(granted.status == 204 && granted.headers["access-control-allow-headers"] == "authorization");
    let refused = from("https://app.example").post("tools/list", json!({}));
    assert_eq!(refused.status, 401);
    for reply in [granted, refused] {
        assert_eq!(reply.headers["access-control-allow-origin"], "https://app.example");
    }
    assert!(!ask("https://app.example.org").headers.contains_key("access-control-allow-origin"));
}
