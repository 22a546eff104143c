//! The limits of `docs/limits.md`, just under and just over.

use crate::support::*;

/// `attempt` gives an envelope or an answer for a size. At the limit it is served whole; one above,
/// it says `complaint`.
#[track_caller]
fn at_and_over(limit: usize, complaint: &str, mut attempt: impl FnMut(usize) -> Value) {
    let served = attempt(limit);
    assert!(served["success"] == true || served["result"].is_object(), "{:.500}", served.to_string());
    assert_lacks(json!([served["message"], served["error"]]), &[complaint]);
    let refused = attempt(limit + 1);
    assert_has(json!([refused["message"], refused["error"]]), &[complaint]);
}

fn padded(start: &str, size: usize) -> String {
    format!("{start}{}", " ".repeat(size - start.len()))
}

#[test]
fn arguments() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(HANDSHAKE, &[]).bound("/srv/shop");
    let x = |size: usize| "x".repeat(size);
    let list = |size: usize| Vec::from_iter((0..size).map(|number| format!("p{number}")));
    at_and_over(4096, "4096", |size| client.call("switch_project", json!({"path": format!("/{}", x(size - 1))})));
    at_and_over(50, "50", |size| client.call("switch_project", json!({"name": x(size)})));
    at_and_over(30, "30", |size| client.call("category_collection_add", json!({"type": "category", "name": x(size)})));
    at_and_over(500, "500", |size| {
        client
            .call("category_collection_change", json!({"type": "category", "name": "lang", "new_description": x(size)}))
    });
    at_and_over(1024, "1024", |size| {
        client
            .call("category_collection_change", json!({"type": "category", "name": "docs", "new_patterns": list(size)}))
    });
    at_and_over(16 << 10, "16384", |size| client.call("send_working_directory", json!({"path": x(size)})));
    at_and_over(8192, "8192", |size| client.call("get_content", json!({"expression": padded("lang", size)})));
    at_and_over(1024, "1024", |size| client.call("get_content", json!({"expression": "lang", "pattern": x(size)})));
    at_and_over(2048, "2048", |size| {
        client.call("get_content", json!({"expression": format!("lang/{}", vec!["a"; size].join("+"))}))
    });
    at_and_over(100, "100", |size| client.call("set_project_flag", json!({"feature_name": x(size)})));
    at_and_over(16 << 10, "16384", |size| {
        client.call("set_project_flag", json!({"feature_name": "big", "value": x(size - 2)}))
    });
    at_and_over(100, "100", |size| client.call("search_content", json!({"query": "quokka", "limit": size})));
    at_and_over(64, "64", |size| client.call("search_content", json!({"query": list(size).join(" ")})));
    at_and_over(255, "255", |size| {
        client.call("send_file_content", json!({"path": x(size), "content": "x", "category": "context"}))
    });
    at_and_over(16 << 20, "16777216", |size| {
        client.call("send_file_content", json!({"path": "big", "content": x(size), "category": "context"}))
    });
    client.flag("workflow", true);
    at_and_over(1 << 20, "1048576", |size| {
        client.call("send_file_content", json!({"path": ".guide.yaml", "content": padded("phase: check", size)}))
    });
    at_and_over(16 << 10, "16384", |size| {
        let answer = client.request("resources/read", json!({"uri": padded("guide://_status", size)}));
        serde_json::from_str(answer["result"]["contents"][0]["text"].as_str().unwrap()).unwrap()
    });
    at_and_over(32 << 20, "33554432", |size| {
        let ping = client.message("ping", json!({}));
        client.write((padded(&ping.to_string(), size) + "\n").as_bytes());
        client.answer_to(&ping["id"])
    });
}

