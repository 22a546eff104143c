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
