//! The starter sets, on files that differ from a breach only in their name or in a detail.

use super::*;

/// Each file's path and text, and whether the guardrail stops it.
#[track_caller]
fn assert_judges(id: &str, files: &[(&str, &str, bool)]) {
    let sandbox = Sandbox::shop(&[]);
    sandbox.write("shop/.mcp-guide/config.yaml", format!("guardrails: [{}]", id.split('/').next().unwrap()));
    for (path, text, _) in files {
        sandbox.write(&format!("shop/{path}"), format!("{text}\n"));
    }
    let found = findings(&sandbox, &["verify", "--all"]).1;
    let is_stopped = |path: &str| found.iter().any(|it| it.contains(&format!(" {id} {path}:")));
    let wrong: Vec<_> = files.iter().filter(|(path, _, is_breach)| is_stopped(path) != *is_breach).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_token_is_stopped_unless_it_is_in_a_test_or_a_placeholder() {
    let token = |body: &str| format!("token = \"ghp_{}\"", body.chars().cycle().take(36).collect::<String>());
    let real = token("77aQ");
    assert_judges(
        "secrets/token",
        &[
            ("latest.ts", &real, true),
            ("contest.py", &real, true),
            ("test_auth.py", &real, false),
            ("conftest.py", &real, false),
            ("AuthTest.java", &real, false),
            ("auth_spec.rb", &real, false),
            ("e2e/login.ts", &real, false),
            ("a.md", &token("1234567890"), false),
            ("b.md", &token("YourTokenHere"), false),
            ("c.md", &token("aBcDeFgHiJ"), false),
        ],
    );
}

#[test]
fn a_private_key_is_stopped_however_its_lines_are_joined() {
    let key = |between: &str, body: &str| format!("-----BEGIN RSA PRIVATE KEY-----{between}{}", body.repeat(16));
    assert_judges(
        "secrets/private-key",
        &[
            ("a.pem", &key("\r\n", "MIIE"), true),
            ("b.json", &key("\\r\\n", "MIIE"), true),
            ("c.txt", &key("\\n\" +\n  \"", "MIIE"), true),
            ("d.md", &key("\n", "XXXX"), false),
            ("test_tls.py", &key("\n", "MIIE"), false),
        ],
    );
}

#[test]
fn a_focused_test_is_stopped_in_each_runners_spelling() {
    assert_judges(
        "skipped-tests/focused",
        &[
            ("a.ts", "test.only.each([1])('adds', () => {});", true),
            ("b.ts", "test.describe.serial.only('sums', () => {});", true),
            ("c.js", "context.only('sums', () => {});", true),
            ("d.ts", "run(isDebug ? it.only : it);", false),
            ("fixtures/e.ts", "it.only('adds', () => {});", false),
        ],
    );
}

#[test]
fn a_skip_with_a_reason_or_a_condition_passes() {
    assert_judges(
        "skipped-tests/skipped",
        &[
            ("a.ts", "test.skip.each([1])('adds', () => {});", true),
            ("b.py", "pytestmark = pytest.mark.skip", true),
            ("src/test/C.java", "@Test @Disabled", true),
            ("d.ts", "test.skip('win32' === platform, 'no pipes');", false),
            ("e.rs", "#[ignore] // needs a server\nfn adds() {}", false),
            ("src/main/F.java", "@Ignore", false),
        ],
    );
}

#[test]
fn a_suppression_passes_if_it_names_a_check_or_is_generated() {
    assert_judges(
        "lint-suppressions/new",
        &[
            ("a.tsx", "const a = <b>\n  {/* @ts-ignore */}\n</b>;", true),
            ("b.py", "# ruff: noqa", true),
            ("c.rs", "#[allow(dead_code, warnings)]", true),
            ("d.js", "/* eslint-disable\n   no-console */", false),
            ("e.ts", "// Never write // @ts-ignore", false),
            ("routes.gen.ts", "/* eslint-disable */", false),
        ],
    );
}
