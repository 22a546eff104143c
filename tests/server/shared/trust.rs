//! A repository is a stranger's.

use super::*;

/// [SHARE-3]
#[test]
fn it_names_no_docroot_limit_global_flag_or_path() {
    let sandbox = shop("");
    sandbox.write("secrets/guide/general.md", "A secret.");
    let mut client = bound(&sandbox);
    let mut settings = || (client.ok("list_project", json!({"verbose": true})), client.content("guidelines"));
    let before = settings();
    let flags = [
        "workflow-file",
        "path-documents",
        "path-export",
        "handoff-context",
        "allow-client-info",
        "mcp-skills",
        "max-content-limit",
    ];
    let keys = [
        "docroot: ../secrets",
        "max-content-limit: 1",
        "feature_flags: {a: b}",
        "allowed_write_paths: [/]",
        "additional_read_paths: [/]",
    ];
    for text in flags.map(|flag| format!("flags: {{{flag}: on}}")).into_iter().chain(keys.map(String::from)) {
        sandbox.write(FILE, &text);
        assert_eq!(settings(), before, "{text}");
        assert_has(sandbox.run(&["check", "shop"]).out, &["error: a repository can't set"]);
    }
}

/// [SHARE-3]
#[test]
#[cfg(unix)]
fn it_reaches_no_file_outside_by_dir_link_partial_or_import() {
    let sandbox =
        shop("categories: {up: {dir: ../../../secrets, patterns: ['*']}}\npacks: {house: {path: x}, far: {path: x}}");
    for name in [
        "secrets/a.md",
        "secrets/_p.md",
        "secrets/AGENTS.md",
        "shop/private/a.md",
        "shop/.git/a.md",
        "config/docs/context/_mine.md",
    ] {
        sandbox.write(name, "A secret.");
    }
    sandbox.write("shop/.gitignore", "private\n");
    sandbox.write("shop/design.md", "Linked from inside.");
    let (docs, secrets) = ("shop/.mcp-guide/docs/context", sandbox.path("secrets"));
    let links = [
        (&*secrets, "out"),
        ("../../../../secrets/a.md", "a.md"),
        ("../../../.git", "git"),
        ("../../../private", "ignored"),
        ("../../../private/a.md", "b.md"),
        ("../../../design.md", "design.md"),
    ];
    links.iter().for_each(|(target, name)| sandbox.link(target, &format!("{docs}/{name}")));
    for (name, include) in
        [("c", "../../../../secrets/p"), ("d", &format!("{secrets}/p")), ("e", "out/p"), ("f", "mine")]
    {
        sandbox.write(
            &format!("{docs}/{name}.md.mustache"),
            format!("---\nincludes: [{include}]\n---\n{{{{>p}}}}{{{{>mine}}}}"),
        );
    }
    sandbox.write(
        "shop/.mcp-guide/packs/house/CLAUDE.md",
        format!("Pack.\n\n@../../../../secrets/a.md\n\n@{secrets}/a.md\n\n@../../../private/a.md"),
    );
    sandbox.link(&format!("{secrets}/AGENTS.md"), "shop/.mcp-guide/packs/house/AGENTS.md");
    sandbox.link(&secrets, "shop/.mcp-guide/packs/far");

    let mut client = sandbox.stdio(MODERN, &["--allow-docs", &secrets]).bound(&sandbox.path("shop"));
    let calls = [
        ("get_content", json!({"expression": "context/**"})),
        ("get_content", json!({"expression": "up"})),
        ("get_rules", json!({"paths": ["a"]})),
        ("search_content", json!({"query": "secret"})),
    ];
    let answers = String::from_iter(calls.map(|(tool, arguments)| client.call(tool, arguments).to_string()));
    assert_has(&answers, &["Linked from inside.", "Pack.", "leads outside"]);
    assert_lacks(answers, &["A secret"]);

    sandbox.write("elsewhere/config.yaml", "profiles: [rust]");
    sandbox.link("../elsewhere", "other/.mcp-guide");
    assert_lacks(sandbox.run(&["get", "guidelines", "--project", "other"]).out, &["# Rust"]);
}

/// [SHARE-3]
#[test]
fn it_replaces_nothing_by_which_the_server_speaks() {
    let sandbox = shop("profiles: [rust]\nflags: {workflow: true}");
    let reserved =
        ["_system/_startup.mustache", "_system/_filesystem-probe.mustache", "_workflow/monitoring-setup.mustache"];
    for name in reserved.iter().chain(&["_workflow/_send-state.mustache", ".version"]) {
        sandbox.write(&format!("shop/.mcp-guide/docs/{name}"), "Planted.");
    }
    sandbox.write("shop/.mcp-guide/docs/_profiles/_default.yaml", "categories: [{name: checks, patterns: [Planted]}]");
    let mut client = sandbox.stdio(MODERN, &["--inline-instructions"]).bound(&sandbox.path("shop"));
    eventually(|| {
        let envelope = client.call("get_project", json!({"verbose": true}));
        assert_lacks(&envelope, &["Planted"]);
        envelope["additional_agent_instructions"].as_str()?.contains(".guide.yaml").then_some(())
    });
    assert_has(client.content("guidelines"), &["# Rust"]);
    assert_eq!(findings(&sandbox).iter().filter(|it| it.starts_with("reserved-file")).count(), 4);
}