#[test]
fn documents_and_templates() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    let mut served = |name: &str, text: String| {
        sandbox.doc(&format!("context/{name}"), text);
        client.call(
            "get_content",
            json!({"expression": "context", "pattern": format!("**/{}", name.rsplit('/').next().unwrap())}),
        )
    };
    at_and_over(16 << 20, "16777216", |size| served("big.md", "x".repeat(size)));
    at_and_over(1 << 20, "1048576", |size| served("front.md", format!("---\n{}\n---\nx", padded("a: b", size - 1))));
    at_and_over(64, "64", |size| {
        served("nested.mustache", format!("{}x{}", "{{^a}}".repeat(size), "{{/a}}".repeat(size)))
    });
    at_and_over(64, "64", |size| {
        served("yaml.md", format!("---\na: {}1{}\n---\nx", "[".repeat(size - 1), "]".repeat(size - 1)))
    });
    sandbox.doc("context/_p.md", "");
    at_and_over(128, "128", |size| {
        served("parts.mustache", format!("---\nincludes: [{}]\n---\nx", vec!["p"; size].join(",")))
    });
    at_and_over(16, "16", |size| served(&format!("{}deep.md", "d/".repeat(size)), "x".into()));
    at_and_over(100, "max-document-limit", |size| {
        (0..size).for_each(|number| drop(sandbox.doc(&format!("lang/many/{number}.md"), "x")));
        client.call("get_content", json!({"expression": "lang/many/*"}))
    });
    at_and_over(32, "32 forms", |size| {
        let form =
            |number| format!("  f{number}: {{message: m, schema: {{properties: {{p{number}: {{type: string}}}}}}}}\n");
        sandbox.doc(
            "_commands/forms.mustache",
            format!("---\nelicitation:\n{}---\nx", String::from_iter((0..size).map(form))),
        );
        client.call("read_resource", json!({"uri": "guide://_forms"}))
    });
    let config = sandbox.read("config/config.yaml");
    sandbox.write("config/config.yaml", format!("{config}max-content-limit: 1kb\n"));
    at_and_over(1000, "max-content-limit", |size| {
        sandbox.doc("lang/sized.md", "x".repeat(size));
        client.call("get_content", json!({"expression": "lang/sized"}))
    });
    at_and_over(32 << 20, "33554432", |size| {
        sandbox.write("config/config.yaml", padded(&format!("{config}#"), size));
        client.call("get_project", json!({}))
    });
}

#[test]
fn rule_files() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.folder("repo"));
    let mut served = |name: &str, text: String| {
        sandbox.write(&format!("repo/{name}"), text);
        client.call("get_rules", json!({"paths": ["a"]}))
    };
    at_and_over(1 << 20, "1048576", |size| served("AGENTS.md", "x".repeat(size)));
    at_and_over(256, "256 globs", |size| {
        served(".claude/rules/a.md", format!("---\npaths: {}\n---\nx", vec!["a"; size].join(",")))
    });
    at_and_over(64, "64 imports", |size| {
        served(
            "CLAUDE.md",
            String::from_iter((0..size).map(|number| {
                format!("@{} ", sandbox.write(&format!("repo/{number}"), "x").rsplit('/').next().unwrap())
            })),
        )
    });
    at_and_over(10_000, "10000 entries", |size| {
        (2..size).for_each(|number| drop(sandbox.write(&format!("repo/.claude/rules/{number}.png"), "")));
        served(".claude/rules/last.md", "x".into())
    });
}

#[test]
fn http_bodies_and_streams() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&[]);
    let mut client = server.client(MODERN);
    let list = client.message("tools/list", json!({})).to_string();
    assert_eq!(client.fetch("POST", &padded(&list, 4 << 20)).status, 200);
    assert_eq!(client.with_header("expect", "100-continue").fetch("POST", &padded(&list, (4 << 20) + 1)).status, 413);

    let mut client = sandbox.stdio(HANDSHAKE, &[]);
    let mut open = 0;
    at_and_over(32, "too many subscriptions", |size| {
        let answers = (open..size)
            .map(|number| client.request("resources/subscribe", json!({"uri": format!("guide://lang/{number}")})));
        open = size;
        Vec::from_iter(answers).pop().unwrap()
    });
    let mut client = sandbox.stdio(MODERN, &[]);
    let listen = client.message("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": Vec::from_iter((0..65).map(|number| format!("guide://lang/{number}")))}}));
    client.send(&listen);
    assert_eq!(client.next()["params"]["notifications"]["resourceSubscriptions"].as_array().unwrap().len(), 64);
}
