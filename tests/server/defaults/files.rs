//! What is read from the disk, and what is left on it.

use std::os::unix::fs::PermissionsExt;

use super::*;

/// [RULE-1]
#[test]
fn every_ignore_file_keeps_a_secret_from_the_model() {
    let ways: [&[(&str, &str)]; 5] = [
        &[("shop/.git/info/exclude", "IGNORED")],
        &[(".config/git/ignore", "IGNORED")],
        &[(".gitconfig", "[core]\n\texcludesFile = \"~/my ignores\" ; mine\n"), ("my ignores", "IGNORED")],
        &[
            (".gitconfig", "[includeIf \"gitdir:shop/\"]\npath = work\n"),
            ("work", "[core]\nexcludesfile=~/i"),
            ("i", "IGNORED"),
        ],
        &[("shop/.git/config", "[core]\nexcludesfile = ~/i\n"), ("i", "IGNORED")],
    ];
    for (files, root) in ways.iter().flat_map(|files| [(files, "shop"), (files, "shop/../fix")]) {
        let sandbox = Sandbox::new();
        sandbox.checkout("shop");
        sandbox.worktree("shop", "fix");
        sandbox.write(&format!("{root}/CLAUDE.md"), "Be brief. @.env");
        sandbox.write(&format!("{root}/.env"), "KEY=hunter2");
        let mut client = bound(&sandbox, root);
        assert_has(rules(&mut client, "a.rs"), &["hunter2"]);
        for (name, text) in *files {
            sandbox.write(name, text.replace("IGNORED", ".env\nCLAUDE.md\n"));
        }
        let by_hook = Output::of(
            &mut sandbox.command(&["hook", "codex"]),
            &Agent::new(&sandbox, root).input("SessionStart", json!({})),
        );
        for sent in [rules(&mut client, "a.rs"), by_hook.out] {
            assert!(sent.contains("Be brief.") && !sent.contains("hunter2"), "{files:?} in {root}: {sent}");
        }
    }
}

/// [RULE-7]
#[test]
fn a_file_that_may_not_be_searched_gets_its_rule() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/.gitignore", "gen.rs");
    sandbox.write("shop/gen.rs", "unsafe {}");
    sandbox.write("shop/.cursor/rules/a.mdc", "---\ncontains: unsafe\n---\nJustify it.");
    assert_has(rules(&mut bound(&sandbox, "shop"), "gen.rs"), &["Justify it."]);
}

/// [RULE-8]
#[test]
fn a_git_folder_that_git_would_not_accept_marks_no_checkout() {
    for (name, text) in [(".git/other", ""), (".git", ""), (".git", "gitdir: gone"), (".git/HEAD", "ref: refs/heads/a")]
    {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("above/{name}"), text);
        sandbox.write("above/secret.md", "hunter2");
        sandbox.link("../secret.md", "above/shop/AGENTS.md");
        assert_lacks(rules(&mut bound(&sandbox, "above/shop"), "a.rs"), &["hunter2"]);
    }
}

/// [PROBE-7]
#[test]
#[ignore = "needs git"]
fn git_never_sees_the_probe() {
    let sandbox = Sandbox::new();
    sandbox.git("shop", &["init", "-q"]);
    sandbox.git("shop", &["commit", "-qm", "First", "--allow-empty"]);
    sandbox.git("shop", &["worktree", "add", "-q", "../fix"]);
    sandbox.write("shop/.git/info/exclude", "mine");
    for root in ["fix", "shop/web", "shop"] {
        let mut client = sandbox.stdio(MODERN, &[]);
        assert!(std::fs::exists(client.probed(&sandbox.folder(root))).unwrap());
        assert_eq!(sandbox.git(root, &["status", "--porcelain"]), "");
    }
    assert_eq!(sandbox.read("shop/.git/info/exclude"), "mine\n.mcp-guide-fs-probe-*\n");
    sandbox.folder("plain/.git");
    sandbox.stdio(MODERN, &[]).probed(&sandbox.path("plain"));
    assert!(sandbox.files("plain/.git").is_empty());
}

