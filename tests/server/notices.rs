//! Change notices, the skills extensions and completion.

use crate::support::*;

const UPDATED: &str = "notifications/resources/updated";

pub fn listen(client: &mut Client, uris: &[String]) {
    let message = client.message(
        "subscriptions/listen",
        json!({"notifications": {"resourceSubscriptions": uris, "toolsListChanged": true}}),
    );
    client.send(&message);
    assert_eq!(client.next()["params"]["notifications"], json!({"resourceSubscriptions": uris}));
}

/// [MCP-6] [LIFE-8]
#[test]
fn a_listener_hears_only_of_what_it_asked_for_and_holds_nothing_back() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&[]);
    let (mut worker, mut listener) = (server.client(MODERN).bound("/srv/shop"), server.client(MODERN));
    let uris =
        ["review", "guide"].map(|name| format!("guide://{name}?session_id={}", worker.session.as_ref().unwrap()));
    listen(&mut listener, &[&uris[..], &["guide://guide?session_id=made-up".into()]].concat());
    for name in ["a", "b"] {
        worker.ok("switch_project", json!({"name": name}));
    }
    sandbox.doc("guide/general.md", "Changed.");
    let notice = listener.next();
    assert_eq!((&notice["method"], &notice["params"]["uri"]), (&json!(UPDATED), &json!(uris[1])));
    worker.ok("category_collection_update", json!({"type": "category", "name": "review", "add_patterns": ["pr"]}));
    assert_eq!(listener.next()["params"]["uri"], uris[0]);

    let mut on_stdio = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    let uri = format!("guide://guide?session_id={}", on_stdio.session.as_ref().unwrap());
    listen(&mut on_stdio, std::slice::from_ref(&uri));
    sandbox.doc("guide/general.md", "Changed just after the acknowledgement.");
    assert_eq!(on_stdio.next()["params"]["uri"], uri);
}

#[test]
fn a_handshake_client_subscribes_on_both_transports() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&[]);
    for client in [sandbox.stdio(HANDSHAKE, &[]), server.client(HANDSHAKE)] {
        let mut client = client.bound("/srv/shop");
        let uri = format!("guide://guide?session_id={}", client.session.as_ref().unwrap());
        assert_eq!(client.request("resources/subscribe", json!({"uri": uri}))["result"], json!({}));
        if client.input.is_none() {
            client.open_stream();
        }
        sandbox.doc("guide/general.md", &uri);
        assert_eq!(client.next()["params"]["uri"], uri);
        assert_eq!(client.request("resources/unsubscribe", json!({"uri": uri}))["result"], json!({}));
    }
}

#[test]
fn both_skills_extensions_answer_under_their_flag() {
    let sandbox = Sandbox::new();
    let mut without = sandbox.stdio(MODERN, &[]);
    assert_lacks(&without.request("server/discover", json!({}))["result"]["capabilities"], &["skills"]);
    assert_eq!(without.request("skills/list", json!({}))["error"]["code"], -32601);

    sandbox.write("config/config.yaml", "feature_flags: {mcp-skills: true}\n");
    let server = sandbox.http(&[]);
    let mut clients = [sandbox.stdio(MODERN, &[]), server.client(MODERN)].map(|client| client.bound("/srv/shop"));
    for client in &mut clients {
        assert_has(
            client.request("server/discover", json!({})),
            &["io.uniquode/mcp-guide-skills", "io.modelcontextprotocol/skills"],
        );
        let standard = client.request("skills/list", json!({}))["result"]["skills"][0].take();
        assert_eq!(client.request("skills/get", json!({"uri": standard["uri"]}))["result"]["skill"], standard);
        let file =
            client.request("resources/read", json!({"uri": standard["uri"]}))["result"]["contents"][0]["text"].take();
        assert!(file.as_str().unwrap().starts_with("---\nname: draft-guardrails\n"), "{file}");
        let own = client.request("skills/list", json!({"sessionId": client.session}))["result"]["skills"][0].take();
        assert_eq!((&own["name"], &own["uri"]), (&json!("draft-guardrails"), &json!("guide://$draft-guardrails")));
    }
    sandbox.doc("_skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy up\nusage: At the end\n---\nTidy.\n");
    assert_eq!(clients[0].next()["method"], "notifications/skills/list_changed");
}

#[test]
fn arguments_complete() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    client.category("gutter");
    let (prompt, template) = (
        json!({"type": "ref/prompt", "name": "guide"}),
        json!({"type": "ref/resource", "uri": "guide://{collection}/{document}{?session_id}"}),
    );
    let cases = [
        (&prompt, "arg1", "gu", json!({}), json!(["guide", "guidelines"])),
        (&prompt, "arg1", "gu", json!({"session_id": client.session}), json!(["guide", "guidelines", "gutter"])),
        (&prompt, "arg1", ":hel", json!({}), json!([":help"])),
        (&prompt, "arg1", "$git-c", json!({}), json!(["$git-commit"])),
        (&prompt, "arg2", "lang/rus", json!({"arg1": "guide"}), json!(["lang/rust"])),
        (&template, "document", "ru", json!({"collection": "lang"}), json!(["ruby", "rust"])),
    ];
    for (reference, name, value, earlier, expected) in cases {
        let answer = client.request(
            "completion/complete",
            json!({"ref": reference, "argument": {"name": name, "value": value}, "context": {"arguments": earlier}}),
        );
        assert_eq!(answer["result"]["completion"]["values"], expected, "{answer}");
    }
}

/// [MCP-9]
#[test]
fn what_does_not_exist_is_an_error_of_the_protocol() {
    let sandbox = Sandbox::new();
    for era in [MODERN, HANDSHAKE] {
        let mut client = sandbox.stdio(era, &[]).bound("/srv/shop");
        let complete = |reference: Value| json!({"ref": reference, "argument": {"name": "arg1", "value": ""}});
        let mut refused = vec![
            ("completion/complete", complete(json!({"type": "ref/prompt", "name": "other"}))),
            ("completion/complete", complete(json!({"type": "ref/resource", "uri": "other://{a}"}))),
        ];
        let lists = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"];
        refused.extend(lists.map(|list| (list, json!({"cursor": "junk"}))));
        let id = client.session.clone().unwrap();
        match era {
            MODERN => refused.extend(
                ["none", "lang/none", "_none", "$none"]
                    .map(|uri| ("resources/read", json!({"uri": format!("guide://{uri}?session_id={id}")}))),
            ),
            _ => refused.push(("resources/subscribe", json!({"uri": "other://a"}))),
        }
        for (method, params) in refused {
            assert_eq!(client.request(method, params.clone())["error"]["code"], -32602, "{era} {method} {params}");
        }
    }
}
