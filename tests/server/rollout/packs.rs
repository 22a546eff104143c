//! Packs from ordinary sources. [SHARE-4] [SHARE-5]

use std::os::unix::fs::PermissionsExt;

use super::*;

const SKILL: &str = "---\nname: moor\ndescription: Moors a boat\n---\nRun ./scripts/tag.sh.";

fn keeps_a_script_s_mode(is_git: bool) {
    let sandbox = with_house(&[("skills/moor/SKILL.md", SKILL), ("skills/moor/scripts/tag.sh", "#!/bin/sh\n")]);
    std::fs::set_permissions(sandbox.path("house/skills/moor/scripts/tag.sh"), PermissionsExt::from_mode(0o755))
        .unwrap();
    if is_git {
        commit(&sandbox, "house");
    }
    add(&sandbox, &[]);
    let runs = |name| {
        std::fs::metadata(sandbox.path(&format!("{COPY}/skills/moor/{name}"))).unwrap().permissions().mode() & 0o100
            != 0
    };
    assert!(runs("scripts/tag.sh") && !runs("SKILL.md"));
}

#[test]
fn a_skill_s_script_from_a_folder_can_be_run() {
    keeps_a_script_s_mode(false);
}

#[test]
#[ignore = "needs git"]
fn a_skill_s_script_from_git_can_be_run() {
    keeps_a_script_s_mode(true);
}

#[test]
fn a_linked_text_is_copied_and_any_other_is_named() {
    let text = "Follow [errors](docs/errors.md), [the logo](logo.png), [keys](.env) and [that](../outside.md).";
    let sandbox = with_house(&[("AGENTS.md", text), ("docs/errors.md", "Errors."), (".env", "SECRET=1")]);
    sandbox.write("house/logo.png", [0x89, 0xff, 0, 0xfe]);
    sandbox.write("outside.md", "Outside.");
    assert_has(add(&sandbox, &[]), &["added docs/errors.md", "left out logo.png", "left out .env", "outside.md"]);
    assert_eq!(
        Vec::from_iter(sandbox.files(COPY).into_keys()),
        [format!("{COPY}/AGENTS.md"), format!("{COPY}/docs/errors.md")]
    );
}

#[test]
fn a_source_of_only_skills_is_served() {
    for file in ["skills/moor/SKILL.md", "SKILL.md"] {
        let sandbox = with_house(&[(file, SKILL)]);
        add(&sandbox, &[]);
        let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop"));
        assert_has(client.call("list_skills", json!({})), &["Moors a boat"]);
    }
}

#[test]
fn leftovers_are_no_drift_but_an_added_changed_or_missing_file_is() {
    let sandbox = with_house(&[("skills/moor/SKILL.md", SKILL), ("AGENTS.md", "Ours."), ("GEMINI.md", "Theirs.")]);
    add(&sandbox, &[]);
    let left = [
        "skills/moor/scripts/__pycache__/knot.cpython-311.pyc",
        "skills/moor/.DS_Store",
        "skills/moor/SKILL.md~",
        "Thumbs.db",
    ];
    sandbox.save(COPY, &left.map(|name| (name, "x")));
    assert_eq!(findings(&sandbox, &[]), [""; 0]);
    sandbox.save(COPY, &[("CLAUDE.md", "Added."), ("AGENTS.md", "Changed.")]);
    std::fs::remove_file(sandbox.path(&format!("{COPY}/GEMINI.md"))).unwrap();
    let found = findings(&sandbox, &[]);
    assert!(found.len() == 3 && found.iter().all(|it| it.starts_with("error pack-drift")), "{found:?}");
}

#[test]
fn a_heavy_pack_and_a_glob_that_matches_nothing_are_named() {
    let sandbox = with_house(&[("ruby/AGENTS.md", "Ruby.")]);
    for n in 0..150 {
        sandbox.write(
            &format!("house/rules/r{n}.mdc"),
            format!("---\nalwaysApply: true\n---\n{}", format!("Line of rule {n}.\n").repeat(350)),
        );
    }
    assert_has(add(&sandbox, &[]), &["exceeds the budget", "--include 'rules/r"]);
    assert!(sandbox.run_in("shop", &["pack", "remove", "house"]).ok);
    let told = add(&sandbox, &["--include", "ruby/**", "--include", "pyhton/**"]);
    assert_has(&told, &["pyhton/** matches nothing"]);
    assert_lacks(told, &["budget", "ruby/** matches"]);
}