/// [CONF-5]
#[test]
fn what_is_stored_is_for_its_user_alone() {
    let sandbox = Sandbox::new();
    let command = sandbox.command_after("umask 022;", &["--log-file", "log"]);
    let mut client = Client::spawn(command).greeted(MODERN).bound("/srv/shop");
    client.ok("send_file_content", json!({"category": "context", "path": "a.md", "content": "Text"}));
    for name in ["config", "config/config.yaml", "config/documents.db", "log"] {
        assert_eq!(std::fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
}

/// [HOST-7]
#[test]
fn install_drops_only_a_launcher_of_the_python_program() {
    let sandbox = Sandbox::new();
    let install = |command: &str| {
        let words = Vec::from_iter(command.split(' '));
        let entry = json!({"command": words[0], "args": words[1..]});
        sandbox.write(".mcp.json", json!({"mcpServers": {"guide": entry}}).to_string());
        let said = sandbox.run(&["install", "claude-code"]).out;
        let now = serde_json::from_str::<Value>(&sandbox.read(".mcp.json")).unwrap()["mcpServers"]["guide"].take();
        (now == entry, now["command"].clone(), said)
    };
    let own = [
        "env MG_CONFIGDIR=/a mcp-guide",
        "docker run -i -v /a:/b mcp-guide",
        "uvx --env-file a mcp-guide",
        "./mcp-guide.sh",
    ];
    for command in own {
        let (is_kept, _, said) = install(command);
        assert!(is_kept && said.contains("is left as it is"), "{command}: {said}");
    }
    assert_has(install(own[0]).2, &["the hooks don't read"]);
    for command in ["uvx mcp-guide", "uv tool run mcp-guide", "python3.12 -m mcp_guide", "/old/venv/bin/mcp-guide"] {
        assert_eq!(install(command).1, "mcp-guide", "{command}");
    }
}

/// [HOST-7]
#[test]
fn install_writes_the_hooks_unless_told_not_to() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["install", "claude-code", "--no-hooks"]).ok && sandbox.files(".claude").is_empty());
    assert!(sandbox.run(&["install", "claude-code"]).ok && sandbox.run(&["install", "zed"]).ok);
    assert_has(sandbox.read(".claude/settings.json"), &["mcp-guide hook claude-code"]);
}

/// [HOST-7]
#[test]
fn installs_at_once_all_succeed_and_lose_nothing() {
    for _ in 0..20 {
        let sandbox = &Sandbox::new();
        let files = [".mcp.json", ".claude/settings.json", "AGENTS.md"];
        files.iter().for_each(|file| drop(sandbox.write(file, "{\"mine\": 1}\n")));
        std::thread::scope(|scope| {
            for more in [&["claude-code"][..], &["claude-code"], &["claude-code", "--pointer"], &["copilot"]] {
                scope.spawn(move || assert_eq!(sandbox.run(&[&["install", "--hooks"], more].concat()).err, ""));
            }
        });
        files.iter().for_each(|file| assert_has(sandbox.read(file), &["mine", "guide"]));
    }
}

/// [SHARE-7]
#[test]
fn init_names_what_it_shares_and_shares_no_flag_of_the_persons_own() {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    let mut client = bound(&sandbox, "shop");
    for (name, value) in [("staging-login", "hunter2"), ("hook-hold", "false"), ("content-format", "plain")] {
        client.flag(name, value);
    }
    let said = sandbox.run_in("shop", &["init", "claude-code"]).out;
    assert_lacks(sandbox.read("shop/.mcp-guide/config.yaml"), &["hunter2", "hook-hold"]);
    assert_has(said, &["settings of yours: flags.content-format.", "stay your own: staging-login, hook-hold"]);

    sandbox.write("house/AGENTS.md", "Be brief.");
    assert!(sandbox.run_in("shop", &["pack", "add", "house", "../house"]).ok);
    assert_has(sandbox.run(&["init", "--project", &sandbox.folder("shop/web")]).err, &["would hide the packs"]);
}

#[test]
fn a_key_that_could_not_be_written_leaves_nothing() {
    let sandbox = Sandbox::new();
    assert!(!Output::of(&mut sandbox.command_after("trap '' XFSZ; ulimit -f 0;", &["journal-key", "k"]), b"").ok);
    assert!(sandbox.files(".").is_empty() && sandbox.run(&["journal-key", "k"]).ok);
}

/// [AUDIT-4]
#[test]
fn a_signed_journal_that_was_cut_is_not_verified() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["journal-key", "k"]).ok);
    assert!(sandbox.stdio(MODERN, &["--journal", "whole", "--journal-key", "k"]).bound("/srv/shop").close());
    let lines = Vec::from_iter(sandbox.read("whole").split_inclusive('\n').map(String::from));
    sandbox.write("half", lines[..lines.len() / 2].concat());
    sandbox.write("empty", "");
    let replays = |words: &[&str]| sandbox.run(&[&["replay", "--key", "k.pub"], words].concat()).ok;
    assert_eq!(
        [&["whole"][..], &["half"], &["empty"], &["half", "--allow-cut"]].map(replays),
        [true, false, false, true]
    );
}
