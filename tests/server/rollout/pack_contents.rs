//! What a pack takes from its source, what it refuses, and what it leaves. [SHARE-5]

use super::*;

const MIB: usize = 1 << 20;

#[track_caller]
fn refusal(sandbox: &Sandbox) -> String {
    let output = sandbox.run_in("shop", &["pack", "add", "house", "../house"]);
    assert!(!output.ok && sandbox.files(COPY).is_empty(), "{}", output.out);
    output.err
}

/// The files of the copy.
fn taken(sandbox: &Sandbox) -> Vec<String> {
    sandbox.files(COPY).into_keys().map(|path| path[COPY.len() + 1..].into()).collect()
}

#[test]
fn a_pack_has_at_most_5000_files() {
    let sandbox = with_house(&[]);
    (0..=5_000).for_each(|number| drop(sandbox.write(&format!("house/.mcp-guide/docs/{number}.md"), "A")));
    assert_has(refusal(&sandbox), &["more than 5000 files", "--include"]);
    assert_has(add(&sandbox, &["--include", "!0.md"]), &["added .mcp-guide/docs/5000.md"]);
}

#[test]
#[ignore = "slow: it writes 130 MB"]
fn a_pack_has_at_most_64_mib() {
    let (sandbox, text) = (with_house(&[("AGENTS.md", "A")]), "a".repeat(MIB));
    (0..64).for_each(|number| drop(sandbox.write(&format!("house/.mcp-guide/docs/{number}.md"), &text)));
    assert_has(refusal(&sandbox), &["67108864 bytes"]);
    add(&sandbox, &["--include", "!AGENTS.md"]);
}

#[test]
fn a_link_is_refused_in_the_place_of_guidance_and_passed_over_elsewhere() {
    for name in [".cursor/rules", ".cursor", ".mcp-guide"] {
        let sandbox = with_house(&[("AGENTS.md", "A"), ("elsewhere/a.txt", "B")]);
        sandbox.link(&sandbox.path("house/elsewhere"), &format!("house/{name}"));
        assert_has(refusal(&sandbox), &[&format!("{name}: it is a symlink")]);
    }
    let sandbox = with_house(&[("AGENTS.md", "A"), (".codex", ""), (".claude", ""), (".mcp-guide", "")]);
    sandbox.link("AGENTS.md", "house/other");
    add(&sandbox, &[]);
    assert_eq!(taken(&sandbox), ["AGENTS.md"]);
}

#[test]
fn a_rule_or_page_that_is_not_text_is_refused_and_a_skills_picture_is_left_out() {
    let skill = ("skills/moor/SKILL.md", "Moor it.");
    for name in [".cursorrules", "skills/moor/knots.md"] {
        let sandbox = with_house(&[skill]);
        sandbox.write(&format!("house/{name}"), b"\xff\xff");
        assert_has(refusal(&sandbox), &[&format!("{name}: it is not text")]);
    }
    let sandbox = with_house(&[skill]);
    sandbox.write("house/skills/moor/knot.png", b"\xff\xff");
    assert_has(add(&sandbox, &[]), &["left out skills/moor/knot.png, which is not text"]);
    assert_eq!(taken(&sandbox), [skill.0]);
}

#[test]
fn imports_are_followed_as_far_as_their_format_follows_them() {
    let sandbox = with_house(&[
        ("CLAUDE.md", "@one.md"),
        ("one.md", "@two.md"),
        ("two.md", "Two"),
        (".kiro/steering/a.md", "#[[file:three.md]]"),
        ("three.md", "#[[file:four.md]]"),
        ("four.md", "Four"),
    ]);
    add(&sandbox, &[]);
    assert_eq!(taken(&sandbox), [".kiro/steering/a.md", "CLAUDE.md", "one.md", "three.md", "two.md"]);
}

#[test]
fn a_link_brings_no_rule_that_include_leaves_out_and_no_complaint_of_what_is_taken() {
    let sandbox = with_house(&[
        ("AGENTS.md", "See [a](GEMINI.md) and [b](skills/moor/knot.png)."),
        ("GEMINI.md", "Theirs"),
        ("skills/moor/SKILL.md", "Moor it."),
    ]);
    sandbox.write("house/skills/moor/knot.png", b"\xff\xff");
    assert_lacks(add(&sandbox, &["--include", "!GEMINI.md"]), &["links to", "GEMINI.md"]);
    assert_eq!(taken(&sandbox), ["AGENTS.md", "skills/moor/SKILL.md"]);
}

