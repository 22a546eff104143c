use super::*;

/// [RULE-7]
#[test]
fn a_condition_goes_by_the_file_the_new_text_and_what_exists() {
    let sandbox = shop("");
    sandbox.write("shop/.cursor/rules/unsafe.mdc", "---\nglobs: *.rs\ncontains: ^\\s*unsafe\\b\n---\nJustify it.");
    sandbox.write("shop/.claude/rules/db.md", "---\nexists: db/schema.sql\n---\nMigrate.");
    sandbox.write("shop/.mcp-guide/docs/context/todo.md", "---\ncontains: [TODO, FIXME]\n---\nName an owner.");
    sandbox.write("shop/raw.rs", "fn f() {\r\n  unsafe {}\r\n}");
    sandbox.write("shop/safe.rs", "// not unsafe\n");
    let mut client = bound(&sandbox);
    assert_has(rules(&mut client, "raw.rs"), &["Justify it.", "and the file contains"]);
    assert_eq!(rules(&mut client, "safe.rs"), "No rule applies to these paths.");
    assert_has(
        client.text("get_rules", json!({"paths": ["new.rs"], "text": "unsafe {} // FIXME"})),
        &["Justify it.", "Name an owner."],
    );
    assert_has(
        sandbox.run_in("shop", &["explain", "safe.rs"]).out,
        &["does not contain /^\\s*unsafe\\b/", "db/schema.sql does not exist"],
    );
    sandbox.write("shop/db/schema.sql", "");
    assert_has(rules(&mut client, "safe.rs"), &["Migrate.", "db/schema.sql exists"]);
    assert!(sandbox.run_in("shop", &["explain", "raw.rs"]).out.ends_with("In all, 19 bytes.\n"));

    let agent = Agent::new(&sandbox, "shop");
    agent.start();
    assert_eq!(agent.write("safe.rs"), "");
    assert_has(
        agent.hook(&agent.tool_input("PreToolUse", "Write", "safe.rs", "unsafe {} // TODO")),
        &["Justify it.", "Name an owner."],
    );
}

/// [RULE-7]
#[test]
fn a_condition_neither_backtracks_nor_looks_where_it_must_not() {
    let sandbox = shop("");
    sandbox.write("shop/.gitignore", ".env");
    sandbox.write("shop/.env", "KEY=1");
    sandbox.write("shop/a.txt", "a".repeat(100_000));
    for (name, condition) in
        [("a", "contains: (a+)+b"), ("b", "contains: KEY"), ("c", "contains: (?=a)"), ("d", "exists: ../config")]
    {
        sandbox.write(&format!("shop/.cursor/rules/{name}.mdc"), format!("---\n{condition}\n---\nRule {name}."));
    }
    assert_lacks(rules(&mut bound(&sandbox), "a.txt"), &["Rule"]);
    // Whether they match or not, so that the answer tells nothing of the ignored file.
    assert_has(rules(&mut bound(&sandbox), ".env"), &["Rule a", "Rule b", "git ignores it"]);
    assert_eq!(findings(&sandbox), ["bad-rule .cursor/rules/c.mdc:2", "bad-rule .cursor/rules/d.mdc:2"]);
}

/// [RULE-7]
#[test]
fn every_path_of_exists_must_exist_and_every_condition_hold() {
    let sandbox = shop("");
    sandbox.write("shop/.claude/rules/both.md", "---\nexists: [one, two]\ncontains: word\n---\nBoth.");
    let mut client = bound(&sandbox);
    for (files, text, applies) in [
        (&["one"][..], "word", false),
        (&["two"], "word", false),
        (&["one", "two"], "other", false),
        (&["one", "two"], "word", true),
    ] {
        let paths = Vec::from_iter(files.iter().map(|name| sandbox.write(&format!("shop/{name}"), "")));
        let sent = client.text("get_rules", json!({"paths": ["a.txt"], "text": text}));
        assert_eq!(sent.contains("Both."), applies, "{files:?} {text}");
        paths.iter().for_each(|path| std::fs::remove_file(path).unwrap());
    }
}

/// [RULE-4] [GUARD-1]
#[test]
fn a_folder_s_name_is_no_glob() {
    for (folder, lookalike) in [("app/[id]", "app/i"), ("{a,b}", "a")] {
        let sandbox = shop("");
        sandbox.write(&format!("shop/{folder}/.cursor/rules/a.mdc"), "---\nglobs: '*.ts'\n---\nA rule.");
        sandbox.write(&format!("shop/{folder}/.mcp-guide/docs/context/a.md"), "---\nglobs: '*.ts'\n---\nA document.");
        for (name, keys) in [("some", "files: ['*.ts']\n"), ("all", "")] {
            sandbox.write(
                &format!("shop/{folder}/.mcp-guide/guardrails/{name}.yaml"),
                format!("{keys}message: No.\ntext: forbidden"),
            );
        }
        [folder, lookalike].iter().for_each(|it| drop(sandbox.write(&format!("shop/{it}/a.ts"), "forbidden")));
        assert_has(Agent::new(&sandbox, "shop").write(&format!("{folder}/b.ts")), &["A rule.", "A document."]);
        let found: Vec<Value> =
            serde_json::from_str(&sandbox.run_in("shop", &["verify", "--all", "--json"]).out).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it["file"])), [&json!(format!("{folder}/a.ts")); 2]);
    }
}
