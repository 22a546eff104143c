use super::*;

const SETTINGS: &str = "profiles: [rust]\ncategories:\n  context: {patterns: [architecture]}\ncollections:\n  release: {categories: [context, review/ours]}\nflags: {start-content: context, content-style: full}\n";

/// [SHARE-1] [SHARE-2]
#[test]
fn what_the_file_names_it_decides_and_the_rest_is_the_persons() {
    let sandbox = shop("");
    sandbox.write("shop/.mcp-guide/docs/context/architecture.md", "Team architecture.");
    sandbox.write("shop/.mcp-guide/docs/review/ours.md", "Team review.");
    for name in ["context/architecture", "review/ours", "lang/rust", "guide/general"] {
        sandbox.doc(&format!("{name}.md"), format!("Personal {name}."));
    }
    let mut client = bound(&sandbox);
    client.flag("content-style", "plain");
    client.ok("use_project_profile", json!({"profile": "python"}));
    for saved in saved_variants(SETTINGS) {
        sandbox.write(FILE, saved);
        let guidelines = client.content("guidelines");
        assert_has(&guidelines, &["Team architecture.", "# Rust", "Personal guide/general."]);
        assert_lacks(guidelines, &["Personal context", "Personal lang", "Python"]);
    }
    assert_lacks(client.content("release"), &["Personal"]);
    assert_eq!(client.content("review/ours"), "Personal review/ours.");
    assert_has(Agent::new(&sandbox, "shop").start(), &["Team architecture."]);

    let project = client.ok("get_project", json!({"verbose": true}));
    assert_eq!(project["flags"]["content-style"], "full");
    let sources = &project["sources"]["categories"];
    assert_eq!(json!([sources["context"], sources["guide"]]), json!([".mcp-guide/config.yaml", "your config.yaml"]));
    assert_has(&sources["checks"], &["profiles rust"]);
    assert_eq!(project["hidden_documents"], json!(["context/architecture.md", "lang/rust.md", "review/ours.md"]));

    sandbox.folder("shop/web");
    assert_has(sandbox.run(&["get", "context", "--project", "shop/web"]).out, &["Team architecture."]);
    assert_lacks(sandbox.http(&[]).client(MODERN).bound(&sandbox.path("shop")).content("guidelines"), &["Team"]);
}

/// [SHARE-1]
#[test]
fn a_tool_that_would_change_what_the_file_decides_is_refused() {
    let sandbox = shop(SETTINGS);
    sandbox.stdio(MODERN, &[]).bound("/srv/other");
    let mut client = bound(&sandbox);
    let before = (sandbox.files("shop/.mcp-guide"), sandbox.read("config/config.yaml"));
    for (tool, arguments) in [
        ("set_project_flag", json!({"feature_name": "content-style", "value": null})),
        ("use_project_profile", json!({"profile": "python"})),
        ("category_collection_add", json!({"type": "collection", "name": "release"})),
        ("category_collection_update", json!({"type": "category", "name": "context", "add_patterns": ["a"]})),
        ("category_collection_change", json!({"type": "category", "name": "context", "new_name": "b"})),
        ("category_collection_remove", json!({"type": "category", "name": "review"})),
        ("clone_project", json!({"from_project": "other"})),
        ("send_file_content", json!({"path": "a.md", "content": "a", "category": "context"})),
    ] {
        assert_has(client.fails(tool, arguments, "safeguard_prevented"), &[".mcp-guide/config.yaml"]);
    }
    assert!(before == (sandbox.files("shop/.mcp-guide"), sandbox.read("config/config.yaml")));
    client.ok("category_collection_update", json!({"type": "category", "name": "guide", "add_patterns": ["a"]}));
    assert_lacks(sandbox.read("config/config.yaml"), &["architecture", "release"]);
}