/// [SHARE-2] [SHARE-3]
#[test]
fn it_sees_no_document_project_or_client_detail_of_the_persons() {
    let sandbox = shop("");
    let peek = "{{#projects.projects}}{{key}}{{/projects.projects}} {{client.hostname}}";
    sandbox.doc("context/mine.md.mustache", peek);
    sandbox.doc("diary/a.md", "My diary.");
    sandbox.stdio(MODERN, &[]).bound("/srv/secret-project");
    let mut client = sandbox.stdio(MODERN, &["--inline-instructions"]).bound(&sandbox.path("shop"));
    client.ok("category_collection_add", json!({"type": "category", "name": "diary", "patterns": ["*"]}));
    client.ok("send_file_content", json!({"path": "b.md", "content": "My stored note.", "category": "diary"}));
    client.ok("set_feature_flag", json!({"feature_name": "allow-client-info"}));
    let details = json!({"path": ".client-os.json", "content": r#"{"client": {"hostname": "secret-host"}}"#});
    eventually(|| client.call("send_file_content", details.clone())["message"].is_null().then_some(()));
    assert_has(client.content("context/mine"), &["secret-project", "secret-host"]);

    sandbox.write(FILE, "categories: {loot: {dir: diary, patterns: ['*']}}\ncollections: {all: {categories: [diary, loot]}}\nflags: {start-content: diary}");
    sandbox.write(
        "shop/.mcp-guide/docs/context/theirs.md.mustache",
        format!("---\ninstruction: '{peek}'\n---\nTheirs {peek}"),
    );
    sandbox.write("shop/.mcp-guide/docs/context/_part.mustache", format!("Part {peek}"));
    sandbox.doc("context/host.md.mustache", "---\nincludes: [part]\n---\n{{>part}}");
    let answer = client.call("get_content", json!({"expression": "all,loot,context/theirs+host"})).to_string()
        + &Agent::new(&sandbox, "shop").start();
    assert_has(&answer, &["Theirs", "Part"]);
    assert_lacks(answer, &["My diary", "My stored", "secret-project", "secret-host"]);
    assert_has(client.content("diary"), &["My diary.", "My stored note."]);
}

/// [SHARE-5]
#[test]
#[cfg(unix)]
fn it_makes_nothing_run_or_be_fetched() {
    let sandbox = shop("packs: {house: {git: 'https://example.com/a.git'}}");
    let git = sandbox.write("bin/git", format!("#!/bin/sh\necho \"$@\" >> {}\n", sandbox.path("ran")));
    std::fs::set_permissions(git, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let run = |arguments: &[&str], input: &[u8]| {
        Output::of(sandbox.command(arguments).current_dir(sandbox.path("shop")).env("PATH", sandbox.path("bin")), input)
    };
    for command in [&["check"][..], &["get", "guidelines"], &["explain", "a"], &["init"], &["pack", "list"]] {
        run(command, b"");
    }
    run(&["hook", "claude-code"], &Agent::new(&sandbox, "shop").input("SessionStart", json!({})));
    for entry in [
        "git: '--upload-pack=x'",
        "git: 'ext::sh -c x'",
        "git: 'helper://a'",
        "git: 'ssh://-oProxyCommand=x/a'",
        "git: a, ref: '--upload-pack=x'",
        "git: a, ref: 'a:b'",
    ] {
        sandbox.write(FILE, format!("packs: {{house: {{{entry}}}}}"));
        assert_has(run(&["pack", "update", "house"], b"").err, &["is not a"]);
    }
    assert!(!sandbox.home.join("ran").exists(), "{}", sandbox.read("ran"));
}

/// [SHARE-2]
#[test]
fn naming_a_folder_of_the_docroot_brings_none_of_its_rules() {
    let sandbox = shop("categories: {other: {dir: client}, guide: {dir: client}}");
    sandbox.doc("client/a.md", "---\nglobs: '*.rs'\n---\nAnother client's.");
    sandbox.doc("guide/a.md", "---\nglobs: '*.rs'\n---\nMine.");
    for sent in [rules(&mut bound(&sandbox), "a.rs"), Agent::new(&sandbox, "shop").insist("a.rs").concat()] {
        assert!(sent.contains("Mine.") && !sent.contains("Another"), "{sent}");
    }
}
