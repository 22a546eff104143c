//! What a user says or stores reaches the agent whole, or is refused aloud.

use crate::support::*;

fn with_workflow(sandbox: &Sandbox) -> Client {
    let mut client = sandbox.stdio(HANDSHAKE, &[]).bound("/srv/shop");
    ["workflow", "openspec"].into_iter().for_each(|flag| client.flag(flag, true));
    client
}

fn prompt(client: &mut Client, line: &str) -> Value {
    let words = line.split(' ').zip("123456789".chars()).map(|(word, number)| (format!("arg{number}"), word));
    let answer = client.request("prompts/get", json!({"name": "guide", "arguments": Value::from_iter(words)}));
    serde_json::from_str(answer["result"]["messages"][0]["content"]["text"].as_str().unwrap()).unwrap()
}

fn read(client: &mut Client, uri: &str) -> Value {
    client.call("read_resource", json!({"uri": format!("guide://{uri}")}))
}

#[test]
fn a_commands_words_arrive_as_they_were_typed() {
    let sandbox = Sandbox::new();
    let mut client = with_workflow(&sandbox);
    let words = "set retries=3 and drop --legacy";
    for command in ["implement", "commit", "pr", "check", "discuss", "explore", "plan", "review"] {
        assert_has(prompt(&mut client, &format!(":{command} {words}")), &[words]);
    }
    assert_has(prompt(&mut client, ":issue fix login page"), &["`fix login page`"]);
    for (refused, word) in
        [(prompt(&mut client, ":status extra"), "extra"), (read(&mut client, "_status?nope"), "nope")]
    {
        assert_has(refused["error"].as_str().unwrap(), &[word]);
    }
    assert_has(read(&mut client, "_flags/project/set/x?value=false"), &["`value`: `false`"]);
    assert_has(read(&mut client, "_category/update/a?add-patterns=quokka"), &["`add_patterns`: `quokka`"]);
    assert_has(read(&mut client, "_category/change/a?new-name=quokka"), &["quokka"]);
}

#[test]
fn a_changed_queue_is_printed_once() {
    let sandbox = Sandbox::new();
    let mut client = with_workflow(&sandbox);
    let mut send = |queue| {
        client.text(
            "send_file_content",
            json!({"path": ".guide.yaml", "content": format!("phase: check\nqueue: {queue}")}),
        )
    };
    send("[ant]");
    assert_eq!(send("[ant, bee, cricket]").matches("cricket").count(), 1);
}

#[test]
fn a_form_that_is_declined_or_cancelled_starts_nothing() {
    let sandbox = crate::forms::with_form();
    let mut client = sandbox.stdio(MODERN, &[]).able(json!({"elicitation": {}})).bound("/srv/shop");
    for action in ["decline", "cancel"] {
        let asked = client.result("read_resource", json!({"uri": "guide://_pr"}));
        let forms = asked["inputRequests"].as_object().unwrap().keys();
        let answers = Value::from_iter(forms.map(|form| (form, json!({"action": action}))));
        let result = crate::forms::resumed(&mut client, "guide://_pr", &asked["requestState"], answers);
        assert_has(&result, &["The user"]);
        assert_lacks(result, &["use_skill", "agent/error"]);
    }
}

#[test]
fn one_answer_to_a_policy_is_served_or_the_clash_is_named() {
    let sandbox = Sandbox::new();
    let mut client = with_workflow(&sandbox);
    client.ok("use_project_profile", json!({"profile": "jira"}));
    assert_eq!(client.content("docs/tracking").matches("Issue tracking:").count(), 1);
    assert_has(client.content("docs/tracking"), &["Jira"]);
    client.ok("use_project_profile", json!({"profile": "django"}));
    assert_has(client.content("checks"), &["# Python checks"]);
    let mut notes_after = |pattern: &str| {
        client.ok(
            "category_collection_update",
            json!({"type": "category", "name": "policies", "add_patterns": [pattern]}),
        );
        ["guidelines", "checks"]
            .map(|it| client.call("get_content", json!({"expression": it}))["message"].to_string())
            .concat()
    };
    assert_lacks(notes_after("methodology/tdd"), &["methodology"]);
    assert_has(notes_after("testing/strict"), &["testing/strict"]);
}

fn a_stored_document_is_never_replaced_or_unreachable_in_silence(_: &Sandbox, mut client: Client) {
    let file = |path: &str, content: &str| json!({"path": path, "content": content, "category": "context"});
    client.ok("send_file_content", file("billing/README.md", "Billing"));
    let refusal = client.fails("send_file_content", file("shipping/README.md", "Shipping"), "validation_error");
    assert_has(refusal, &["billing/README.md", "force"]);
    assert_has(client.call("send_file_content", file("billing/README.md", "Invoices")), &["It replaced"]);
    for name in ["c++ notes, v1.2.md", "a [b] *c?.md", "50% & #1.md"] {
        let word = format!("quokka{}", name.len());
        client.ok("send_file_content", file(name, &word));
        let found = client.ok("search_content", json!({"query": word})).to_string();
        let uri = found.split('"').find(|part| part.starts_with("guide://")).unwrap();
        assert_eq!(client.text("read_resource", json!({"uri": uri})), word, "{uri}");
    }
}

on_both_stores!(a_stored_document_is_never_replaced_or_unreachable_in_silence);

#[test]
fn a_database_in_wal_mode_shows_each_write() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    let mut store_and_read = |content: &str| {
        client
            .ok("send_file_content", json!({"path": "a.md", "content": content, "category": "context", "force": true}));
        assert_eq!(client.content("context/a.md"), content);
    };
    store_and_read("One");
    let other = rusqlite::Connection::open(sandbox.path("config/documents.db")).unwrap();
    other.execute_batch("PRAGMA journal_mode = WAL; SELECT count(*) FROM sqlite_master").unwrap();
    ["Two", "Six"].into_iter().for_each(store_and_read);
}

#[test]
#[cfg(unix)]
fn eject_on_a_full_disk_hides_no_guideline() {
    let sandbox = Sandbox::new();
    assert!(!Output::of(&mut sandbox.command_after("trap '' XFSZ; ulimit -f 0;", &["eject", "lang/go"]), b"").ok);
    assert!(sandbox.files("config/docs").is_empty());
    assert_has(sandbox.run(&["get", "lang/go"]).out, &["goroutine"]);
}
