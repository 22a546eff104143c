//! The tools that store something, on each store; and what all tools share.

use crate::support::*;

on_both_stores!(
    categories_and_collections,
    stored_documents,
    a_rename_carries_members_and_documents,
    flags,
    exports,
    projects_profiles_and_permissions
);

fn category(arguments: Value) -> Value {
    typed("category", arguments)
}

fn typed(kind: &str, mut arguments: Value) -> Value {
    arguments["type"] = kind.into();
    arguments
}

fn listed(client: &mut Client, kind: &str, name: &str) -> Value {
    client
        .ok("category_collection_list", json!({"type": kind}))
        .as_array()
        .unwrap()
        .iter()
        .find(|item| item["name"] == name)
        .cloned()
        .unwrap_or_default()
}

fn categories_and_collections(_: &Sandbox, mut client: Client) {
    client.ok(
        "category_collection_add",
        category(json!({"name": "api", "patterns": ["a", "a", "b"], "description": "Ours"})),
    );
    client.ok(
        "category_collection_update",
        category(json!({"name": "api", "remove_patterns": ["a", "z"], "add_patterns": ["c", "b"]})),
    );
    client.ok("category_collection_change", category(json!({"name": "api", "new_dir": "v2", "new_description": ""})));
    assert_eq!(
        listed(&mut client, "category", "api"),
        json!({"name": "api", "dir": "v2/", "patterns": ["b", "c"], "description": null})
    );
    let bad = [
        json!({"name": "api"}),
        json!({"name": "_x"}),
        json!({"name": "x", "dir": "../x"}),
        json!({"name": "x", "description": "it's"}),
        json!({"name": "x", "categories": ["api"]}),
    ];
    for arguments in bad {
        client.fails("category_collection_add", category(arguments), "validation_error");
    }
    client.fails("category_collection_change", category(json!({"name": "api"})), "validation_error");
    client.fails(
        "category_collection_add",
        typed("collection", json!({"name": "all", "categories": ["guidelines"]})),
        "validation_error",
    );
    client.ok(
        "category_collection_add",
        typed("collection", json!({"name": "all", "categories": ["api/b, lang", "api"]})),
    );
    client.ok("category_collection_remove", category(json!({"name": "api"})));
    assert_eq!(listed(&mut client, "collection", "all")["categories"], json!(["lang"]));
    client.fails("category_collection_remove", category(json!({"name": "api"})), "not_found");
}

/// [HOST-5] [MCP-8]
fn stored_documents(_: &Sandbox, mut client: Client) {
    client.category("notes");
    let sent = |content: &str, mtime: u32| json!({"path": "/x/Plan.md", "content": content, "category": "notes", "mtime": mtime});
    for _ in 0..2 {
        client.ok("send_file_content", sent("---\ndue: 2026-01-02\n---\nOne", 10));
    }
    assert_has(client.fails("send_file_content", sent("Older", 10), "validation_error"), &["force"]);
    for (key, value, kind) in [
        ("category", "nope", "not_found"),
        ("name", "a\nb", "validation_error"),
        ("content", "---\na: [\n---\nx", "validation_error"),
        ("content", "a\0", "validation_error"),
    ] {
        let mut arguments = sent("Bad", 99);
        arguments[key] = value.into();
        client.fails("send_file_content", arguments, kind);
    }
    assert_eq!(client.content("notes"), "One");
    assert_eq!(client.ok("category_list_files", json!({"category": "notes"}))[0]["metadata"]["due"], "2026-01-02");
    client.ok("send_file_content", sent("Two", 11));
    let moved = client.ok("document_update", json!({"category": "NOTES", "name": "plan.MD", "new_name": "b.md", "new_category": "context", "metadata_replace": {"k": 1}}));
    assert_eq!(moved, json!({"category": "context", "name": "b.md", "metadata": {"k": 1}}));
    assert_eq!(client.content("context/b"), "Two");
    assert_eq!(client.ok("search_content", json!({"query": "two", "limit": 1}))[0]["uri"], "guide://context/b.md");
    client.ok("document_remove", json!({"category": "context", "name": "b.md"}));
    client.fails("document_remove", json!({"category": "context", "name": "b.md"}), "not_found");
}

