//! What `pack` reads, and what it overwrites.

use super::*;

const COPY: &str = "work/shop/.mcp-guide/packs/house/AGENTS.md";

fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.checkout("work/shop");
    sandbox.write("work/house/AGENTS.md", "Be brief.");
    sandbox
}

fn pack(sandbox: &Sandbox, words: &[&str]) -> Output {
    sandbox.run_in("work/shop", &[&["pack"], words].concat())
}

/// [SHARE-5]
#[test]
fn a_project_file_can_not_gather_the_persons_own_files() {
    let sandbox = shop();
    sandbox.write(".claude/CLAUDE.md", "@../.netrc");
    sandbox.write(".netrc", "password hunter2");
    sandbox.link(&sandbox.path(""), "work/shop/door");
    let home = format!("git: 'file://{}'", sandbox.path(""));
    for source in ["path: ../..", "path: ..", "path: .", "path: door", "path: /", "git: ../../.git", &home] {
        sandbox.write("work/shop/.mcp-guide/config.yaml", format!("packs: {{house: {{{source}}}}}"));
        assert!(!pack(&sandbox, &["update"]).ok);
        assert_has(pack(&sandbox, &["update", "house"]).err, &["holds"]);
        assert!(sandbox.files("work/shop/.mcp-guide/packs").is_empty(), "{source}");
    }
    sandbox.write("work/shop/.mcp-guide/config.yaml", "packs: {house: {path: ../house}}");
    for verb in ["update", "outdated"] {
        assert!(!pack(&sandbox, &[verb]).ok);
        assert_has(pack(&sandbox, &[verb]).out, &["was not read", &format!("pack {verb} house")]);
    }
    assert!(sandbox.files("work/shop/.mcp-guide/packs").is_empty());
    assert!(pack(&sandbox, &["update", "house"]).ok && sandbox.read(COPY) == "Be brief.");
    assert!(pack(&sandbox, &["outdated", "house"]).ok);
}

/// [SHARE-5]
#[test]
fn what_git_ignores_in_a_source_is_left_out_and_named() {
    for is_checkout in [true, false] {
        let sandbox = shop();
        is_checkout.then(|| sandbox.checkout("work/guidance"));
        sandbox.write("work/guidance/.gitignore", ".env\nprivate/\n");
        sandbox.write(".config/git/ignore", "CLAUDE.local.md\n");
        sandbox.write("work/guidance/backend/CLAUDE.md", "@.env @private/keys.md @style.md");
        for name in [".env", "private/keys.md", "CLAUDE.local.md", "style.md"] {
            sandbox.write(&format!("work/guidance/backend/{name}"), "Text");
        }
        let added = pack(&sandbox, &["add", "house", "../guidance/backend"]);
        assert_has(
            added.out,
            &["left out .env, which git ignores", "left out CLAUDE.local.md", "left out private/keys.md"],
        );
        let copied = sandbox.files("work/shop/.mcp-guide/packs/house").into_keys();
        assert_eq!(
            Vec::from_iter(copied.map(|path| path.rsplit('/').next().unwrap().to_owned())),
            ["CLAUDE.md", "style.md"]
        );
    }
}

/// [SHARE-5]
#[test]
fn a_token_in_a_source_is_refused_and_never_shown() {
    let sandbox = shop();
    for url in
        ["https://s3cret@127.0.0.1:1/a.git", "https://127.0.0.1:1/a.git?token=s3cret", "ssh://a:s3cret@127.0.0.1:1/a"]
    {
        let added = pack(&sandbox, &["add", "house", url]);
        assert_has(&added.err, &["token", "credential helper"]);
        assert_lacks(added.err, &["s3cret"]);
    }
    assert!(sandbox.files("work/shop/.mcp-guide").is_empty());
}

/// [SHARE-5]
#[test]
fn an_edit_in_a_pack_is_lost_only_by_force() {
    let sandbox = shop();
    assert!(pack(&sandbox, &["add", "house", "../house"]).ok);
    sandbox.write(COPY, "Be brief, and kind.");
    let refuses = |words: &[&str]| {
        assert_has(pack(&sandbox, words).err, &["AGENTS.md would be lost", "--force"]);
        assert_eq!(sandbox.read(COPY), "Be brief, and kind.");
    };
    refuses(&["update", "house"]);
    refuses(&["remove", "house"]);
    std::fs::remove_file(sandbox.path("work/shop/.mcp-guide/packs.lock")).unwrap();
    refuses(&["update", "house"]);
    assert!(pack(&sandbox, &["update", "house", "--force"]).ok && sandbox.read(COPY) == "Be brief.");
    sandbox.write("work/house/AGENTS.md", "Be briefer.");
    assert!(pack(&sandbox, &["update", "house"]).ok && sandbox.read(COPY) == "Be briefer.");
}

/// [SHARE-5]
#[test]
fn of_adds_of_one_name_at_once_exactly_one_succeeds() {
    for _ in 0..15 {
        let sandbox = &shop();
        let add = |source: String| (pack(sandbox, &["add", "house", &format!("../{source}")]).ok, source);
        let sources = Vec::from_iter((0..4).map(|number| format!("source{number}")));
        for (number, source) in sources.iter().enumerate() {
            sandbox.write(&format!("work/{source}/AGENTS.md"), source);
            // Sources that take longer to read end after the first has been saved.
            (0..number * 40).for_each(|rule| drop(sandbox.write(&format!("work/{source}/{rule}.mdc"), "Rule")));
        }
        let ended: Vec<_> = std::thread::scope(|scope| {
            let threads = Vec::from_iter(sources.into_iter().map(|source| scope.spawn(move || add(source))));
            threads.into_iter().map(|thread| thread.join().unwrap()).filter(|(is_ok, _)| *is_ok).collect()
        });
        assert_eq!(ended, [(true, sandbox.read(COPY))]);
    }
}

/// [SHARE-5]
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs strace"]
fn whichever_rename_fails_the_exit_code_says_which_rules_hold() {
    let mut outcomes = Vec::new();
    for failing in 1..=6 {
        let sandbox = shop();
        assert!(pack(&sandbox, &["add", "house", "../house"]).ok);
        sandbox.write("work/house/AGENTS.md", "Be briefer.");
        let fault = format!("inject=/^rename:error=EIO:when={failing}");
        let mut traced = std::process::Command::new("strace");
        traced.args(["-o", "/dev/null", "-e", &fault, program(), "pack", "update", "house"]);
        let updated = Output::of(traced.env("HOME", &sandbox.home).current_dir(sandbox.path("work/shop")), b"");
        assert_eq!(rules(&mut bound(&sandbox, "work/shop"), "a.rs").contains("briefer"), updated.ok, "{failing}");
        assert!(sandbox.run_in("work/shop", &["check"]).ok, "{failing}");
        outcomes.push(updated.ok);
    }
    assert_eq!(outcomes, [false, false, false, false, true, true]);
}
