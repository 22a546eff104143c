use super::*;

/// A file, its text, and the finding with its line.
const MISTAKES: [(&str, &str, &str, usize); 15] = [
    ("CLAUDE.md", "Read:\n\n@docs/gone.md", "broken-reference", 3),
    ("AGENTS.md", "See [it](docs/gone.md#top).", "broken-reference", 1),
    (".cursor/rules/a.mdc", "---\nglobs: src/**\n---\nSee [it](mdc:src/gone.rs).", "broken-reference", 4),
    ("GEMINI.md", "Start\nin `src/gone.rs:12`.", "broken-reference", 2),
    (".claude/rules/a.md", "---\nglobs: src/**\n---\nA.", "ignored-key", 2),
    (".claude/rules/a.md", "---\npath: src/**\n---\nA.", "ignored-key", 2),
    (".cursor/rules/a.mdc", "---\ndescription: A\nalways_apply: true\n---\nA.", "ignored-key", 3),
    (".github/instructions/a.md", "A.", "unloaded-file", 1),
    (".cursor/rules/a.mdc", "---\nglobs: src/**\n---\n", "empty-rule", 1),
    ("AGENTS.md", "A\n\n<<<<<<< HEAD\nB\n=======\nC\n>>>>>>> other\n", "conflict-marker", 3),
    ("AGENTS.md", "A\nB\u{200b}C", "hidden-character", 2),
    (".cursor/rules/twin.mdc", "---\nglobs: docs/**\n---\nSound.", "duplicate-text", 1),
    (".claude/skills/b/SKILL.md", "---\nname: ship\ndescription: B\n---\nB.", "duplicate-skill", 1),
    (".cursor/rules/a.mdc", "---\nglobs: lib/**\n---\nA.", "dead-glob", 2),
    (".mcp-guide/config.yaml", "check:\n  ignore: {dead-globs: [a]}", "bad-project-file", 2),
];

fn sound() -> Sandbox {
    let sandbox = shop("");
    ["src/main.rs", "src/db/mod.rs", "docs/a b.md", "text/a", "release/a"]
        .iter()
        .for_each(|name| drop(sandbox.write(&format!("shop/{name}"), "")));
    sandbox.write("shop/.cursor/rules/sound.mdc", "---\nglobs: src/**, later/**\n---\nSound.");
    sandbox.write("shop/.agents/skills/ship/SKILL.md", "---\nname: ship\ndescription: A\n---\nA.");
    sandbox
}

/// [SHARE-6]
#[test]
fn each_mistake_is_found_fails_the_strict_check_and_can_be_silenced() {
    for (file, text, id, line) in MISTAKES {
        let sandbox = sound();
        sandbox.write(&format!("shop/{file}"), text);
        assert_eq!(findings(&sandbox), [format!("{id} {file}:{line}")]);
        assert_eq!(sandbox.run(&["check", "shop"]).ok, id != "bad-project-file");
        assert!(!sandbox.run(&["check", "shop", "--strict"]).ok);
        sandbox.write(FILE, format!("check: {{ignore: {{{id}: ['{file}']}}}}"));
        assert!(sandbox.run(&["check", "shop", "--strict"]).ok, "{id}");
    }
}

/// [SHARE-6]
#[test]
fn what_only_looks_like_a_mistake_is_let_be() {
    let sandbox = sound();
    let text = "`src/<name>.rs` `src/foo.rs` `src/**/*.rs` `src/MyThing.rs` `src/generated/a.rs` `src/db.connect` `lib/a.rs`\n\
        `text/x.html` `docs/update-readme` `release/1.2` `origin/main` `src/main.rs::run` 👩\u{200d}💻 ❤\u{fe0f}\n\
        [a](https://example.com/a.md) [b](#top) [c](docs/a%20b.md) [d](url) [e](../../issues) [f](/docs/start)\n\
        Create `src/thing.rs` for it.\n\n@scope/package\n\n```\n@docs/gone.md\n<<<<<<< HEAD\n>>>>>>> other\n`src/gone.rs`\n```\n";
    sandbox.write("shop/.gitignore", "generated/\n");
    ["AGENTS.md", "CLAUDE.md"].iter().for_each(|name| drop(sandbox.write(&format!("shop/{name}"), text)));
    sandbox.write("shop/.claude/rules/both.md", "---\npaths: src/**\nglobs: src/**\ntags: [a]\n---\nSound.");
    sandbox.write("shop/.claude/skills/ship/SKILL.md", sandbox.read("shop/.agents/skills/ship/SKILL.md"));
    assert_eq!(sandbox.run(&["check", "shop"]).out, "0 errors, 0 warnings\n");
}

/// [SHARE-6]
#[test]
fn a_path_over_the_budget_is_reported_in_each_format() {
    let sandbox = sound();
    sandbox.write("shop/src/db, old/AGENTS.md", "Heavy. ".repeat(5000));
    let report = |format| sandbox.run_in("shop/docs", &["check", "--format", format]).out;
    assert_has(report("text"), &["35005 bytes", "budget is 32000", "AGENTS.md (34999), .cursor/rules/sound.mdc (6)"]);
    assert!(report("github").starts_with("::warning file=src/db%2C old/AGENTS.md,line=1,title=over-budget::"));
    let sarif: Value = serde_json::from_str(&report("sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(
        json!([sarif["version"], result["ruleId"], result["level"], uri]),
        json!(["2.1.0", "over-budget", "warning", "src/db%2C%20old/AGENTS.md"])
    );

    sandbox.write(FILE, "check: {budget: 40kb}");
    assert!(findings(&sandbox).is_empty());
}
