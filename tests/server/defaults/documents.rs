//! Stored documents and settings stay with their project, and are replaced only on purpose.

use super::*;

on_both_stores!(
    a_document_belongs_to_the_project_that_stored_it,
    another_file_of_one_name_replaces_nothing,
    a_clone_keeps_what_the_person_changed
);

fn file(path: &str, content: &str) -> Value {
    json!({"category": "context", "path": path, "content": content})
}

fn with(mut arguments: Value, key: &str, value: impl Into<Value>) -> Value {
    arguments[key] = value.into();
    arguments
}

/// [DOC-7]
fn a_document_belongs_to_the_project_that_stored_it(_: &Sandbox, mut client: Client) {
    let seen = |client: &mut Client| {
        let found = client.ok("search_content", json!({"query": "quokka"})).to_string();
        [client.content("context/*"), rules(client, "a.rs"), found]
    };
    client.ok("send_file_content", file("docs/setup.md", "---\nglobs: '*.rs'\n---\nQuokka of the shop"));
    client.ok("send_file_content", with(file("all.md", "For everyone"), "shared", true));
    seen(&mut client).iter().for_each(|text| assert_has(text, &["of the shop"]));

    client.ok("switch_project", json!({"path": "/srv/blog"}));
    seen(&mut client).iter().for_each(|text| assert_lacks(text, &["of the shop"]));
    client.fails("document_remove", json!({"category": "context", "name": "setup.md"}), "not_found");
    client.ok("send_file_content", file("docs/setup.md", "Of the blog"));
    let refusal = client.fails("send_file_content", with(file("all.md", "Mine"), "shared", true), "validation_error");
    assert_has(refusal, &["of the project shop-"]);
    assert_has(client.content("context/*"), &["Of the blog", "For everyone"]);

    client.ok("switch_project", json!({"path": "/moved/store"}));
    assert_eq!(client.ok("clone_project", json!({"from_project": "shop"}))["documents_added"], 1);
    assert_has(client.content("context/*"), &["of the shop", "For everyone"]);
    client.ok("switch_project", json!({"path": "/srv/shop"}));
    assert_has(client.content("context/setup"), &["of the shop"]);
}

/// [DOC-7]
#[test]
fn a_worktree_sees_the_documents_of_its_main_checkout_and_not_the_other_way_round() {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    sandbox.worktree("shop", "fix");
    let [mut main, mut worktree, mut other] = ["shop", "fix", "blog"].map(|folder| bound(&sandbox, folder));
    main.ok("send_file_content", file("main.md", "Of main"));
    worktree.ok("send_file_content", file("fix.md", "Of the fix"));
    assert_has(worktree.content("context/*"), &["Of main", "Of the fix"]);
    assert_lacks(main.content("context/*"), &["Of the fix"]);
    assert_lacks(other.content("context/*"), &["Of "]);
}

/// [DOC-7]
fn another_file_of_one_name_replaces_nothing(_: &Sandbox, mut client: Client) {
    for (first, second) in [("billing/A.md", "A.md"), ("B.md", "billing/B.md"), ("x/C.md", "/srv/other/x/C.md")] {
        client.ok("send_file_content", file(first, "First"));
        assert_has(client.fails("send_file_content", file(second, "Second"), "validation_error"), &[first]);
        client.ok("send_file_content", file(&format!("/srv/shop/./{first}"), "First, edited"));
    }
    client.ok("send_file_content", with(file("x/one.md", "First"), "name", "Plan"));
    client.fails("send_file_content", with(file("y/two.md", "Second"), "name", "plan"), "validation_error");
    assert_lacks(client.content("context/*"), &["Second"]);
    client.ok("send_file_content", with(file("A.md", "Second"), "force", true));
    client.fails(
        "document_remove",
        json!({"category": "context", "name": "A.md", "dry_run": true}),
        "validation_error",
    );
    assert_eq!(client.content("context/A"), "Second");
}

/// [CONF-2]
fn a_clone_keeps_what_the_person_changed(_: &Sandbox, mut client: Client) {
    let add = |client: &mut Client, name: &str, pattern: &str| {
        client.ok("category_collection_update", json!({"type": "category", "name": name, "add_patterns": [pattern]}))
    };
    add(&mut client, "lang", "rust");
    client.flag("stage", "theirs");
    client.ok("switch_project", json!({"path": "/srv/blog"}));
    add(&mut client, "context", "my-pattern");
    client.flag("stage", "my-stage");
    client.ok("add_permission_path", json!({"permission_type": "write", "path": "my-folder/"}));
    let own = ["my-pattern", "my-stage", "my-folder/"];

    assert_has(client.ok("clone_project", json!({"from_project": "shop"})), &["`context` in categories", "was kept"]);
    assert_has(client.ok("list_project", json!({})), &[&own[..], &["rust"]].concat());
    assert_has(client.ok("clone_project", json!({"from_project": "shop", "force": true})), &own);
    assert_lacks(client.ok("list_project", json!({})), &own);
}
