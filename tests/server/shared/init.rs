use super::*;

/// [SHARE-7]
#[test]
fn init_finds_hosts_and_languages_carries_settings_over_and_changes_nothing_again() {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    for name in ["a.py", "b.py", "Dockerfile", "CLAUDE.md", ".codex/notes"] {
        sandbox.write(&format!("shop/{name}"), "Be brief.");
    }
    sandbox.doc("context/mine.md", "Mine.");
    let mut client = bound(&sandbox);
    client.ok("category_collection_update", json!({"type": "category", "name": "context", "add_patterns": ["mine"]}));
    client.flag("content-style", "full");
    client.flag("workflow-file", "mine.yaml");
    assert!(client.close());

    let before = sandbox.files("");
    assert_has(sandbox.run_in("shop", &["init", "--dry-run"]).out, &["would get", "profiles: [python, docker]"]);
    assert!(sandbox.files("") == before);

    let told = sandbox.run_in("shop", &["init"]).out;
    assert_has(
        told,
        &["claude-code, codex", "1 (Claude 1)", "9 bytes", "/hooks", "your own: workflow-file", "context/mine.md"],
    );
    let expected = json!({"version": 1, "requires": ">=0.2", "profiles": ["python", "docker"], "categories": {"context": {"patterns": ["mine"]}}, "flags": {"content-style": "full"}});
    assert_eq!(mcp_guide::for_checks::yaml::parse(&sandbox.read(FILE)).unwrap().value, expected);
    assert_has(
        sandbox.read("shop/.claude/settings.json") + &sandbox.read("shop/.codex/hooks.json"),
        &["hook claude-code", "hook codex"],
    );

    let after = sandbox.files("");
    assert_has(sandbox.run_in("shop", &["init"]).out, &["nothing was changed"]);
    assert!(sandbox.files("") == after);
}