/// [SHARE-1]
#[test]
fn a_mistake_is_named_with_its_line_and_costs_no_rule() {
    let sandbox = shop("");
    sandbox.write("shop/GEMINI.md", "Still served.");
    let mut client = bound(&sandbox);
    for (text, complaint) in [
        ("\nflags: [a\nb: 1", "not valid YAML"),
        ("\nprofils: [rust]", "Did you mean `profiles`"),
        ("\nprofiles: [rustt]", "Did you mean `rust`"),
        ("categories:\n  context: [a]", "{patterns: [a, b]}"),
        ("flags:\n  workflow: sometimes", "workflow takes"),
        ("check:\n  budget: much", "32kb"),
        ("disable: [a]\ndisable: [b]", "twice"),
        ("\nversion: 2", "upgrade"),
        ("packs:\n  house: {git: x}", "pack update house"),
    ] {
        sandbox.write(FILE, text);
        let envelope = client.call("get_rules", json!({"paths": ["a"]}));
        assert_has(&envelope["value"], &["Still served."]);
        assert_has(&envelope["message"], &[".mcp-guide/config.yaml, line ", complaint]);
        assert!(
            findings(&sandbox).iter().any(|it| it.starts_with("bad-project-file") && !it.ends_with(":1")),
            "{text}"
        );
    }
    assert_has(Agent::new(&sandbox, "shop").start(), &["Still served.", "config.yaml, line 2"]);
    sandbox.write(FILE, "disable: [GEMINI.md]");
    assert_lacks(rules(&mut client, "a"), &["Still served."]);
    assert_has(sandbox.run_in("shop", &["explain", "a"]).out, &["the project file disables it"]);
}

#[test]
fn a_hook_follows_the_file_nearest_to_its_start_and_its_edits() {
    let sandbox = shop("");
    sandbox.write("shop/web/.mcp-guide/docs/context/ui.md", "---\nglobs: src/**\n---\nFor the web.");
    let agent = Agent::new(&sandbox, "shop/web");
    agent.start();
    sandbox.write("shop/web/.mcp-guide/config.yaml", "flags: {hook-hold: false}");
    assert_eq!(agent.write("src/a.js"), "");
    sandbox.write("shop/web/.mcp-guide/config.yaml", "");
    assert_has(agent.write("src/b.js"), &["For the web."]);
}

/// [DOC-6]
#[test]
#[cfg_attr(windows, ignore = "its paths are spelt for Unix")]
fn a_docroot_that_is_overruled_or_missing_is_named() {
    let sandbox = shop("");
    ["one/.guide", "two/.guide"].iter().for_each(|folder| drop(sandbox.folder(folder)));
    sandbox.stdio(MODERN, &["-d", "one/.guide"]).bound("/srv/one");
    let server = sandbox.http(&["-d", "two/.guide"]);
    assert_has(
        server.client(MODERN).call("set_project", json!({"path": "/srv/two"})),
        &["two/.guide is ignored", "one/.guide"],
    );
    assert_has(server.log(), &["--docroot is ignored"]);

    sandbox.write("config/config.yaml", "docroot: /no/such\n");
    assert_has(
        sandbox.stdio(MODERN, &[]).call("set_project", json!({"path": "/srv/one"})),
        &["/no/such does not exist"],
    );
    assert!(findings(&sandbox)[0].starts_with("missing-docroot"));
}

#[test]
fn a_repository_with_guidance_is_not_told_to_set_it_up() {
    for (file, is_told) in [("a.rs", true), ("AGENTS.md", false), (".mcp-guide/config.yaml", false)] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("shop/{file}"), "");
        let mut client = sandbox.stdio(MODERN, &["--inline-instructions"]).bound(&sandbox.path("shop"));
        let heard = String::from_iter((0..5).map(|_| client.call("get_project", json!({})).to_string()));
        assert_eq!(heard.contains("not been set up"), is_told, "{file}");
    }
}

/// [SHARE-2]
#[test]
fn eject_says_where_the_project_file_hides_its_copy() {
    let sandbox = shop("profiles: [rust]\n");
    assert_has(sandbox.run_in("shop", &["eject", "lang/rust"]).err, &["move it to .mcp-guide/docs/lang"]);
    let elsewhere = sandbox.run(&["eject", "lang/go"]);
    assert!(elsewhere.ok && elsewhere.err.is_empty(), "{}", elsewhere.err);
}
