use std::sync::atomic::Ordering::SeqCst;

use crate::support::*;

fn named_instructions() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["startup", "onboard_prompt", "guide-uri"] {
        sandbox.doc(&format!("_system/_{name}.mustache"), name);
    }
    sandbox
}

/// [SEND-1] [SEND-2] [SEND-3] [SEND-4] [SEND-7] [SEND-8]
#[test]
fn each_client_gets_the_queue_in_order_by_its_one_channel() {
    let sandbox = named_instructions();
    let (plain, inline) = (sandbox.http(&[]), sandbox.http(&["--inline-instructions"]));
    let clients = [
        ("field", sandbox.stdio(HANDSHAKE, &[])),
        // A handshake client may declare the extension too.
        ("field", Client::http(&plain.url).with_extension().greeted(HANDSHAKE)),
        ("meta", plain.client(MODERN)),
        ("field", inline.client(MODERN)),
        ("notification", inline.client(MODERN).with_extension()),
        ("notification", sandbox.stdio(MODERN, &[]).with_extension()),
    ];
    for (channel, mut client) in clients {
        let (bound, first) = client.carried("set_project", json!({"path": "/srv/shop"}));
        client.session = bound["session_id"].as_str().map(String::from);
        let on_a_failure = client.carried("get_content", json!({"expression": "nothing"})).1;
        let carried = [first, on_a_failure, client.carried("get_project", json!({})).1];
        assert_eq!(carried, ["startup", "onboard_prompt", "guide-uri"].map(|text| Some((channel, text.into()))));
        assert!(client.result("get_project", json!({}))["_meta"].get("mcp-guide").is_none());
    }
}

/// [SEND-7]
#[test]
fn prompts_and_resources_deliver_too() {
    let sandbox = named_instructions();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    let id = client.session.clone().unwrap();
    assert_eq!(
        client.request("prompts/get", json!({"name": "guide", "arguments": {"arg1": "guidelines", "session_id": id}}))
            ["result"]["_meta"]["mcp-guide"],
        json!({"instructions": "onboard_prompt"})
    );
    // An error of the protocol has no place for it, so it waits.
    let missing = client.request("resources/read", json!({"uri": format!("guide://none?session_id={id}")}));
    assert_eq!(missing["error"]["code"], -32602);
    assert_eq!(
        client.request("resources/read", json!({"uri": format!("guide://guidelines?session_id={id}")}))["result"]["_meta"]
            ["mcp-guide"],
        json!({"instructions": "guide-uri"})
    );
}

/// [SEND-5]
#[test]
#[cfg(unix)]
fn a_failed_notification_keeps_its_place_and_does_not_fall_back() {
    let sandbox = named_instructions();
    let (faults, client) = Embedded::start(&sandbox, &[]);
    faults.notification_fails.store(true, SeqCst);
    let mut client = client.with_extension().bound("/srv/shop");
    assert_eq!(client.carried("get_project", json!({})).1, None);
    faults.notification_fails.store(false, SeqCst);
    assert_eq!(client.drain(), ["startup", "onboard_prompt", "guide-uri"]);
}

/// [SEND-5]
#[test]
fn a_cancelled_request_leaves_its_instruction_for_the_next() {
    let sandbox = named_instructions();
    let mut client = sandbox.stdio(MODERN, &[]).with_extension().bound("/srv/shop");
    let lock = sandbox.write("config/config.yaml.lock", format!("elsewhere:{}", std::process::id()));
    let held = client.tool_message("set_project_flag", json!({"feature_name": "held"}));
    client.send(&held);
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": held["id"]}}));
    client.request("tools/list", json!({}));
    client.heard.clear();
    std::fs::remove_file(lock).unwrap();
    eventually(|| sandbox.read("config/config.yaml").contains("held").then_some(()));
    assert_eq!(client.drain(), ["onboard_prompt", "guide-uri"]);
}

/// [SEND-5]
#[test]
fn concurrent_requests_never_carry_the_same_instruction() {
    let sandbox = named_instructions();
    let server = sandbox.http(&[]);
    let id = server.client(MODERN).bound("/srv/shop").session.clone();
    let mut carried: Vec<String> = std::thread::scope(|scope| {
        let racers = [(); 8].map(|()| {
            scope.spawn(|| server.client(MODERN).with_extension().carried("get_project", json!({"session_id": id})).1)
        });
        racers.into_iter().filter_map(|racer| Some(racer.join().unwrap()?.1)).collect()
    });
    carried.sort();
    assert_eq!(carried, ["guide-uri", "onboard_prompt"]);
}

/// [SEND-6]
#[test]
#[cfg(unix)]
fn a_tracked_instruction_is_retried_three_times_unless_it_is_answered() {
    let sandbox = named_instructions();
    sandbox.write("config/config.yaml", "feature_flags: {allow-client-info: true}\n");
    sandbox.doc("_context/client-context-setup.mustache", "os?");
    sandbox.doc("_context/client-context-detailed.mustache", "user on {{client.os}}?");
    let (clock, client) = Embedded::start(&sandbox, &[]);
    let mut client = client.with_extension().bound("/srv/shop");
    client.drain();
    let mut after = |seconds| {
        clock.pass(seconds);
        client.drain().concat()
    };
    assert_eq!(
        [1, 58, 1, 60, 60, 600].map(&mut after),
        ["os?", "", "os?", "**IMPORTANT:** os?", "**URGENT:** os?", ""]
    );
    let detail = client
        .carried(
            "send_file_content",
            json!({"path": ".client-os.json", "content": r#"{"client": {"os": "{{Plan9}}"}}"#}),
        )
        .1;
    assert_eq!(detail.unwrap().1, "user on {{Plan9}}?");
    assert_eq!(client.heard[0]["params"]["trackingId"].as_str().unwrap().len(), 8);
    client.ok("send_file_content", json!({"path": ".client-context.json", "content": "{}"}));
    clock.pass(600);
    assert_eq!(client.drain(), [""; 0]);
}
