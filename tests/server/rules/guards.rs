//! A repository's files are a stranger's.

use super::*;

#[track_caller]
fn assert_nothing_gets_out(client: &mut Client, path: &str) -> Value {
    let envelope = client.call("get_rules", json!({"paths": [path]}));
    assert_eq!(envelope["success"], true);
    assert_lacks(&envelope, &["hush"]);
    assert_eq!(client.ok("search_content", json!({"query": "hush"})), json!([]));
    envelope["message"].clone()
}

/// [RULE-1]
#[test]
#[cfg(unix)]
fn an_ignore_file_that_cannot_be_used_never_widens_what_is_read() {
    let (sandbox, mut client) = repository();
    sandbox.write("repo/.env", "hush");
    sandbox.write("repo/CLAUDE.md", "Served @.env");
    let unmarked_utf16 = ".env\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let odd = [b"# caf\xe9\n.env\n".to_vec(), b"{a\n[z-a]\n.env\n".to_vec(), unmarked_utf16, vec![b'#'; (1 << 20) + 1]];
    for saved in saved_variants(".env\n").into_iter().chain(odd) {
        sandbox.write("repo/.gitignore", saved);
        assert_has(assert_nothing_gets_out(&mut client, "a"), &["@.env is ignored"]);
        assert_has(rules(&mut client, "a"), &["Served"]);
    }
    std::fs::remove_file(sandbox.path("repo/.gitignore")).unwrap();
    // As for git, a link is no ignore file. So what it leads to is never read.
    sandbox.link(&sandbox.write("elsewhere", ".env"), "repo/.gitignore");
    assert_has(rules(&mut client, "a"), &["hush"]);
}

/// [RULE-1]
#[test]
#[cfg(unix)]
fn the_resolved_path_decides() {
    let (sandbox, mut client) = repository();
    sandbox.write("repo/.gitignore", "private/\n");
    for file in ["private/a.md", "private/AGENTS.md", ".git/AGENTS.md", ".git/a.md", "vendor/lib/.git/config"] {
        sandbox.write(&format!("repo/{file}"), "hush");
    }
    for (target, name) in
        [("../private", ".claude/rules"), ("private", "door"), (".git", "back"), ("../.git", ".kiro/steering")]
    {
        sandbox.link(target, &format!("repo/{name}"));
    }
    sandbox.write("repo/CLAUDE.md", "@vendor/lib/.git/config @door/a.md @back/a.md @door/../private/a.md");
    for path in ["door/a", "back/a", ".git/a", "private/a"] {
        assert_has(
            assert_nothing_gets_out(&mut client, path),
            &[".claude/rules", ".kiro/steering", "@vendor/lib/.git/config"],
        );
    }
}

/// If a path outside were looked at, the answer could depend on whether it exists.
#[test]
#[cfg(unix)]
fn what_lies_outside_makes_no_difference() {
    let (sandbox, mut client) = repository();
    sandbox.link("../outside", "repo/out");
    sandbox.link("../outside/AGENTS.md", "repo/AGENTS.md");
    sandbox.link("../outside", "repo/.cursor");
    sandbox.link(&sandbox.path("outside"), "repo/.claude/rules");
    sandbox.write("repo/CLAUDE.md", "@out/AGENTS.md @out/back/CLAUDE.md");
    let before = assert_nothing_gets_out(&mut client, "out/a");
    sandbox.write("outside/AGENTS.md", "hush");
    sandbox.write("outside/rules/a.mdc", "hush");
    sandbox.link("../repo", "outside/back");
    let mut later = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("repo"));
    assert_eq!(assert_nothing_gets_out(&mut later, "out/a"), before);
    assert_has(before, &["AGENTS.md: it leads outside", ".cursor/rules: it leads outside", "@out/AGENTS.md"]);
}

#[test]
#[cfg_attr(windows, ignore = "no name can hold an escape there")]
fn no_command_passes_on_an_escape_sequence() {
    let sandbox = Sandbox::new();
    let evil = "\x1b]0;x\x07\u{9b}2J\u{202e}";
    sandbox.write(&format!("repo/.cursor/rules/{evil}\nforged.mdc"), format!("---\nglobs: a{evil}\n---\nx"));
    sandbox.write("repo/AGENTS.md", format!("Text {evil}"));
    for arguments in [
        &["check", "repo"][..],
        &["check", "repo", "--json"],
        &["explain", "a", "--project", "repo"],
        &["get", "guide://@rules/AGENTS.md", "--project", "repo"],
        &["get", evil],
    ] {
        // As at a terminal, where nothing is stripped.
        let output = sandbox.command(arguments).env("CLICOLOR_FORCE", "1").output().unwrap();
        let told = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_has(&told, &["\\u009b"]);
        assert_lacks(told, &["\x1b]", "\x07", "\u{9b}", "\u{202e}", "\nforged"]);
    }
}

#[test]
fn many_globs_many_aliases_and_a_deep_path_spare_the_other_rules() {
    let (sandbox, mut client) = repository();
    for file in 0..500 {
        let globs = Vec::from_iter((0..30).map(|glob| format!("**/p{file}/**/*{glob}*.{{a,b}}"))).join(",");
        sandbox.write(&format!("repo/.cursor/rules/{file}.mdc"), format!("---\nglobs: {globs}\n---\nRule {file}."));
    }
    let levels = String::from_iter((1..9).map(|n| format!(", &a{n} [{}]", vec![format!("*a{}", n - 1); 9].join(","))));
    let bombs = String::from_iter((0..200).map(|key| format!("k{key}: [&a0 x{levels}]\n")));
    sandbox.write("repo/.claude/rules/bomb.md", format!("---\n{bombs}paths: '**/*.a'\n---\nDefused."));
    let deep = "d/".repeat(1500);
    sandbox.folder(&format!("repo/{}", &deep[..600]));
    let envelope = client.call("get_rules", json!({"paths": [format!("{deep}p499/x29.a")]}));
    assert_has(&envelope, &["Rule 499.", "Defused.", "64 folders deep"]);
    assert_lacks(envelope, &["Rule 498."]);
}

#[test]
fn a_new_process_finds_documents_by_an_index_that_is_only_a_cache() {
    let sandbox = Sandbox::new();
    (0..60).for_each(|number| drop(sandbox.doc(&format!("context/{number}.md"), "Plain")));
    sandbox.doc("context/7.md", "---\nglobs: '*.rs'\n---\nFirst");
    let fresh = || rules(&mut sandbox.stdio(MODERN, &[]).bound("/srv/shop"), "a.rs");
    let index = "config/cache/fronts.json";
    eventually(|| {
        (fresh().contains("First") && sandbox.home.join(index).exists() && sandbox.read(index).contains("*.rs"))
            .then_some(())
    });
    // It is believed, so the document was not parsed.
    sandbox.write(index, sandbox.read(index).replace("*.rs", "*.go"));
    assert_lacks(fresh(), &["First"]);
    sandbox.doc("context/7.md", "---\nglobs: '*.rs'\n---\nSecond");
    assert_has(fresh(), &["Second"]);
    sandbox.write(index, "{");
    assert_has(fresh(), &["Second"]);
}
