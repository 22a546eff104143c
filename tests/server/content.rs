use crate::support::*;

fn with_notes(sandbox: &Sandbox, arguments: &[&str]) -> Client {
    let mut client = sandbox.stdio(MODERN, arguments).bound("/srv/shop");
    client.category("notes");
    client
}

#[test]
fn expressions_select_and_flags_format_and_gate() {
    let sandbox = Sandbox::new();
    sandbox.doc("notes/a.md", "One\n");
    sandbox.doc("notes/b.mustache", "---\nincludes: [sign]\ntype: agent/instruction\ninstruction: Heed {{project.name}}.\n---\n{{#flags.sale}}Sale {{/flags.sale}}{{>sign}}");
    sandbox.doc("notes/_sign.mustache", "Two");
    sandbox.doc("notes/deep/er/c.md", "---\nrequires-sale: true\n---\nThree");
    let mut client = with_notes(&sandbox, &[]);
    let envelope = client.call("get_content", json!({"expression": "notes/b+a, notes/a"}));
    assert_eq!((&envelope["value"], &envelope["disposition"]), (&json!("One\n\nTwo"), &json!("agent/instruction")));
    assert!(envelope["instruction"].as_str().unwrap().starts_with("Heed shop.\n\n"));
    assert_eq!(client.content("notes/deep/**"), "");
    client.flag("sale", "on");
    client.flag("content-format", "plain");
    assert_eq!(client.content("notes/**/c+b"), "--- notes/b ---\nSale Two\n--- notes/deep/er/c.md ---\nThree");
    assert_has(client.content("notes/none"), &["No document"]);
    assert_has(client.fails("get_content", json!({"expression": "ntoes"}), "not_found"), &["`notes`"]);
    assert_has(
        client.text("read_resource", json!({"uri": "guide://policies/git/commit"})).to_lowercase(),
        &["conventional"],
    );
}

#[test]
fn a_name_selects_its_extensions_among_names_that_start_alike() {
    let sandbox = Sandbox::new();
    for name in ["a", "a b.md", "a-b.md", "a.b.md", "a.md", "a0.md", "ab.md"] {
        sandbox.doc(&format!("notes/{name}"), name);
    }
    let mut client = with_notes(&sandbox, &[]);
    assert_eq!(client.content("notes/a"), "a\na.b.md\na.md");
    assert_eq!(client.content("notes/a.md"), "a.md");
    assert_eq!(client.content("notes/a?"), "a0.md\nab.md");
}

/// [CACHE-1] [CACHE-2] [CACHE-3]
#[test]
fn cache_policies_combine_and_reach_only_content() {
    let sandbox = Sandbox::new();
    for (name, policy) in [("long", "long"), ("short", "short, private"), ("never", "none")] {
        sandbox.doc(&format!("notes/{name}.md"), format!("---\ncache: {policy}\n---\nText"));
    }
    let mut client = with_notes(&sandbox, &[]);
    let mut policy =
        |uri: &str| client.result("read_resource", json!({"uri": uri}))["_meta"]["mcp-guide"]["cache"].take();
    assert_eq!(policy("guide://notes/long"), json!({"ttl_ms": 86_400_000, "scope": "public"}));
    assert_eq!(policy("guide://notes/long+short"), json!({"ttl_ms": 120_000, "scope": "private"}));
    assert_eq!([policy("guide://notes"), policy("guide://_help")], [Value::Null, Value::Null]);
    assert_lacks(
        client.request(
            "prompts/get",
            json!({"name": "guide", "arguments": {"arg1": "notes/long", "session_id": client.session}}),
        ),
        &["ttl_ms"],
    );
    client.flag("content-format", "mime");
    assert_has(
        client.content("notes"),
        &["Control: no-cache", "Control: private, max-age=120", "Control: public, max-age=86400"],
    );
}

/// [DOC-1] [DOC-2]
#[test]
fn the_docroot_lies_over_the_built_in_library() {
    let sandbox = Sandbox::new();
    sandbox.doc("lang/rust.md.hbs", "Ours");
    let mut client = with_notes(&sandbox, &[]);
    assert_eq!(client.content("lang/rust"), "Ours");
    assert_has(client.content("lang/go"), &["goroutine"]);
    assert_eq!(client.ok("update_documents", json!({}))["shadowing"], json!(["lang/rust.md.hbs"]));
    assert_has(sandbox.run(&["get", "lang/go", "--no-builtin"]).err, &["no document"]);
    sandbox.doc(".version", "2.0.0");
    assert_has(client.content("lang/go"), &["No document"]);
    client.ok("switch_project", json!({"name": "other"}));
    assert!(!client.drain().is_empty());
}

/// [DOC-3]
#[test]
#[cfg(unix)]
fn nothing_reaches_outside_the_docroot() {
    let sandbox = Sandbox::new();
    sandbox.write("private/_key.md", "hush");
    sandbox.doc("notes/page.mustache", "---\nincludes: [../../../private/key]\n---\n[{{>key}}]");
    std::os::unix::fs::symlink(sandbox.path("private/_key.md"), sandbox.path("config/docs/notes/link.md")).unwrap();
    let mut client = with_notes(&sandbox, &[]);
    for uri in
        ["notes", "notes/link", "notes/../../../private/*", "notes/%2E%2E/x", "$git-commit/../../../../private/_key.md"]
    {
        let envelope = client.call("read_resource", json!({"uri": format!("guide://{uri}")}));
        assert_lacks(&envelope, &["hush"]);
        assert_has(envelope, &[if uri.starts_with('$') { "`..`" } else { "--allow-docs" }]);
    }
    client.fails(
        "category_collection_add",
        json!({"type": "category", "name": "out", "dir": sandbox.path("private")}),
        "validation_error",
    );
    assert_eq!(
        sandbox.stdio(MODERN, &["--allow-docs", "~/private"]).bound("/srv/shop").content("notes"),
        "hush\n[hush]"
    );
}

