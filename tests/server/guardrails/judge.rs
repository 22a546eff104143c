use mcp_guide::for_checks::ShellDialect;
use mcp_guide::for_checks::guardrails::{
    CommandPattern, FileChange, FileText, GuardrailFile, Judge, Placement, invocations,
};
use proptest::prelude::*;

use super::*;

fn judge(keys: &str) -> Judge {
    let placement = Placement { id: "no-env".into(), ..Placement::default() };
    Judge::new(vec![GuardrailFile::parse(&format!("message: m\n{keys}"), &placement).unwrap().guardrail.into()])
}

fn change<'a>(path: &str, old: Option<&str>, new: Option<&str>) -> FileChange<'a> {
    let [old, new] = [old, new].map(|text| text.map_or(FileText::Missing, FileText::of));
    FileChange::of(path, old, new)
}

fn count(judge: &Judge, changes: &[FileChange<'_>]) -> usize {
    let judgement = judge.files(changes, &|_| false);
    assert_eq!(judgement.unjudged, []);
    judgement.breaches.len()
}

/// [GUARD-2]
#[test]
fn no_permutation_indentation_line_ending_or_rename_adds_a_breach_and_one_more_match_does() {
    const OTHER: &str = "f(process.env.A, process.env.B);\n";
    let judges = [judge(NO_ENV), judge(r"text: 'process\.env'")];
    let lines =
        prop::collection::vec(prop::sample::select(&[BAD, GOOD, OTHER, WAIVER, "// process.env.C\n", "\n"]), 0..9);
    let both = lines.prop_flat_map(|lines| (Just(lines.clone()), Just(lines).prop_shuffle()));
    proptest!(seeded(200), |((old, moved) in both, indent in "[ \t]{0,3}", end in "\n|\r\n|\r", bom in "\u{feff}?")| {
        let old = old.concat();
        let new = bom + &String::from_iter(moved.iter().map(|line| format!("{indent}{}{end}", line.trim_end().replace(", ", ","))));
        for judge in &judges {
            assert_eq!(count(judge, &[change("src/a.ts", Some(&old), Some(&new))]), 0);
            assert_eq!(count(judge, &[change("src/a.ts", Some(&old), None), change("src/b.ts", None, Some(&new))]), 0);
            assert_eq!(count(judge, &[change("src/a.ts", Some(&old), Some(&(new.clone() + BAD)))]), 1);
        }
    });
}

#[test]
fn a_deleted_file_excuses_only_its_own_lines_and_only_once() {
    let (judge, long) = (judge(NO_ENV), format!("{BAD}a();\nb();\n"));
    let deleted = || change("src/a.ts", Some(BAD), None);
    assert_eq!(
        count(&judge, &[deleted(), change("src/b.ts", None, Some(BAD)), change("src/c.ts", None, Some(BAD))]),
        1
    );
    assert_eq!(count(&judge, &[deleted(), change("src/b.ts", None, Some(&long))]), 1);
    assert_eq!(count(&judge, &[deleted(), change("src/b.ts", Some(""), Some(BAD))]), 1);
    let needs = self::judge("needs: License");
    assert_eq!(count(&needs, &[change("a", Some("x\n"), None), change("b", None, Some("x\n"))]), 0);
    assert_eq!(count(&needs, &[change("a", Some("License\nx\n"), None), change("b", None, Some("x\n"))]), 1);
}

#[test]
fn each_pattern_matches_what_it_says_and_nothing_like_it() {
    let cases = [
        ("syntax: time.Sleep($D)", "a.go", "func f() { time.Sleep(1) }", "func f() { clock.Sleep(time.Second) }"),
        (
            "syntax: {any: [{pattern: 'fmt.Println($$$)'}]}",
            "a.go",
            "func f() { fmt.Println(1, 2) }",
            "// fmt.Println(1)",
        ),
        ("syntax: {pattern: $F(), constraints: {F: {regex: ^old}}}", "a.py", "old_way()", "new_way()"),
        ("syntax: {kind: enum_declaration}", "a.tsx", "enum A { B }", "const a = 'enum A { B }'"),
        (
            "syntax: {pattern: $X.unwrap(), not: {inside: {kind: mod_item, stopBy: end}}}",
            "a.rs",
            "fn f() { a.unwrap(); }",
            "mod t { fn f() { a.unwrap(); } }",
        ),
        ("text: '(?i)drop\\s+column'", "a.sql", "ALTER TABLE t DROP\n COLUMN c", "DROP INDEX c"),
        ("text: '^.*legacy'", "a.rb", "legacy(1) # why", "modern(1) # not legacy"),
        ("text: '[ ]+$'", "a.py", "a = 1 \n", "a = 1  # why\n# so \n"),
        ("text: |\n  one|two?\n", "a.txt", "tw", "on"),
        ("rule: {file: AGENTS.md, says: x}\ntext: banned", "a.md", "banned", "\0"),
        (
            "text: ADD INDEX\nunless: 'IF NOT EXISTS|^ *--'",
            "a.sql",
            "-- Why\nADD INDEX i",
            "ADD INDEX IF NOT EXISTS i\n-- ADD INDEX",
        ),
        ("text: TODO\ncomments: true", "a.rs", "// TODO", "// Done"),
        ("text: '^\\s*eval'", "a.txt", "a\n\n\n# guide-allow no-env:\neval", "a"),
        ("syntax: {all: [{pattern: $F()}, {regex: old}]}", "a.js", "old()", "fresh()"),
        ("syntax: 'x := $V'", "a.go", "func f() { x := 1 }", "func f() { x = 1 }"),
        ("syntax: 'import \"unsafe\"'", "a.go", "import \"unsafe\"", "import \"os\"\nvar a = \"unsafe\""),
        ("syntax: 'func init() { $$$ }'", "a.go", "func init() { a() }", "func f() { init(); g(func() { a() }) }"),
        ("syntax: '$A.Close() == nil'", "a.go", "var b = a.Close() == nil", "var b = a.Close() != nil"),
        (
            "files: ['*.go', 'cmd/main.go', 'LICENSE.txt']\nsyntax: panic($V)",
            "a.go",
            "func f() { panic(1) }",
            "func f() {}",
        ),
    ];
    for (keys, path, bad, good) in cases {
        let found = [bad, good].map(|text| count(&judge(keys), &[change(path, None, Some(text))]));
        assert_eq!(found, [1, 0], "{keys}");
    }
    let quoted = ["AGENTS.md", ".mcp-guide/docs/a.md"].map(|path| change(path, None, Some("banned")));
    assert_eq!(count(&judge(cases[9].0), &quoted), 0);
}

#[test]
fn change_tells_its_three_verbs_apart() {
    for (at, verb) in ["create", "edit", "delete"].iter().enumerate() {
        let steps = [(None, Some("a")), (Some("a"), Some("b")), (Some("a"), None)];
        let found = steps.map(|(old, new)| count(&judge(&format!("change: [{verb}]")), &[change("a", old, new)]));
        assert_eq!(found, [0, 1, 2].map(|step| usize::from(step == at)), "{verb}");
    }
}

#[test]
fn a_file_that_is_too_large_deep_or_slow_is_not_called_clean() {
    let (judge, filler) = (judge(NO_ENV), "a();\n".repeat(500_000));
    let unjudged =
        |text: String, is_late| judge.files(&[change("src/a.ts", None, Some(&text))], &|_| is_late).unjudged.len();
    assert_eq!(unjudged(filler.clone() + BAD, false), 1);
    assert_eq!(unjudged(format!("{}process.env.A{}", "(".repeat(5_000), ")".repeat(5_000)), false), 1);
    assert_eq!(unjudged(BAD.into(), true), 1);
    assert_eq!(unjudged("a();\n".repeat(2_000) + BAD, false), 0, "long is not deep");
    assert_eq!(unjudged(filler, false), 0, "no word of the pattern is in it");
}

/// [GUARD-3]
#[test]
fn a_command_is_found_where_it_runs_and_nowhere_else() {
    let is_found = |pattern: &str, script: &str| {
        !judge(&format!("command: [{pattern:?}]")).commands(&invocations(script, ShellDialect::Posix)).is_empty()
    };
    let forms: [(&str, &[&str], &[&str]); 17] = [
        ("git commit -m wip", &["git commit -a -m wip"], &["git commit -m 'wip, and more'"]),
        ("pnpm -w add a", &["pnpm -w add a", "pnpm add a -w"], &["pnpm -w add b"]),
        (
            "go test -tags test_dep",
            &["go test ./a ./b -tags test_dep", "go test -tags a,test_dep ./a", "go test ./a -tags=test_dep"],
            &["go test -tags other ./a", "go test ./a -tags a -run test_dep", "go vet -tags test_dep"],
        ),
        (
            "pnpm build --filter web",
            &["pnpm --filter web build"],
            &["pnpm --filter api build", "pnpm --filter web test"],
        ),
        (
            "pnpm add",
            &["pnpm -w add a", "pnpm -F web add a", "pnpm add a -- --help"],
            &["pnpm -w changeset add", "pnpm --silent changeset add", "pnpm add --help"],
        ),
        ("npm install", &["npm -w web install"], &["npm -s run install"]),
        ("man --help", &["man --help"], &["man"]),
        ("tar - -x", &["tar -x -"], &["tar -x a b"]),
        (
            "./node_modules/.bin/*",
            &["node_modules/.bin/tsc", "../node_modules/.bin/tsc -b"],
            &["echo hi", "pnpm exec tsc"],
        ),
        ("gh pr create --draft", &["gh pr create --draft=true"], &["gh pr create --draft=false"]),
        (
            "git push --force|-f",
            &["git -C \"$D\" push -fu", "git push --force=yes", "$HOME/bin/git.exe push \\\n -f"],
            &["git stash push -f", "git --no-pager stash push -f", "git push --force-with-lease", "git push -- -f"],
        ),
        (
            "git commit -n",
            &["git commit -anm x", "git commit -nmx", "git commit -m push -on"],
            &[
                "git commit -m\"done\"",
                "git commit -amnew",
                "git commit -uno",
                "git commit -m 'fix -n'",
                "git commit --no-edit",
            ],
        ),
        (
            "rm -rf",
            &["rm -r -f a", "rm -mrf commit", "find . -exec rm -fr {} +", "ls | xargs -I {} rm -rf {}"],
            &["rm -r a", "git rm -rf a"],
        ),
        ("find -delete", &["find . -delete"], &["find . -depth -ls -type f"]),
        ("cargo test", &["cargo +nightly test", "time cargo --locked test"], &["cargo build test", "cargo nextest"]),
        (
            "pytest",
            &["A=1 pytest", "timeout -s KILL 5 pytest"],
            &["uv run pytest", "python -m pytest", "pip install pytest"],
        ),
        (
            "npm",
            &[
                "if x; then npm i; fi",
                "echo \"`npm -v`\"",
                "a=$(b \"$(npm i)\")",
                "bash -euo pipefail -c 'npm i'",
                "eval npm i",
                "sudo -u me npm i",
                "case $a in b) npm i;; esac",
                "{ npm i; } 2>&1",
                "cat <(npm ls)",
                "npx -y npm@9 i",
            ],
            &[
                "command -v npm",
                "which npm",
                "case $a in yarn|npm) ls;; npm|b) ls;; esac",
                "tools=(npm yarn)",
                "npm() { ls; }",
                "for t in npm yarn; do ls; done",
                "[[ a && npm ]]",
                "git commit -m \"$(cat <<'E'\nnpm i)\nE\n)\"",
                "cat <<E\n E\nnpm i\nE",
                "echo $'it\\'s; npm i'",
                "ls > npm",
                "sh -n npm",
            ],
        ),
    ];
    for (pattern, found, others) in forms {
        found.iter().for_each(|script| assert!(is_found(pattern, script), "{script}"));
        others.iter().for_each(|script| assert!(!is_found(pattern, script), "{script}"));
    }
    let tagged = judge("command: [go test]\nunless: ['go test -tags *test_dep*']");
    let found = ["go test ./...", "go test -tags=a,test_dep ./...", "go test -tags test_dep; go test"];
    assert_eq!(found.map(|script| tagged.commands(&invocations(script, ShellDialect::Posix)).len()), [1, 0, 1]);
    for pattern in ["", "*", "-f", "a | b", "a && b", "A=1 a", "a -f|b", "a 'b'"] {
        assert!(CommandPattern::new(pattern).is_err(), "{pattern}");
    }
}

#[test]
fn a_file_is_renamed_if_half_of_its_lines_are_a_deleted_files() {
    let (judge, old) = (judge(NO_ENV), format!("{BAD}a();\n"));
    for (added, breaches) in [("b();\nc();\n", 0), ("b();\nc();\nd();\n", 1)] {
        let new = format!("{old}{added}");
        assert_eq!(
            count(&judge, &[change("src/a.ts", Some(&old), None), change("src/b.ts", None, Some(&new))]),
            breaches
        );
    }
}

#[test]
fn needs_is_met_only_by_the_whole_expression() {
    let judge = judge(r"needs: 'Copyright \d{4}'");
    assert_eq!(count(&judge, &[change("a", None, Some("Copyright YEAR\n"))]), 1);
    assert_eq!(count(&judge, &[change("a", None, Some("Copyright 2026\n"))]), 0);
}
