//! Where a pack comes from, and what `update` and `outdated` say of it. [SHARE-4]

use super::*;

fn pack(sandbox: &Sandbox, words: &str) -> (i32, String) {
    pack_in(sandbox, "shop", words)
}

/// The person's git finds `house` under the names of a forge, so that nothing is sent.
fn with_forge() -> Sandbox {
    let sandbox = with_house(&[("AGENTS.md", "Be brief.")]);
    commit(&sandbox, "house");
    let names = "insteadOf = https://forge.example/\ninsteadOf = git@forge.example:";
    sandbox.write(".gitconfig", format!("[url \"{}/\"]\n{names}\n", sandbox.home.display()));
    sandbox
}

#[test]
#[ignore = "needs git"]
fn with_no_name_all_remote_packs_are_meant_and_a_skipped_local_one_fails_the_command() {
    let sandbox = with_forge();
    assert_eq!(pack(&sandbox, "outdated"), (0, "There are no packs.\n".into()));
    assert_eq!(pack(&sandbox, "add one https://forge.example/house").0, 0);
    assert_eq!(pack(&sandbox, "add two git@forge.example:house").0, 0);
    assert_eq!(pack(&sandbox, "outdated"), (0, "Every pack is up to date.\n".into()));

    sandbox.write("house/AGENTS.md", "Be kind.");
    commit(&sandbox, "house");
    let (status, told) = pack(&sandbox, "outdated");
    assert!(status == 1 && told.matches("HEAD has moved").count() == 2 && !told.contains("up to date"), "{told}");
    assert_eq!(pack(&sandbox, "update").0, 0);
    assert_eq!(sandbox.read("shop/.mcp-guide/packs/two/AGENTS.md"), "Be kind.");

    add(&sandbox, &[]);
    for verb in ["outdated", "update"] {
        let (status, told) = pack(&sandbox, verb);
        assert!(status == 1 && told.contains("was not read") && !told.contains("up to date"), "{told}");
    }
}

#[test]
#[ignore = "needs git"]
fn update_asks_for_a_commit_whenever_the_copy_or_the_lock_has_changed() {
    let sandbox = with_forge();
    let asks = || pack(&sandbox, "update house --force").1.contains("and commit it");
    assert_has(add(&sandbox, &[]), &["and commit it"]);
    assert!(!asks());
    commit(&sandbox, "house");
    assert!(asks(), "only the lock changes");
    sandbox.write(&format!("{COPY}/AGENTS.md"), "Edited.");
    assert!(asks(), "only the copy changes");
}

#[test]
#[ignore = "needs git"]
fn a_new_ref_and_a_second_pack_of_one_source_reach_the_project_file() {
    let sandbox = with_forge();
    sandbox.git("house", &["tag", "stable"]);
    add(&sandbox, &[]);
    assert_eq!(pack(&sandbox, "add twin ../house").0, 0);
    assert_eq!(pack(&sandbox, "update house --ref stable").0, 0);
    assert_has(pack(&sandbox, "list").1, &["house: ../house stable (", "twin: ../house ("]);
}

#[test]
#[ignore = "needs git"]
fn a_bare_repository_a_bundle_and_a_file_url_are_fetched_and_a_folder_that_only_looks_bare_is_copied() {
    let sandbox = with_forge();
    sandbox.git(".", &["clone", "-q", "--bare", "house", "bare"]);
    sandbox.git("house", &["bundle", "create", "-q", "../house.bundle", "HEAD"]);
    sandbox.git(".", &["clone", "-q", "house", "a:b"]);
    sandbox.save("head", &[("AGENTS.md", "A"), ("HEAD", "")]);
    sandbox.save("objects", &[("AGENTS.md", "A"), ("objects/a", "")]);
    let url = format!("file://{}", sandbox.path("house"));
    let by_git = ["../bare", "../house.bundle", "../a:b", &url].map(|source| (source, true));
    for (source, is_git) in by_git.into_iter().chain([("../head", false), ("../objects", false)]) {
        let (status, told) = pack(&sandbox, &format!("add house {source}"));
        assert!(status == 0 && sandbox.read(FILE).contains("git:") == is_git, "{source}: {told}");
        assert_has(pack(&sandbox, "outdated").1, &["is on this disk"]);
        assert_eq!(pack(&sandbox, "remove house").0, 0);
    }
}

