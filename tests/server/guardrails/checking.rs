use super::*;

/// [GUARD-10]
#[test]
fn each_fault_of_a_guardrail_is_named_with_its_line_and_its_fix() {
    let (sandbox, mut said) = (shop(), String::new());
    sandbox.write("shop/src/a.ts", GOOD);
    sandbox.write("shop/AGENTS.md", "> **Never** read\n> [the `env`](https://example.com) directly.\n");
    guardrail(&sandbox, "quoted", &format!("{NO_ENV}\nrule: {{file: AGENTS.md, says: Never read the env directly}}"));
    sandbox.write("shop/.mcp-guide/guardrails/README.md", "Ours.");
    assert_eq!(findings(&sandbox, &["check", "--strict"]), (0, Vec::new()));
    for keys in [
        "",
        "version: 2\ntext: a",
        "text: a\nneeds: b",
        "file: [src]\nchange: [edit]",
        "change: [rename]",
        "change: []",
        "change: [edit]\nlevel: warn",
        "change: [edit]\ncomments: true",
        "change: [edit]\nfiles: ['../*']",
        "change: [edit]\nfiles: ['lib/**']",
        "change: [edit]\nrule: {file: AGENTS.md, says: Always read it}",
        "change: [edit]\nrule: {file: AGENTS.md, says: One, two}",
        "change: [edit]\nrule: {file: ../AGENTS.md, says: a}",
        "text: '(?<=a)b'",
        "text: \"\\bword\"",
        "text: 'a*'",
        "text: #[ignore]",
        "text: a",
        "text: a\nexamples:\n  bad:\n    - a\n    - b\n  good: [ab]",
        "syntax: a(\nfiles: ['*.ts']",
        "syntax: {kind: nothing}\nfiles: ['*.ts']",
        "syntax: {patern: a}",
        "syntax: a()\nfiles: ['*.{ts,php}']",
        "syntax: a()\nexamples: {bad: a(), good: {path: a.go, text: b()}}",
        "command: ['a && b']",
        "text: a\ncomments: maybe",
        "change: [edit]\nrule: {file: AGENTS.md}",
        "change: [edit]\nexamples: {bad: a}",
        "text: a\nexamples: {bad: {path: a, text: a, more: b}, good: b}",
        "command: [a]\nexamples: {bad: a}",
        "syntax: 'a b c'\nfiles: ['*.ts']",
    ] {
        guardrail(&sandbox, "faulty", keys);
        let output = sandbox.run_in("shop", &["check", "--strict"]);
        assert!(!output.ok, "{keys}");
        said += &format!("== {keys:?}\n{}", output.out.replace(".mcp-guide/guardrails/", ""));
    }
    insta::assert_snapshot!(said);
}

#[test]
fn a_sentence_or_a_pattern_past_its_limit_is_refused() {
    let sandbox = shop();
    let nested = |depth: usize| format!("syntax: {}{{pattern: a}}{}", "{all: [".repeat(depth), "]}".repeat(depth));
    for (keys, reason) in [
        (format!("text: {}", "a".repeat(4_097)), "more than 4096 bytes"),
        (format!("syntax: {{any: [{{pattern: {}}}]}}", "a".repeat(1_025)), "more than 1024 bytes"),
        (nested(12), "nests past 24"),
    ] {
        guardrail(&sandbox, "faulty", &keys);
        assert_has(sandbox.run_in("shop", &["check"]).out, &[reason]);
    }
    guardrail(&sandbox, "faulty", &nested(11));
    assert_lacks(sandbox.run_in("shop", &["check"]).out, &["nests past"]);
}

#[test]
fn a_guardrail_as_editors_save_it_is_the_same() {
    let text = format!("message: Très\n{NO_ENV}\n");
    let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    for (name, bytes) in [("a.yml", format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes()), ("a.YAML", utf16)]
    {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("shop/.mcp-guide/guardrails/{name}"), bytes);
        sandbox.write("shop/src/a.ts", [b"// \xe9\r\n", BAD.as_bytes()].concat());
        assert_eq!(findings(&sandbox, &["verify", "--all"]), (1, vec!["error a src/a.ts:2".into()]));
        sandbox.write("shop/.mcp-guide/guardrails/b.yaml.txt", &text);
        assert_eq!(findings(&sandbox, &["verify", "--all"]).0, 2);
    }
}

/// [GUARD-11]
#[test]
fn the_starters_pass_their_examples_and_are_off_until_they_are_named() {
    let sandbox = shop();
    sandbox.write("shop/src/a.ts", GOOD);
    let propose = |session: &str, command: &str| Session::new(&sandbox, session).shell_as(command, "true");
    propose("a", "git push -f").is_silent();
    let sets = "git-safety, secrets, lock-files, skipped-tests, lint-suppressions";
    sandbox.write("shop/.mcp-guide/config.yaml", format!("guardrails: [{sets}]\ndisable: [git-safety/no-verify]"));
    assert_eq!(findings(&sandbox, &["check", "--strict"]), (0, Vec::new()));
    propose("b", "git push -f").is("deny", "git-safety/force-push");
    propose("c", "git add . && git commit -nm x && git checkout -b y && git push -u origin y; rm Cargo.lock")
        .is_silent();
    let explained = sandbox.run_in("shop", &["explain", "src/a.ts"]).out;
    assert!(
        explained.contains("no-env (syntax, deny): Mind no-env") && !explained.contains("lock-files"),
        "{explained}"
    );
}

#[test]
fn a_packs_guardrails_are_copied_and_go_by_its_name() {
    let sandbox = shop();
    sandbox.write(
        "house/.mcp-guide/guardrails/no-tabs.yaml",
        "message: m\ntext: '\\t'\nexamples: {bad: \"a\\tb\", good: a}",
    );
    assert!(sandbox.run_in("shop", &["pack", "add", "house", "../house"]).ok);
    sandbox.write("shop/a.txt", "a\tb\n\n# guide-allow house/no-tabs: make needs it\n\tc\n");
    let expected = ["error house/no-tabs a.txt:1", "warning house/no-tabs a.txt:4"];
    assert_eq!(findings(&sandbox, &["verify", "--all"]), (1, expected.map(String::from).into()));
}

#[test]
fn init_writes_the_drafting_skill_where_the_hosts_find_it_and_uninstall_takes_it_out() {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    // With these folders there, a path that the skill names could be taken for a broken one.
    [".github/a", ".cursor/a", ".changeset/a"].iter().for_each(|file| drop(sandbox.write(&format!("shop/{file}"), "")));
    let output = sandbox.run_in("shop", &["init", "claude-code", "opencode", "codex"]);
    assert!(output.out.contains("draft guardrails"), "{}", output.out);
    let skills = || Vec::from_iter(sandbox.files("shop").into_keys().filter(|path| path.ends_with("SKILL.md"))).len();
    assert_eq!((skills(), findings(&sandbox, &["check", "--strict"])), (2, (0, Vec::new())));
    let skill = sandbox.read("shop/.claude/skills/draft-guardrails/SKILL.md");
    sandbox.write("shop/.mcp-guide/guardrails/a.yaml", skill.split("```").nth(1).unwrap().trim_start_matches("yaml"));
    sandbox.write("shop/src/a.ts", GOOD);
    sandbox.write("shop/AGENTS.md", "Never read process.env directly.");
    assert_eq!(findings(&sandbox, &["check", "--strict"]), (0, Vec::new()));
    ["claude-code", "opencode", "codex"]
        .iter()
        .for_each(|host| assert!(sandbox.run_in("shop", &["uninstall", host]).ok));
    assert_eq!(skills(), 0);
}
