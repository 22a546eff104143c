//! The protocol on stdio, with the places where rmcp alone would get it wrong.

use std::sync::atomic::Ordering::SeqCst;

use crate::support::*;

/// [MCP-1] [MCP-2] [MCP-7] [HOST-3]
#[test]
fn discovery_and_lists_carry_hints_and_our_name() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]);
    for method in ["server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list"] {
        let result = client.request(method, json!({}))["result"].take();
        assert!(
            result["resultType"] == "complete"
                && result["cacheScope"] == "private"
                && result["ttlMs"].as_u64() > Some(0),
            "{method}"
        );
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "guide", "{method}");
    }
    let discovered = client.request("server/discover", json!({}))["result"].take();
    assert_eq!(
        Vec::from_iter(discovered["capabilities"].as_object().unwrap().keys()),
        ["extensions", "completions", "prompts", "resources", "tools"]
    );
    assert!((1..=2048).contains(&discovered["instructions"].as_str().unwrap().len()));
    let read = client.request("resources/read", json!({"uri": "guide://_status"}))["result"].take();
    assert_eq!((&read["ttlMs"], &read["cacheScope"]), (&json!(0), &json!("private")));
    let result = client.result("list_projects", json!({}));
    assert_eq!(
        serde_json::from_str::<Value>(result["content"][0]["text"].as_str().unwrap()).unwrap(),
        result["structuredContent"]
    );

    let mut future = client.message("tools/list", json!({}));
    future["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2099-01-01");
    assert_eq!(client.exchange(&future)["error"]["code"], -32022);
    assert!(!sandbox.home.join("config").exists(), "starting wrote something");
}

/// [SEND-3]
#[test]
fn initialize_shows_no_extension_follows_a_discovery_and_is_not_repeated() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]);
    client.request("server/discover", json!({}));
    let greeting = client.greeting();
    client.era = HANDSHAKE;
    // It asks for a revision that has no handshake, and must be served in the one that it gets.
    let result = client.request("initialize", greeting.clone())["result"].take();
    assert_eq!((&result["protocolVersion"], result["capabilities"].get("extensions")), (&json!(HANDSHAKE), None));
    assert_eq!(client.request("initialize", greeting)["error"]["code"], -32600);
    assert_eq!(client.ok("client_info", json!({}))["protocol"], "legacy");
}

#[test]
fn bad_params_are_not_an_unknown_method() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]);
    for (method, code) in [
        ("prompts/get", -32602),
        ("resources/read", -32602),
        ("tools/call", -32602),
        ("no/such", -32601),
        ("resources/subscribe", -32601),
    ] {
        assert_eq!(client.request(method, json!({"name": 5}))["error"]["code"], code, "{method}");
    }
}

/// [HOST-4]
#[test]
fn no_line_ends_or_silences_the_server_even_if_it_comes_first() {
    let sandbox = Sandbox::new();
    let nested = format!(
        r#"{{"jsonrpc":"2.0","id":77,"method":"ping","params":{}1{}}}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let lines: [(&[u8], Option<i64>); 9] = [
        (b"hello", Some(-32700)),
        (b"\xff\xfe{}", Some(-32700)),
        (nested.as_bytes(), Some(-32700)),
        (b"[]", Some(-32600)),
        (br#"{"a":1}"#, Some(-32600)),
        (&vec![b'x'; 50_000_000], Some(-32600)),
        (br#"{"jsonrpc":"2.0","id":900,"result":{}}"#, None),
        (br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#, None),
        (b"  \r", None),
    ];
    for (line, code) in lines {
        let mut client = sandbox.stdio(MODERN, &[]);
        for _ in 0..2 {
            client.write(&[line, b"\n"].concat());
            client.ok("list_projects", json!({}));
            assert_eq!(client.heard.pop().map(|error| error["error"]["code"].as_i64().unwrap()), code);
        }
    }
}

/// [HOST-4]
#[test]
fn at_the_end_of_input_it_answers_what_it_has_read_and_exits_cleanly() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stdio(MODERN, &[]).close());
    let mut client = sandbox.stdio(MODERN, &[]);
    client.request("server/discover", json!({}));
    assert!(client.close());

    let mut client = sandbox.stdio(MODERN, &[]);
    crate::notices::listen(&mut client, &["guide://_status".into()]);
    let last = client.tool_message("set_project", json!({"path": "/srv/shop"}));
    client.write(last.to_string().as_bytes());
    assert!(client.close());
    assert_eq!(client.answer_to(&last["id"])["result"]["isError"], false);
}

#[test]
#[cfg(unix)]
fn a_panic_is_answered_and_the_next_request_works() {
    let sandbox = Sandbox::new();
    let (faults, client) = Embedded::start(&sandbox, &[]);
    let mut client = client.bound("/srv/shop");
    faults.disposal_panics.store(true, SeqCst);
    assert_eq!(client.call("switch_project", json!({"name": "night"}))["error"]["code"], -32603);
    assert_eq!(client.project(), "night");
}