#[test]
#[ignore = "needs git"]
fn a_mistyped_folder_is_told_from_a_mistyped_ref() {
    let sandbox = with_forge();
    assert_has(pack(&sandbox, "add house ../hose").1, &["there is no folder ../hose"]);
    assert_has(pack(&sandbox, "add house ../house --ref v9").1, &["that `v9` is a tag"]);
}

#[test]
fn a_relative_source_stays_relative_for_a_project_below_the_working_folder() {
    let sandbox = with_house(&[("AGENTS.md", "Be brief.")]);
    sandbox.folder("shop/apps/web/.mcp-guide");
    add(&sandbox, &["--project", "apps/web"]);
    assert_has(sandbox.read("shop/apps/web/.mcp-guide/config.yaml"), &["path: \"../../../house\""]);
}

#[test]
fn what_git_could_take_for_an_option_or_a_helper_is_no_source() {
    let sandbox = Sandbox::shop(&[]);
    for source in ["", "-x", "-x://a", "ssh://-x/a", "a\tb", "ext::x", "ftp://forge.example/a"] {
        let output = sandbox.run(&["pack", "add", "--project=shop", "--", "house", source]);
        assert_has(output.err, &["is not a source"]);
    }
}

#[test]
fn removing_the_last_pack_leaves_no_empty_project_file_or_lock() {
    let sandbox = with_house(&[("AGENTS.md", "Be brief.")]);
    add(&sandbox, &[]);
    assert_eq!(pack(&sandbox, "remove house").0, 0);
    assert!(sandbox.files("shop/.mcp-guide").values().all(|bytes| !bytes.is_empty()));
}

#[test]
fn the_ignore_file_that_keeps_packs_visible_is_put_back() {
    let (sandbox, file) = (with_house(&[("AGENTS.md", "Be brief.")]), "shop/.mcp-guide/packs/.gitignore");
    sandbox.link(&sandbox.write("elsewhere", "!*\n"), file);
    add(&sandbox, &[]);
    assert!(!sandbox.home.join(file).is_symlink());
    for (saved, left) in [("*.md\n", "!*\n"), ("!*\r\n", "!*\r\n")] {
        sandbox.write(file, saved);
        assert_eq!((pack(&sandbox, "update house").0, sandbox.read(file)), (0, left.into()));
    }
}

#[test]
fn after_a_killed_update_an_edit_of_either_folder_is_not_lost() {
    for (in_place, aside, is_refused) in [("Old", "Edited", false), ("New", "Edited", true), ("Half", "Old", false)] {
        let sandbox = with_house(&[("AGENTS.md", "Old")]);
        add(&sandbox, &[]);
        sandbox.save(".", &[("house/AGENTS.md", "New"), (&format!("{COPY}/AGENTS.md"), in_place)]);
        sandbox.write("shop/.mcp-guide/packs/.house.old/AGENTS.md", aside);
        assert_eq!(pack(&sandbox, "update house").1.contains("would be lost"), is_refused, "{in_place} {aside}");
    }
}

#[test]
#[ignore = "needs git"]
fn a_repository_that_is_named_from_a_subfolder_is_stored_as_seen_from_the_root() {
    let sandbox = with_house(&[("AGENTS.md", "Ours.")]);
    commit(&sandbox, "house");
    sandbox.folder("shop/web");
    let output = sandbox.run_in("shop/web", &["pack", "add", "house", "../../house"]);
    assert!(output.ok, "{}", output.err);
    assert_has(sandbox.read(FILE), &["git: \"../house\""]);
}

#[test]
fn a_persons_global_ignore_file_hides_nothing_of_a_packs_copy() {
    let sandbox = with_house(&[("CLAUDE.md", "@notes.md"), ("notes.md", "Ours.")]);
    add(&sandbox, &[]);
    sandbox.write(".config/git/ignore", "notes.md");
    assert_has(sandbox.run_in("shop", &["explain", "a.rs", "--host", "claude-code"]).out, &["Ours."]);
    assert_eq!(findings(&sandbox, &[]), [""; 0]);
}