#[test]
fn a_file_that_is_only_linked_to_never_fails_the_pack() {
    let sandbox = with_house(&[
        ("AGENTS.md", "See [a](link.md), [b](large.md), [c](odd./a.md), [d](hidden.md), [e](gone.md), [f](full.md)."),
        ("large.md", &"a".repeat(MIB + 1)),
        ("full.md", &"a".repeat(MIB)),
        ("odd./a.md", "A"),
        ("hidden.md", "A\u{202e}"),
    ]);
    sandbox.link("AGENTS.md", "house/link.md");
    let told = add(&sandbox, &[]);
    for name in ["link.md", "large.md", "odd./a.md", "hidden.md"] {
        assert_has(&told, &[&format!("left out {name}, which a rule links to, and which is not plain text")]);
    }
    assert_has(told, &["left out gone.md, which a rule links to, and which is not in the pack"]);
    assert_eq!(taken(&sandbox), ["AGENTS.md", "full.md"]);
}

/// The warning about rules of these sizes in kilobytes, with a budget of 10.
fn warning(own: usize, sizes: &[usize]) -> String {
    let sandbox = Sandbox::shop(&[("a.rs", ""), ("AGENTS.md", &"a".repeat(own * 1_000))]);
    sandbox.write(FILE, "check: {budget: 10000}\n");
    for (number, size) in sizes.iter().enumerate() {
        let text = number.to_string().repeat(size * 1_000);
        sandbox.write(&format!("house/{number}.mdc"), format!("---\nalwaysApply: true\n---\n{text}"));
    }
    add(&sandbox, &[]).lines().find(|line| line.starts_with("warning:")).unwrap_or_default().into()
}

#[test]
fn the_advice_on_a_heavy_pack_is_what_would_help() {
    assert_eq!(warning(0, &[4, 5]), "");
    assert_has(warning(0, &[8, 7, 6]), &["again with --include '!0.mdc' --include '!1.mdc'. --scope"]);
    assert_has(warning(0, &[9, 9, 9, 9, 9, 5, 4]), &["again with --include '5.mdc' --include '6.mdc'. --scope"]);
    assert_has(warning(0, &[11]), &["of 10000. --scope confines"]);
    assert_has(warning(11, &[1, 2]), &["They did so without it too."]);
    assert_has(warning(10, &[2]), &["adds 2000 bytes", "come to 12000", "--scope confines"]);
}

#[test]
fn a_link_to_a_folder_of_the_source_is_not_said_to_be_missing() {
    let sandbox = with_house(&[
        ("AGENTS.md", "See [these](samples.d) and [those](gone.md)."),
        ("samples.d/a.txt", "A"),
        ("z.txt", "Z"),
    ]);
    let (_, said) = pack_in(&sandbox, "shop", "add house ../house");
    assert!(said.contains("gone") && !said.contains("samples"), "{said}");
}

#[test]
fn a_first_pack_that_fills_the_disk_leaves_no_lock() {
    let sandbox = with_house(&[("AGENTS.md", "A")]);
    let config = "# Ours\n".repeat(2_000);
    sandbox.write(FILE, &config);
    let mut add = sandbox.command_after("trap '' XFSZ; ulimit -f 8;", &["pack", "add", "house", "../house"]);
    assert_has(Output::of(add.current_dir(sandbox.path("shop")), b"").err, &["too large"]);
    assert!(sandbox.read(FILE) == config && sandbox.files(COPY).is_empty());
    assert!(!sandbox.home.join("shop/.mcp-guide/packs.lock").exists());
}

#[test]
fn a_scope_takes_a_folder_that_may_hold_its_files_and_no_file_of_that_name() {
    let sandbox = with_house(&[("AGENTS.md", "House rule.")]);
    add(&sandbox, &["--scope", "web/*.ts", "--scope", "app/*.ts"]);
    sandbox.save("shop", &[("web/a.ts", ""), ("api/a.ts", ""), ("app", "")]);
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop"));
    for (path, applies) in [("api", false), ("app", false), ("web", true)] {
        let sent = client.call("get_rules", json!({"paths": [path]})).to_string();
        assert_eq!(sent.contains("House rule."), applies, "{path}: {sent}");
    }
}
