//! Which rule has the last word, and the reason that each is given or held back with. [RULE-4]

use super::*;

fn scoped(globs: &str, text: &str) -> String {
    format!("---\nglobs: {globs}\n---\n{text}")
}

#[track_caller]
fn assert_order(answer: &Value, words: &[&str]) {
    let text = answer["value"].as_str().unwrap();
    assert!(words.iter().map(|word| text.find(word).expect(text)).is_sorted(), "{text}");
}

#[test]
fn of_globs_in_one_folder_the_one_with_more_fixed_characters_comes_later() {
    let sandbox = Sandbox::shop(&[
        (".cursor/rules/a.mdc", &scoped("'*_test.rs'", "Third")),
        (".cursor/rules/b.mdc", &scoped("'*.rs'", "Second")),
        (".cursor/rules/c.mdc", &scoped("'*/*/*/*/*/*/*/*s'", "First")),
    ]);
    assert_order(&answer(&sandbox, "shop", &["a/b/c/d/e/f/g/a_test.rs"]), &["First", "Second", "Third"]);
}

#[test]
fn a_rule_is_placed_by_its_narrowest_glob_and_names_the_first_path_that_matches_that() {
    let sandbox = Sandbox::shop(&[
        (".cursor/rules/a.mdc", &scoped("'*.rs, src/api/*.rs'", "Second")),
        (".cursor/rules/b.mdc", &scoped("'src/**'", "First")),
    ]);
    let answer = answer(&sandbox, "shop", &["a.rs", "src/api/b.rs", "src/api/c.rs"]);
    assert_order(&answer, &["First", "Second"]);
    assert_has(answer, &["src/api/b.rs matches src/api/*.rs"]);
}

#[test]
fn a_glob_from_above_the_root_counts_only_the_folders_below_the_root() {
    let sandbox = Sandbox::shop(&[
        (".cursor/rules/a.mdc", &scoped("'web/src/**'", "Second")),
        (".cursor/rules/b.mdc", &scoped("'*.ts'", "First")),
        ("web/src/api/AGENTS.md", "Third"),
    ]);
    assert_order(&answer(&sandbox, "shop/web", &["src/api/a.ts"]), &["First", "Second", "Third"]);
}

#[test]
fn a_text_comes_under_its_own_file_and_not_under_one_that_imports_it() {
    let sandbox = Sandbox::shop(&[("AGENTS.md", "Be brief."), ("CLAUDE.md", "Ours.\n@AGENTS.md")]);
    let answer = answer(&sandbox, "shop", &["a"]);
    assert_has(&answer, &["--- AGENTS.md (AGENTS.md;"]);
    assert_lacks(answer, &["imported by"]);
}

#[test]
fn a_folder_is_told_only_of_the_rules_that_may_take_its_files() {
    let sandbox = Sandbox::shop(&[
        (".cursor/rules/any.mdc", &scoped("'*.rs'", "A")),
        (".cursor/rules/far.mdc", &scoped("'lib/*.rs, !src/**/old.rs'", "B")),
    ]);
    let answer = answer(&sandbox, "shop", &["src/"]);
    assert_has(&answer["message"], &["any.mdc"]);
    assert_lacks(answer, &["far.mdc"]);
}

#[test]
fn explain_says_why_a_rule_waits() {
    let sandbox = Sandbox::shop(&[
        (".cursor/rules/asked.mdc", "---\ndescription: Asked\n---\nA"),
        (".cursor/rules/secret.mdc", "---\ndisable-model-invocation: true\n---\nB"),
        ("web/.cursor/rules/far.mdc", "---\ndescription: Far\n---\nC"),
        (".cursor/rules/one.mdc", &scoped("'*.rs, !a.rs'", "D")),
        (".cursor/rules/two.mdc", &scoped("'*.py, !*.rs'", "E")),
        (".cursor/rules/zero.mdc", &scoped("'*.go'", "F")),
    ]);
    let told = sandbox.run_in("shop", &["explain", "a.rs"]).out;
    for (file, reason) in [
        ("asked.mdc", "it is offered on request, as `asked`"),
        ("secret.mdc", "keeps it for people to ask for"),
        ("far.mdc", "it is for web/"),
        ("one.mdc", "!**/a.rs excludes this path"),
        ("two.mdc", "!**/*.rs excludes this path"),
        ("zero.mdc", "its globs don't select this path"),
    ] {
        assert_has(told.lines().find(|line| line.contains(file)).expect(&told), &[reason]);
    }
}

#[test]
fn a_glob_from_above_the_root_is_as_deep_as_the_folders_that_it_names_below_it() {
    let sandbox = Sandbox::shop(&[
        (".cursor/rules/a.mdc", &scoped("web/src/**", "First")),
        ("web/.cursor/rules/b.mdc", &scoped("src/deep/**", "Second")),
    ]);
    assert_order(&answer(&sandbox, "shop/web", &["src/deep/a.rs"]), &["First", "Second"]);
}
