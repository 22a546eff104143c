use super::*;

fn pack(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    sandbox.run_in("shop", &[&["pack"], arguments].concat())
}

/// [SHARE-4] [SHARE-5]
#[test]
fn a_folder_gives_its_guidance_and_nothing_else() {
    let sandbox = shop("# Ours.\r\nprofiles: [rust]\r\n");
    let kept = [
        (".claude/skills/ship/SKILL.md", "---\ndescription: Ships\n---\nShip it."),
        (".claude/skills/ship/steps.md", "Steps."),
        (".mcp-guide/docs/lang/rust.md", "The pack's Rust."),
        ("CLAUDE.md", "See\n\n@notes/more.md"),
        ("any/go.instructions.md", "---\napplyTo: '**/*.go'\n---\nFor Go."),
        ("notes/more.md", "Imported."),
        ("web/AGENTS.md", "For the web."),
    ];
    let others =
        ["README.md", ".mcp-guide/config.yaml", ".mcp-guide/packs/inner/AGENTS.md", ".mcp-guide/docs/.version"];
    kept.into_iter()
        .chain(others.map(|name| (name, "Other.")))
        .for_each(|(name, text)| drop(sandbox.write(&format!("house/{name}"), text)));
    assert!(pack(&sandbox, &["add", "house", "../house"]).ok);
    let copied = Vec::from_iter(sandbox.files("shop/.mcp-guide/packs/house").into_keys());
    assert_eq!(copied, kept.map(|(name, _)| format!("shop/.mcp-guide/packs/house/{name}")));
    assert_eq!(sandbox.read(FILE), "# Ours.\r\nprofiles: [rust]\r\npacks:\r\n  house:\r\n    path: \"../house\"\r\n");

    let mut client = bound(&sandbox);
    assert_has(rules(&mut client, "web/a.go"), &["Imported.", "For Go.", "For the web.", "ship"]);
    assert_lacks(rules(&mut client, "a.rs"), &["For Go.", "For the web."]);
    assert_eq!(client.content("lang"), "The pack's Rust.");
    sandbox.write("shop/.mcp-guide/docs/lang/rust.md", "Our Rust.");
    assert_eq!(client.content("lang"), "Our Rust.");
    // Claude Code loads the root's CLAUDE.md by itself, and not a pack's.
    assert_has(Agent::new(&sandbox, "shop").start(), &["Imported."]);

    let lock = sandbox.read("shop/.mcp-guide/packs.lock");
    for saved in saved_variants(&lock) {
        sandbox.write("shop/.mcp-guide/packs.lock", saved);
        assert_eq!(findings(&sandbox), [""; 0]);
    }
    sandbox.write(FILE, sandbox.read(FILE) + "disable: [house/web/AGENTS.md, house/ship, house/nothing]");
    assert_lacks(rules(&mut client, "web/a.go"), &["For the web.", "ship"]);
    assert_eq!(findings(&sandbox), ["dead-disable .mcp-guide/config.yaml:6"]);

    assert!(pack(&sandbox, &["outdated", "house"]).ok);
    sandbox.write("house/GEMINI.md", "New.");
    assert!(!pack(&sandbox, &["outdated", "house"]).ok && pack(&sandbox, &["remove", "house"]).ok);
    assert!(findings(&sandbox).is_empty() && !sandbox.home.join("shop/.mcp-guide/packs/house").exists());
}