fn a_rename_carries_members_and_documents(_: &Sandbox, mut client: Client) {
    client.category("notes");
    client.ok("send_file_content", json!({"path": "a.md", "content": "Kept", "category": "notes", "shared": true}));
    client.ok("category_collection_add", typed("collection", json!({"name": "mine", "categories": ["notes/a"]})));
    client.ok("send_file_content", json!({"path": "b.md", "content": "Own", "category": "notes"}));
    client.ok("category_collection_change", category(json!({"name": "notes", "new_name": "memos"})));
    assert_eq!(client.content("mine"), "Kept");
    client.fails("document_remove", json!({"category": "notes", "name": "a.md"}), "not_found");

    client.ok("switch_project", json!({"name": "other"}));
    client.category("memos");
    client.ok("category_collection_change", category(json!({"name": "memos", "new_name": "jots"})));
    assert_eq!(client.content("jots"), "Kept");
    client.ok("switch_project", json!({"name": "shop"}));
    assert_eq!(client.content("memos"), "Kept\nOwn");
}

fn flags(_: &Sandbox, mut client: Client) {
    client.ok("set_feature_flag", json!({"feature_name": "content-style", "value": "full"}));
    client.flag("workflow", r#"["discussion", "implementation"]"#);
    assert_has(
        &client.call("set_project_flag", json!({"feature_name": "content_format"}))["message"],
        &["`content-format`"],
    );
    client.flag("content_format", Value::Null);
    for (name, value) in [("content-format", "xml"), ("autoupdate", "no"), ("path-export", "../x"), ("a b", "x")] {
        client.fails("set_project_flag", json!({"feature_name": name, "value": value}), "validation_error");
    }
    assert_eq!(
        client.ok("list_project_flags", json!({})),
        json!({"content-style": "full", "workflow": ["discussion", "implementation"]})
    );
    assert_eq!(client.ok("list_project_flags", json!({"feature_name": "c*", "active": false})), json!({}));
    let unset = client.call("list_feature_flags", json!({"feature_name": "path-documents"}));
    assert!(unset.get("value").is_none());
    assert_has(&unset["message"], &["default: .todo/"]);
}

fn exports(sandbox: &Sandbox, mut client: Client) {
    sandbox.doc("notes/a.md", "One");
    client.category("notes");
    client.flag("path-export", "kept");
    let exported = client.call("export_content", json!({"expression": "notes", "path": "all"}));
    assert_eq!(exported["value"], "---\ntype: user/information\n---\nOne");
    assert_has(&exported["instruction"], &["`kept/all.md`", "Create"]);
    assert_has(client.content("notes"), &["kept/all.md"]);
    assert_eq!(client.ok("get_content", json!({"expression": "notes", "force": true})), "One");
    assert_eq!(client.ok("list_exports", json!({"glob": "NOT*"}))[0]["stale_state"], "ok");
    sandbox.doc("notes/b.md", "Two");
    assert_eq!(client.content("notes"), "One\nTwo");
    assert_has(client.text("list_exports", json!({"options": ["table"]})), &["stale"]);
    client.fails("export_content", json!({"expression": "notes", "path": "all"}), "safeguard_prevented");
    assert_has(
        &client.call("export_content", json!({"expression": "notes", "path": "all", "force": true}))["instruction"],
        &["Overwrite"],
    );
    for path in ["../up.md", "/etc/rules.md", "src/main.rs"] {
        client.fails("export_content", json!({"expression": "notes", "path": path}), "save_error");
    }
    client.fails("export_content", json!({"expression": "notes/none", "path": "x"}), "not_found");
    client.ok("remove_export", json!({"expression": "notes"}));
    assert_eq!(client.content("notes"), "One\nTwo");
}

/// [CONF-2]
fn projects_profiles_and_permissions(sandbox: &Sandbox, mut client: Client) {
    sandbox.doc("_profiles/house.yaml", "categories:\n  - {name: lang, patterns: [go]}\n");
    assert_has(client.ok("list_profiles", json!({"category": "lang"})), &["house", "rust"]);
    assert_eq!(client.ok("show_profile", json!({"profile": "house"}))["name"], "house");
    for profile in ["house", "rust", "rust"] {
        client.ok("use_project_profile", json!({"profile": profile}));
    }
    client.flag("mine", true);
    client.ok("add_permission_path", json!({"permission_type": "read", "path": "/opt/specs"}));
    client.fails("add_permission_path", json!({"permission_type": "write", "path": "/etc/x"}), "validation_error");
    assert_eq!(
        client.ok("send_directory_listing", json!({"path": "/opt/specs/v1", "entries": [{"name": "a"}]}))["count"],
        1
    );
    client.fails("send_directory_listing", json!({"path": "/opt/other", "entries": []}), "unexpected_error");

    client.ok("switch_project", json!({"path": "/opt/shop"}));
    assert_has(
        client.fails("list_project", json!({"name": "shop"}), "project_error"),
        &[&Sandbox::identity("/srv/shop").key()],
    );
    client.fails("clone_project", json!({"from_project": "shop", "merge": false}), "safeguard_prevented");
    client.fails("clone_project", json!({"from_project": "shop", "to_project": "x"}), "validation_error");
    assert_eq!(client.ok("clone_project", json!({"from_project": "shop"}))["warnings"], json!([]));
    client.ok("remove_permission_path", json!({"permission_type": "write", "path": "docs/"}));
    let copy = client.ok("list_project", json!({}));
    assert_eq!(
        [&copy["categories"]["lang"]["patterns"], &copy["project_flags"]],
        [&json!(["go", "rust"]), &json!({"mine": true})]
    );
    assert_lacks(&copy["allowed_write_paths"], &["docs/"]);
}

/// [HOST-1]
#[test]
fn arguments_are_read_as_hosts_send_them() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(HANDSHAKE, &["--tool-prefix", "my_"]);
    assert!(client.ok("my_set_project", json!({"args": {"path": "/srv/shop", "verbose": "YES", "session_id": ""}}))["flags"].is_object());
    client.ok("my_category_collection_add", json!({"type": "category", "name": 2024, "patterns": "[\"a\", \"b\"]", "dir": "null", "categories": ["null"], "description": null}));
    assert_has(client.ok("my_get_project", json!({"verbose": 1})), &[r#""dir":"2024/","patterns":["a","b"]"#]);
    client.ok("my_use_skill", json!({"skill": "$git-commit", "args": ["quick"]}));
    client.ok("my_use_skill", json!({"args": {"skill": "git-commit", "args": ["quick"]}}));
    assert_eq!(
        client.call("my_get_project", json!({"verbose": "maybe"}))["error_data"]["validation_errors"][0]["field"],
        "verbose"
    );
    assert_has(&client.call("my_get_project", json!({"verbos": true}))["message"], &["`verbose`"]);
    assert_eq!(client.ok("my_send_command_location", json!({"command": "git", "location": null}))["found"], false);
    assert_eq!(client.call("get_project", json!({}))["error"]["code"], -32602);
}

/// [HOST-2] [HOST-3]
#[test]
fn the_tool_list_is_flat_annotated_and_small() {
    let sandbox = Sandbox::new();
    for (toolset, count, bytes) in [("all", 40, 24_000), ("reader", 13, 7_000)] {
        let mut client = sandbox.stdio(MODERN, &["--tools", toolset]);
        let answer = client.request("tools/list", json!({}));
        let tools = answer["result"]["tools"].as_array().unwrap();
        assert!(
            tools.len() == count && answer.to_string().len() <= bytes,
            "{} tools in {} bytes",
            tools.len(),
            answer.to_string().len()
        );
        for tool in tools {
            assert!(tool["annotations"]["readOnlyHint"].is_boolean() && tool["inputSchema"]["type"] == "object");
            for property in tool["inputSchema"]["properties"].as_object().unwrap().values() {
                assert!(
                    property["type"].is_string() && (property["type"] == "array") == property["items"].is_object(),
                    "{property}"
                );
            }
        }
        assert_lacks(&answer, &["$ref", "oneOf", "anyOf", "\"format\""]);
        assert_has(&tools[0]["description"], &["first", "get_content"]);
        assert_eq!(
            client.call("list_tools", json!({}))["value"]["count"],
            if toolset == "all" { json!(43) } else { Value::Null }
        );
    }
}