#[test]
fn a_dry_run_shows_the_text_and_changes_nothing() {
    let sandbox = with_house(&[("AGENTS.md", "Be brief.\nBe kind.\n")]);
    add(&sandbox, &[]);
    let before = sandbox.files("shop/.mcp-guide");
    sandbox.write("house/AGENTS.md", "Be long.\nBe kind.\n");
    assert_has(sandbox.run_in("shop", &["pack", "update", "house", "--dry-run"]).out, &["-Be brief.", "+Be long."]);
    assert!(sandbox.files("shop/.mcp-guide") == before);
}

#[test]
fn a_scope_confines_rules_and_guardrails_and_outlasts_an_update() {
    let sandbox = with_house(&[
        ("AGENTS.md", "House rule."),
        (".mcp-guide/guardrails/word.yaml", "message: Leave it out.\ntext: forbidden"),
    ]);
    add(&sandbox, &["--scope", "web/**"]);
    assert!(sandbox.run_in("shop", &["pack", "update", "house"]).ok);
    let explain = |path| sandbox.run_in("shop", &["explain", path, "--host", "claude-code"]).out;
    assert_has(explain("web/a.txt"), &["House rule.", "house/word"]);
    assert_lacks(explain("api/a.txt"), &["House rule.", "house/word"]);
}

#[test]
#[ignore = "needs git"]
fn either_kind_of_hash_is_fetched_whatever_git_s_default() {
    for (format, default) in [("sha256", "sha1"), ("sha1", "sha256")] {
        let sandbox = with_house(&[("AGENTS.md", "Ours.")]);
        sandbox.git("house", &["init", "-q", "--object-format", format]);
        commit(&sandbox, "house");
        let mut command = sandbox.command(&["pack", "add", "house", "../house"]);
        command.current_dir(sandbox.path("shop")).env("PATH", std::env::var_os("PATH").unwrap());
        let output = Output::of(command.env("GIT_DEFAULT_HASH", default), b"");
        assert!(output.ok, "{}", output.err);
        assert_eq!(sandbox.read(&format!("{COPY}/AGENTS.md")), "Ours.");
    }
}

#[test]
fn an_interrupted_fetch_leaves_no_clone() {
    let sandbox = Sandbox::shop(&[]);
    let git = sandbox.write("bin/git", format!("#!/bin/sh\n: > '{}'\nexec /bin/sleep 2\n", sandbox.path("started")));
    std::fs::set_permissions(git, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = sandbox.command(&["pack", "add", "house", "https://example.com/house.git"]);
    command.current_dir(sandbox.path("shop")).env("PATH", sandbox.path("bin")).env("TMPDIR", sandbox.folder("scratch"));
    let mut child = command.spawn().unwrap();
    eventually(|| sandbox.home.join("started").exists().then_some(()));
    let left = || std::fs::read_dir(sandbox.path("scratch")).unwrap().count();
    assert_eq!(left(), 1);
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(child.id() as i32), nix::sys::signal::SIGINT).unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!(left(), 0);
}

#[test]
fn a_name_that_some_system_cannot_hold_is_refused() {
    for name in ["a./x.mdc", "git~1/x.mdc", "a:b.mdc", "a\u{1}.mdc", "a\u{202e}.mdc", "A.mdc"] {
        let sandbox = Sandbox::shop(&[]);
        ["a.mdc", name].iter().for_each(|name| drop(sandbox.write(&format!("house/.cursor/rules/{name}"), "A rule.")));
        assert_has(sandbox.run_in("shop", &["pack", "add", "house", "../house"]).err, &["not every system can hold"]);
    }
}