/// [DOC-4]
#[test]
fn saved_variants_read_as_the_clean_file_does() {
    let sandbox = Sandbox::new();
    let mut client = with_notes(&sandbox, &[]);
    for (number, saved) in saved_variants("---\ntype: agent/information\n---\nCafé\nrules\n").into_iter().enumerate() {
        sandbox.doc(&format!("notes/{number}.MD"), saved);
        let envelope = client.call("get_content", json!({"expression": format!("notes/{number}.md")}));
        assert_eq!(
            (&envelope["value"], &envelope["disposition"]),
            (&json!("Café\nrules\n"), &json!("agent/information"))
        );
    }
}

/// [DOC-5]
#[test]
fn a_client_s_text_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.doc("_commands/say.mustache", "{{{kwargs.it}}} {{{flags.motto}}}");
    let mut client = with_notes(&sandbox, &[]);
    let hostile = "{{project.hash}}\n  other: '); DROP TABLE documents; --";
    client.flag("motto", hostile);
    assert_eq!(
        client.ok("read_resource", json!({"uri": "guide://_say?it=%7B%7Bproject.name%7D%7D"})),
        format!("{{{{project.name}}}} {hostile}")
    );
    client.ok("send_file_content", json!({"path": "a'b; c: d.md", "content": hostile, "category": "notes"}));
    client.flag("content-format", "mime");
    assert_has(client.content("notes"), &[hostile, "guide://notes/a%27b%3B%20c%3A%20d.md"]);
}

/// [PAGE-1]
#[test]
fn pages_join_to_the_whole_and_a_stale_cursor_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.doc("notes/a.md", "first line\nsecond line\n");
    sandbox.doc("notes/b.md", "x\n日本語のとても長い一行です🙂🙂");
    let mut client = with_notes(&sandbox, &["--page-bytes", "30"]);
    let whole = client.text("get_content", json!({"expression": "notes", "max_bytes": 1000}));
    for size in (4..40).map(Value::from).chain([Value::Null]) {
        let (mut pages, mut cursor) = (Vec::<String>::new(), Value::Null);
        while pages.is_empty() || !cursor.is_null() {
            let mut page =
                client.call("get_content", json!({"expression": "notes", "max_bytes": size, "cursor": cursor}));
            cursor = page["next_cursor"].take();
            assert_eq!(cursor.is_null(), page["message"].is_null());
            pages.push(page["value"].as_str().unwrap().into());
        }
        assert_eq!(pages.concat(), whole);
        assert!(pages.iter().all(|page| page.len() as u64 <= size.as_u64().unwrap_or(30)));
        assert!(!size.is_null() || pages[..2] == ["first line\nsecond line\n\n", "x\n"], "{pages:?}");
    }
    let cursor = client.call("read_resource", json!({"uri": "guide://notes"}))["next_cursor"].take();
    sandbox.doc("notes/a.md", "First line\nsecond line\n");
    assert_has(
        client.fails("read_resource", json!({"uri": "guide://notes", "cursor": cursor}), "validation_error"),
        &["changed"],
    );
}

#[test]
fn an_option_of_help_is_not_taken_for_a_command() {
    let printed = |uri| Sandbox::new().run(&["get", uri]).out;
    assert_lacks(printed("guide://_help?verbose"), &["no command"]);
    assert_has(printed("guide://_help/sail?verbose"), &["no command `sail`"]);
}

#[test]
fn the_prompt_runs_commands_with_aliases_options_and_help() {
    let sandbox = Sandbox::new();
    sandbox.doc("_commands/shop/tally.mustache", "---\naliases: ['t?unit=box']\nminargs: 1\nusage: tally ITEM\n---\n{{args_str}} {{kwargs.unit}} {{kwargs.dry_run}}");
    let mut client = sandbox.stdio(HANDSHAKE, &[]).bound("/srv/shop");
    let mut prompt = |words: &[&str]| {
        let arguments = Value::from_iter(words.iter().zip(1..).map(|(word, number)| (format!("arg{number}"), *word)));
        let answer = client.request("prompts/get", json!({"name": "guide", "arguments": arguments}));
        serde_json::from_str::<Value>(answer["result"]["messages"][0]["content"]["text"].as_str().unwrap()).unwrap()
    };
    assert_eq!(prompt(&[":t", "nails", "--dry-run"])["value"], "nails box True");
    assert_has(&prompt(&[":shop/tally"])["error"], &["tally ITEM"]);
    assert_has(&prompt(&[":t", "--help"])["value"], &["tally ITEM"]);
    assert_has(&prompt(&["lang", "--pattern=go"])["value"], &["goroutine"]);
    assert_eq!(prompt(&[])["error_type"], "validation_error");
}
