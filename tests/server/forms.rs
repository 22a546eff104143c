use crate::support::*;

const DEPLOY: &str = "---
elicitation:
  where:
    message: Where to?
    schema:
      type: object
      properties:
        target: {type: string, enum: [test, live], default: test}
      required: [target]
  sure:
    message: Which ticket?
    when: {target: live}
    schema:
      type: object
      properties:
        ticket: {type: string, pattern: '(?!0)[0-9]+'}
        copies: {type: integer, enum: [1, 2]}
      required: [ticket]
---
to {{kwargs.target}} {{kwargs.ticket}}";

pub fn with_form() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.doc("_commands/deploy.mustache", DEPLOY);
    sandbox
}

pub fn resumed(client: &mut Client, uri: &str, state: &Value, responses: Value) -> Value {
    let mut message = client.tool_message("read_resource", json!({"uri": uri}));
    (message["params"]["requestState"], message["params"]["inputResponses"]) = (state.clone(), responses);
    client.exchange(&message)
}

pub fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

/// [MCP-5]
#[test]
fn a_modern_client_answers_in_rounds_under_a_sealed_state() {
    let sandbox = with_form();
    let mut client = sandbox.stdio(MODERN, &[]).able(json!({"elicitation": {}})).bound("/srv/shop");
    let first = client.result("read_resource", json!({"uri": "guide://_deploy"}));
    assert_eq!(
        (&first["resultType"], &first["inputRequests"]["where"]["params"]["message"]),
        (&json!("input_required"), &json!("Where to?"))
    );
    let live = json!({"where": accept(json!({"target": "live"})), "sure": accept(json!({"ticket": "999"}))});
    let second = resumed(&mut client, "guide://_deploy", &first["requestState"], live.clone())["result"].take();
    assert_has(&second["inputRequests"], &["Which ticket?"]);
    let mut finish = |answer: Value| {
        resumed(&mut client, "guide://_deploy", &second["requestState"], json!({"sure": answer}))["result"]["structuredContent"].take()
    };
    assert_eq!(finish(accept(json!({"ticket": "12"})))["value"], "to live 12");
    assert_eq!(finish(accept(json!({"ticket": "012"})))["error_type"], "validation_error");
    assert_has(finish(json!({"action": "decline"})), &["declined"]);

    let altered = json!(first["requestState"].as_str().unwrap().replacen('.', ".A", 1));
    for (uri, state) in [("guide://_deploy", &altered), ("guide://_deploy?other", &first["requestState"])] {
        let answer = resumed(&mut client, uri, state, live.clone());
        assert_eq!(answer["error"]["code"], -32602, "{state}: {answer}");
    }
}

/// [MCP-5]
#[test]
fn a_state_expires() {
    let sandbox = with_form();
    let mut client =
        sandbox.stdio(MODERN, &["--form-timeout", "0.05"]).able(json!({"elicitation": {}})).bound("/srv/shop");
    let state = client.result("read_resource", json!({"uri": "guide://_deploy"}))["requestState"].take();
    assert_has(
        eventually(|| resumed(&mut client, "guide://_deploy", &state, json!({})).get("error").cloned()),
        &["expired"],
    );
}

#[test]
fn a_handshake_client_is_asked_and_holds_back_no_switch_meanwhile() {
    let sandbox = with_form();
    let mut client =
        Client::spawn(sandbox.command(&[])).able(json!({"elicitation": {}})).greeted(HANDSHAKE).bound("/srv/shop");
    let call = client.tool_message("read_resource", json!({"uri": "guide://_deploy"}));
    client.send(&call);
    let question = client.next();
    assert_eq!(question["method"], "elicitation/create");
    for name in ["a", "b"] {
        client.ok("switch_project", json!({"name": name}));
    }
    client.send(&json!({"jsonrpc": "2.0", "id": question["id"], "result": accept(json!({"target": "test"}))}));
    assert_eq!(client.answer_to(&call["id"])["result"]["structuredContent"]["value"], "to test ");
}

#[test]
fn a_client_that_cannot_ask_gets_defaults_or_is_told_what_to_pass() {
    let sandbox = with_form();
    let mut client = sandbox.stdio(MODERN, &[]).able(json!({"elicitation": {"url": {}}})).bound("/srv/shop");
    assert_eq!(client.ok("read_resource", json!({"uri": "guide://_deploy"})), "to test ");
    assert_has(
        client.fails("read_resource", json!({"uri": "guide://_deploy?target=live"}), "validation_error"),
        &["ticket"],
    );
    assert_has(
        client.fails("read_resource", json!({"uri": "guide://_deploy?target=moon"}), "validation_error"),
        &["test", "live"],
    );
}
