//! Rule files as people really write them.

use crate::support::*;

#[test]
fn globs_and_conditions_mean_what_their_authors_did() {
    for (keys, file, text, applies) in [
        (r"globs: 'src\api\*.rs'", "src/api/a.rs", "", true),
        (r"globs: 'src\.hidden\*.rs'", "src/.hidden/a.rs", "", true),
        (r"globs: 'src/api\deep\**'", "src/api/deep/a.rs", "", true),
        (r"globs: 'src\*.rs'", "src/a.rs", "", true),
        (r"globs: 'src\api'", "src/api/a.rs", "", true),
        (r"globs: '\[id\].tsx'", "app/[id].tsx", "", true),
        (r"globs: 'app/\[id\]/*.tsx'", "app/[id]/a.tsx", "", true),
        ("globs: 'app/[id]/a[?].tsx'", "app/[id]/a?.tsx", "", true),
        ("globs: 'src/**.rs'", "src/api/a.rs", "", true),
        ("globs: '*.{ts,js};*.rs'", "a.rs", "", true),
        ("# Why\nglobs: '*.rs'", "a.rs", "", true),
        ("contains: [a-z]", "a.rs", "q", true),
        ("contains: ['a-z', quokka]", "a.rs", "q", false),
        ("contains: 'a-z'", "a.rs", "q", false),
        ("contains: ['(?i)wombat', quokka]", "a.rs", "QUOKKA", false),
        ("contains: \"a\\tb\\nc\"", "a.rs", "a\tb\nc", true),
    ] {
        let sandbox = Sandbox::shop(&[(".cursor/rules/a.mdc", &format!("---\n{keys}\n---\nFeed it."))]);
        let agent = Agent::new(&sandbox, "shop");
        assert_eq!(
            agent.hook(&agent.tool_input("PreToolUse", "Write", file, text)).contains("Feed it."),
            applies,
            "{keys}"
        );
    }
}

#[test]
fn check_names_what_cannot_be_used_and_takes_prose_for_prose() {
    let many = format!("---\nexists: [{}]\n---\nA", Vec::from_iter((0..17).map(|n| format!("f{n}"))).join(", "));
    let deep = format!(".cursor/rules/{}a.mdc", "d/".repeat(40));
    for (name, text, said) in [
        (".cursor/rules/a.mdc", "---\ncontains: \"\\bword\"\n---\nA", "single quotes"),
        (".cursor/rules/a.mdc", "---\nglobs: \"a\\tb/*\"\n---\nA", "control character"),
        (".cursor/rules/a.mdc", &many, "up to 16"),
        (".cursor/rules/a.mdc", "---\nglobs: '*'\nA", "not closed"),
        (&deep, "A", "folders deep"),
        (".kiro/steering/a.md", "#[[file:gone.md]]", "gone.md"),
        ("CLAUDE.md", "See @~/.aws/config now", "outside"),
        ("CLAUDE.md", "See @../../other now", "outside"),
        ("CLAUDE.md", "@gone.json", "gone.json"),
        ("CLAUDE.md", "- @gone.json\nMore", "gone.json"),
        ("CLAUDE.md", "See @gone.json\n\n@gone.json holds it", "0 errors, 0 warnings"),
        ("CLAUDE.md", "@/utils/date.ts\n\n@~/utils/date.ts\n\n@scope/package", "0 errors, 0 warnings"),
        ("CLAUDE.md", "See @/utils/date.ts now", "0 errors, 0 warnings"),
        ("CLAUDE.md", "Use @/components, and look in @docs and @out now", "0 errors, 0 warnings"),
        ("CLAUDE.md", "---\nNote: a line\nand no end", "0 errors, 0 warnings"),
        (".clinerules/a.md", "---\nA rule below a line.", "0 errors, 0 warnings"),
    ] {
        let sandbox = Sandbox::shop(&[(name, text), ("docs/a", ""), ("out/a", ""), (".gitignore", "out/")]);
        let output = sandbox.run_in("shop", &["check"]).out;
        assert!(output.contains(said), "{text}: {output}");
    }
}

/// [HOOK-3]
#[test]
fn only_a_plain_import_of_markdown_that_is_not_too_deep_counts_as_loaded() {
    let sandbox = Sandbox::shop(&[
        ("CLAUDE.md", "@1.md\n@a.txt\nSee (@b.md).\n"),
        ("a.txt", "Mind a."),
        ("b.md", "Mind b.\n@c.md"),
        ("c.md", "Mind c."),
    ]);
    (1..6).for_each(|n| drop(sandbox.write(&format!("shop/{n}.md"), format!("Mind {n}.\n@{}.md", n + 1))));
    let sent = Agent::new(&sandbox, "shop").start();
    assert_has(&sent, &["Mind a.", "Mind b.", "Mind c.", "Mind 5."]);
    assert_lacks(&sent, &["Mind 1.", "Mind 4."]);
}

#[test]
fn a_line_with_words_beside_its_import_is_sent() {
    for line in ["Follow @a.md", "@a.md is law"] {
        let sandbox = Sandbox::shop(&[("GEMINI.md", line), ("a.md", "Mind a.")]);
        assert_has(Agent::new(&sandbox, "shop").start(), &[line]);
    }
}

#[test]
fn a_file_of_nothing_but_imports_has_no_section_of_its_own() {
    for text in ["@a.md\n@b.md", "\n- @a.md\n\n- @b.md\n"] {
        let sandbox = Sandbox::shop(&[("GEMINI.md", text), ("a.md", "Mind a."), ("b.md", "Mind b.")]);
        let sent = Agent::new(&sandbox, "shop").start();
        assert_has(&sent, &["Mind a.", "Mind b."]);
        assert_lacks(&sent, &["@a.md"]);
    }
}

/// [HOOK-3]
#[test]
fn an_import_that_touches_other_text_on_one_side_does_not_count_as_loaded() {
    for line in ["See (@a.md too)", "See @a.md, too"] {
        let sandbox = Sandbox::shop(&[("CLAUDE.md", line), ("a.md", "Mind a.")]);
        assert_has(Agent::new(&sandbox, "shop").start(), &["Mind a."]);
    }
}