#[test]
fn each_command_of_packs_says_what_it_found() {
    let sandbox = Sandbox::shop(&[("src/a.rs", "")]);
    let run = |words: &str| {
        let (status, told) = pack_in(&sandbox, "shop/src", words);
        format!("{status} {told}")
    };
    sandbox.write(FILE, "version: 1\n");
    sandbox.write("house/AGENTS.md", "Be brief.");
    assert_has(run("add house ../../house --ref v1"), &["has no refs"]);
    sandbox.write("house/CLAUDE.md", b"\xff\xff");
    assert_has(run("add house ../../house"), &["CLAUDE.md: it is not text"]);
    std::fs::remove_file(sandbox.path("house/CLAUDE.md")).unwrap();
    assert_has(run("add house ../../house"), &["0 "]);
    assert_has(sandbox.read(FILE), &["house"]);
    assert_eq!(run("outdated house"), "0 house is up to date.\n");
    assert!(
        run("outdated").starts_with("1 ") && run("update").starts_with("1 ") && run("update house").starts_with("0 ")
    );
    assert_has(run("remove hose"), &["there is no pack `hose`"]);
    assert_has(run("remove house"), &["0 "]);
    assert!(!sandbox.files("shop").keys().any(|path| path.contains("house")));
}

#[test]
#[ignore = "needs git"]
fn a_git_pack_is_up_to_date_until_its_ref_moves_or_goes() {
    let sandbox = Sandbox::shop(&[]);
    sandbox.save("house", &[("AGENTS.md", "Be brief.")]);
    commit(&sandbox, "house");
    sandbox.git("house", &["tag", "stable"]);
    let run = |words: &[&str]| sandbox.run_in("shop", &[&["pack"], words].concat());
    assert_has(run(&["add", "house", "../house", "--path", "../up"]).err, &["leaves the source"]);
    assert_has(run(&["add", "house", "~"]).err + &run(&["add", "house", ".."]).err, &["your home folder"]);
    assert!(run(&["add", "house", "../house", "--ref", "stable"]).ok);
    assert_has(sandbox.read(FILE), &["git: \"../house\""]);
    sandbox.git("house", &["tag", "-d", "stable"]);
    assert_has(run(&["outdated", "house"]).out, &["stable is gone"]);
}

#[test]
fn a_pack_takes_what_its_rules_import_and_leaves_what_cannot_be_copied() {
    let sandbox = Sandbox::shop(&[]);
    let links = "See [a](big.txt), [b](sub) and [c](/top.txt).";
    sandbox.save("house", &[(".kiro/steering/a.md", "#[[file:api.yaml]]"), ("api.yaml", "a: 1"), ("top.txt", "Top")]);
    sandbox.save(
        "house",
        &[
            (".cursor/rules/a.mdc", links),
            (".cursor/rules/sub/x.txt", ""),
            (".cursor/rules/big.txt", &"a".repeat(2 << 20)),
        ],
    );
    sandbox.link("/etc", "house/elsewhere");
    let output = sandbox.run_in("shop", &["pack", "add", "house", "../house"]);
    assert_has(output.out.clone() + &output.err, &["big.txt"]);
    assert_lacks(output.out + &output.err, &["rules/sub"]);
    assert_has(format!("{:?}", sandbox.files("shop").keys()), &["house/api.yaml", "house/top.txt"]);
}

#[test]
fn a_pack_is_added_beside_the_nearest_project_file_and_names_only_the_guidance_that_git_ignores() {
    let sandbox = Sandbox::shop(&[("web/.mcp-guide/config.yaml", "version: 1\n"), ("web/src/a.ts", "")]);
    let ignored =
        [(".gitignore", "out/\n*.log\n.cursor/\n"), ("out/a", ""), ("a.log", ""), (".cursor/rules/a.mdc", "A")];
    sandbox.save("house", &[&ignored[..], &[("AGENTS.md", "Be brief.")]].concat());
    let output = sandbox.run_in("shop/web/src", &["pack", "add", "house", "../../../house"]);
    assert_has(output.out.clone() + &output.err, &[".cursor"]);
    assert_lacks(output.out + &output.err, &["a.log", " out,"]);
    assert_has(sandbox.read("shop/web/.mcp-guide/config.yaml"), &["house"]);
}