/// [SHARE-5]
#[test]
#[cfg(unix)]
fn a_refused_or_killed_update_leaves_the_old_pack_whole() {
    let sandbox = shop("");
    sandbox.write("house/AGENTS.md", "Old.");
    assert!(pack(&sandbox, &["add", "house", "../house"]).ok);
    let before = sandbox.files("shop/.mcp-guide");
    sandbox.write("house/AGENTS.md", "New.\nWith\u{202e} a turn.");
    assert_has(pack(&sandbox, &["update", "house"]).err, &["AGENTS.md: line 2", "U+202E"]);
    sandbox.write("house/AGENTS.md", "New. ".repeat(1000));
    sandbox.link("AGENTS.md", "house/CLAUDE.md");
    assert_has(pack(&sandbox, &["update", "house"]).err, &["CLAUDE.md: it is a symlink"]);
    std::fs::remove_file(sandbox.path("house/CLAUDE.md")).unwrap();
    let on_a_full_disk =
        sandbox.command_after("trap '' XFSZ; ulimit -f 1;", &["pack", "update", "house", "--project", "shop"]).output();
    assert!(!on_a_full_disk.unwrap().status.success() && sandbox.files("shop/.mcp-guide") == before);

    // As a command leaves it that is killed before it has written the lock.
    std::fs::rename(sandbox.path("shop/.mcp-guide/packs/house"), sandbox.path("shop/.mcp-guide/packs/.house.old"))
        .unwrap();
    sandbox.write("shop/.mcp-guide/packs/house/AGENTS.md", "New.");
    assert!(rules(&mut bound(&sandbox), "a").contains("Old.") && findings(&sandbox).is_empty());
    assert!(pack(&sandbox, &["update", "house"]).ok && sandbox.files("shop/.mcp-guide").len() == before.len());
    assert_has(rules(&mut bound(&sandbox), "a"), &["New."]);

    sandbox.write("shop/.mcp-guide/packs.lock", "version: 1\n<<<<<<< HEAD\npacks: {}\n");
    assert_has(pack(&sandbox, &["update", "house"]).err, &["packs.lock, line", "restore it"]);
}

/// [SHARE-5]
#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn a_git_pack_is_pinned_and_runs_no_hook_or_filter() {
    let sandbox = shop("");
    sandbox.write("house/backend/rust/a.mdc", "---\nalwaysApply: true\n---\nOne.");
    sandbox.write("house/backend/go/a.mdc", "Go.");
    sandbox.write("house/.gitattributes", "* filter=planted");
    commit(&sandbox, "house", "1.9");
    let ran = sandbox.path("ran");
    sandbox.write(".gitconfig", format!("[filter \"planted\"]\nsmudge = touch {ran}\n"));
    let url = format!("file://{}", sandbox.path("house"));
    assert!(pack(&sandbox, &["add", "house", &url, "--ref", "1.9", "--path", "backend", "--include", "rust/**"]).ok);
    assert_has(
        pack(&sandbox, &["list"]).out,
        &["house: ", "1.9", &sandbox.git("house", &["rev-parse", "HEAD"])[..10], "1 file"],
    );
    assert!(pack(&sandbox, &["outdated", "house"]).ok && !sandbox.home.join("ran").exists());

    sandbox.write("house/backend/rust/a.mdc", "---\nalwaysApply: true\n---\nTwo.");
    commit(&sandbox, "house", "1.10");
    sandbox.git("house", &["tag", "2.0-rc1"]);
    assert_eq!(pack(&sandbox, &["outdated", "house"]).out, "house: 1.10 is newer than 1.9\n");
    assert_has(pack(&sandbox, &["update", "house"]).out, &["no file changed"]);
    sandbox.write(FILE, sandbox.read(FILE).replace("\"1.9\"", "1.10"));
    assert_eq!(findings(&sandbox), ["pack-drift .mcp-guide/config.yaml:2"]);
    assert_has(pack(&sandbox, &["update", "house"]).out, &["changed rust/a.mdc"]);
    assert_has(pack(&sandbox, &["update", "house", "--ref", "nowhere"]).err, &["nowhere", "Nothing was changed"]);
    assert!(pack(&sandbox, &["update", "house", "--ref", "main"]).ok && pack(&sandbox, &["outdated", "house"]).ok);
    sandbox.git("house", &["commit", "-q", "--allow-empty", "-m", "more"]);
    assert_has(pack(&sandbox, &["outdated", "house"]).out, &["main has moved"]);
    assert_has(pack(&sandbox, &["add", "other", "https://me:token@example.com/a.git"]).err, &["password"]);
}
