//! What the agent changed, and what it did not. [HOOK-5]

use super::*;

fn put(sandbox: &Sandbox, path: &str, text: &str) {
    sandbox.write(&format!("shop/{path}"), text);
}

/// `shop`, committed.
#[cfg(unix)]
pub fn repository() -> Sandbox {
    let sandbox = shop();
    std::fs::remove_dir_all(sandbox.path("shop/.git")).unwrap();
    ["api/b.rs", "api/c.rs", "draft.rs"].iter().for_each(|path| put(&sandbox, path, path));
    for step in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]] {
        sandbox.git("shop", step);
    }
    sandbox
}

#[cfg(unix)]
fn git(sandbox: &Sandbox, commands: &str) {
    commands.split(" && ").for_each(|command| drop(sandbox.git("shop", &Vec::from_iter(command.split(' ')))));
}

#[test]
fn a_command_that_shows_its_writes_is_held() {
    let sandbox = shop();
    put(&sandbox, "change.diff", "--- a/api/old.rs\n+++ b/api/old.rs\n@@ -1 +1 @@\n-old\n+new\n");
    put(&sandbox, ".gitignore", "*.log\n");
    put(&sandbox, "api/a.log", "");
    for command in [
        "rm api/old.rs",
        "rm -r api",
        "cp draft.rs api/b.rs",
        "cp draft.rs api",
        "mv api/old.rs b.rs",
        "git mv draft.rs api/b.rs",
        "git rm api/old.rs",
        "perl -pi -e 's/0/1/' api/old.rs",
        "git apply change.diff",
    ] {
        assert_has(fresh(&sandbox, command).shell(command), &["Nothing was written", RULE]);
    }
    let commit = "git commit -m \"$(cat <<'EOF'\nLog \"moved old -> api/a.rs today\" once\nEOF\n)\"";
    for command in ["rm -f api/none.rs api/a.log", "cp api/old.rs b.rs", "git apply --check change.diff", commit] {
        assert_eq!(fresh(&sandbox, command).shell(command), "", "{command}");
    }
    assert_lacks(json!(receipts(&sandbox, &[])), &["api/a.rs"]);

    rule(&sandbox, "lib", "Keep it small.");
    let command = "@'\n# It's moved -> lib/old.rs now\n'@ | Set-Content -Path api/b.rs";
    let refusal = fresh(&sandbox, "s").tool("PowerShell", json!({"command": command}), || ());
    assert!(refusal.contains(RULE) && !refusal.contains("Keep it small."), "{refusal}");
}

#[test]
fn any_other_write_brings_its_rule_with_the_result() {
    let sandbox = shop();
    for (tool, after) in
        [("Bash", "PostToolUseFailure"), ("Monitor", "PostToolUse"), ("mcp__files__write_file", "PostToolUse")]
    {
        let (agent, call) = (fresh(&sandbox, tool), json!({"tool_name": tool, "tool_input": {"command": "make"}}));
        assert_eq!(agent.hook(&agent.input("PreToolUse", call.clone())), "");
        put(&sandbox, &format!("api/{tool}"), "");
        assert_has(agent.hook(&agent.input(after, call)), &["just changed", tool, RULE]);
        assert_eq!(agent.event("Stop"), "");
    }
    let agent = fresh(&sandbox, "deletes");
    assert_has(agent.command("make clean", || std::fs::remove_file(sandbox.path("shop/api/old.rs")).unwrap()), &[RULE]);
    assert_eq!(wrote(&sandbox), ["api/Bash", "api/Monitor", "api/mcp__files__write_file", "api/old.rs"]);
}

#[test]
fn a_command_in_the_background_is_followed_to_the_end_of_the_run() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    assert_eq!(agent.tool("Bash", json!({"command": "make", "run_in_background": true}), || ()), "");
    put(&sandbox, "api/late.rs", "");
    assert_has(agent.event("Stop"), &["api/late.rs", RULE]);
    put(&sandbox, "api/persons.rs", "");
    agent.command("make", || ());
    assert_eq!(wrote(&sandbox), ["api/late.rs"]);
}

#[test]
fn what_was_there_or_is_anothers_is_not_this_agents_change() {
    let sandbox = shop();
    let (agent, other) = (Agent::new(&sandbox, "shop"), fresh(&sandbox, "other"));
    put(&sandbox, ".gitignore", "*.log\n");
    assert_eq!(agent.command("make", || put(&sandbox, "api/old.rs", "old")), "");
    put(&sandbox, "api/saved.rs", "by the person");
    assert_eq!(agent.command("make", || put(&sandbox, "api/a.log", "")), "");
    assert_eq!(agent.command("ls api", || put(&sandbox, "api/saved.rs", "again")), "");
    assert_eq!(agent.tool("mcp__guide__get_rules", json!({}), || put(&sandbox, "api/saved.rs", "and again")), "");
    other.insist("api/theirs.rs");
    let writes =
        || drop(other.tool("Write", json!({"file_path": "api/theirs.rs"}), || put(&sandbox, "api/theirs.rs", "")));
    assert_eq!(agent.command("make", writes) + &agent.event("Stop"), "");
    let writes = receipts(&sandbox, &[]).into_iter().filter(|line| line["event"] == "write");
    assert_eq!(
        json!(Vec::from_iter(writes.map(|line| json!([line["context"], line["path"]])))),
        json!([["other", "api/theirs.rs"]])
    );
}

#[test]
fn a_limit_never_hides_the_one_file_that_has_a_rule() {
    for may_hold in [true, false] {
        let sandbox = shop();
        sandbox.write("config/config.yaml", format!("feature_flags: {{hook-hold: {may_hold}}}\n"));
        let sent = Agent::new(&sandbox, "shop").command("make", || {
            sandbox.checkout("shop/a-clone");
            (0..2_100).for_each(|n| ["a-clone", "aaa"].iter().for_each(|it| put(&sandbox, &format!("{it}/{n}"), "")));
            put(&sandbox, "api/gen.rs", "");
        });
        assert_has(sent, &["api/gen.rs", RULE]);
        assert_eq!(wrote(&sandbox).len(), 2_101);
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn what_git_brings_is_not_the_agents_write_but_a_scripts_is_committed_or_not() {
    let sandbox = repository();
    let agent = Agent::new(&sandbox, "shop");
    git(&sandbox, "checkout -qb other && rm -q api/c.rs");
    put(&sandbox, "api/brought.rs", "brought");
    git(&sandbox, "add . && commit -qm other && checkout -q main");
    put(&sandbox, "api/b.rs", "stashed");
    put(&sandbox, "api/untracked.rs", "stashed");
    git(&sandbox, "stash -qu");
    // Once as the command shows it, and once inside a script.
    for (shown, commands) in [
        ("git checkout other", "checkout -q other"),
        ("./sync", "checkout -q main"),
        ("./sync", "merge -q --no-ff -m merge other"),
        ("./sync", "stash pop -q"),
        ("./test", "stash -qu && stash pop -q"),
        ("./commit", "add . && commit -qm theirs"),
    ] {
        assert_eq!(agent.command(shown, || git(&sandbox, commands)), "", "{commands}");
    }
    assert_eq!((agent.event("Stop"), wrote(&sandbox)), (String::new(), Vec::new()));

    let sent = agent.command("./generate", || {
        put(&sandbox, "api/committed.rs", "new");
        git(&sandbox, "rm -q api/old.rs && add . && commit -qm mine");
        put(&sandbox, "api/staged.rs", "new");
        git(&sandbox, "add .");
        put(&sandbox, "api/b.rs", "edited");
        put(&sandbox, "api/brought.rs", "brought");
        std::fs::remove_file(sandbox.path("shop/draft.rs")).unwrap();
    });
    assert_has(sent, &[RULE]);
    assert_eq!(wrote(&sandbox), ["api/b.rs", "api/committed.rs", "api/old.rs", "api/staged.rs", "draft.rs"]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn conflicts_stashes_moved_folders_and_line_endings_are_told_apart() {
    let conflict = "git checkout -qb o; echo o > api/b.rs; git rm -q api/c.rs; git commit -qam o; git checkout -q main; \
                    echo m > api/b.rs; git commit -qam m";
    let merged = &*format!("{conflict}; git merge o");
    let crlf = "echo '*.rs text eol=crlf' > .gitattributes; echo a > api/b.rs; git add .; git commit -qm a; rm api/b.rs; git checkout api";
    for (before, command, expected) in [
        (conflict, "git cherry-pick o", &[][..]),
        (conflict, "git rebase o", &[]),
        (merged, "echo both > api/b.rs", &["api/b.rs"]),
        (merged, "echo both > api/b.rs; git commit -qam both", &["api/b.rs"]),
        ("echo x > api/mine.rs", "git stash -qu", &[]),
        ("rm api/b.rs; git stash -q", "git stash pop", &[]),
        ("", "touch api/n.rs; git add -N api/n.rs", &["api/n.rs"]),
        ("", "sed -i s/zzz/x/ draft.rs", &[]),
        (crlf, "touch api/b.rs", &[]),
        ("mkdir lib; echo > lib/l.rs; git add .; git commit -qm l", "mv lib api/lib", &["api/lib/l.rs", "lib/l.rs"]),
        ("mkdir lib; echo > lib/l.rs; git add .; git commit -qm l", "git mv lib web", &["lib/l.rs", "web/l.rs"]),
    ] {
        let sandbox = repository();
        let run = |script: &str| {
            let mut shell = std::process::Command::new("sh");
            shell.env("HOME", &sandbox.home).current_dir(sandbox.path("shop"));
            shell.args(["-c", &format!("git config user.name a; git config user.email a@example.com; {script}")]);
            shell.output().unwrap();
        };
        run(before);
        let agent = Agent::new(&sandbox, "shop");
        agent.insist("api/any");
        agent.command(&format!("{command}; make"), || run(command));
        assert_eq!(wrote(&sandbox), expected, "{command}");
    }
}

/// [RULE-1]
#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn a_tracked_file_is_never_ignored_and_gits_other_ignores_count() {
    let sandbox = repository();
    put(&sandbox, ".gitignore", "build/\nLOUD/\n");
    put(&sandbox, "tools/build/GEMINI.md", "Build with care.");
    put(&sandbox, "tools/build/run.sh", "");
    put(&sandbox, "all", "*\n");
    sandbox.link("../all", "shop/api/.gitignore");
    git(&sandbox, "add -f tools && commit -qm tools && config core.ignorecase true");
    assert_has(fresh(&sandbox, "writes").write("tools/build/new.sh"), &["Build with care."]);
    let paths = ["tools/build/run.sh", "tools/build/out.o", "loud/a", "api/made.rs"];
    let sent =
        Agent::new(&sandbox, "shop").command("make", || paths.iter().for_each(|path| put(&sandbox, path, "new")));
    assert_has(sent, &["Build with care.", RULE]);
    assert_eq!(wrote(&sandbox), ["api/made.rs", "tools/build/run.sh"]);
}

/// [RULE-7]
#[test]
fn contains_looks_at_the_file_as_it_will_be() {
    let sandbox = shop();
    put(&sandbox, ".cursor/rules/unsafe.mdc", "---\nglobs: '*.rs'\ncontains: unsafe\n---\nSay why it is sound.");
    put(&sandbox, "a.rs", "unsafe {}\nfn a() {}\n");
    let edit = |session, old, new| {
        fresh(&sandbox, session).tool(
            "Edit",
            json!({"file_path": "a.rs", "old_string": old, "new_string": new}),
            || put(&sandbox, "a.rs", &sandbox.read("shop/a.rs").replace(old, new)),
        )
    };
    assert_has(edit("beside", "fn a", "fn b"), &["Say why it is sound."]);
    assert_eq!(edit("removes", "unsafe {}", ""), "");
    let patch = "*** Begin Patch\n*** Add File: notes.md\n+unsafe\n*** Add File: b.rs\n+safe\n*** End Patch";
    let call = |patch| json!({"tool_name": "apply_patch", "tool_input": {"command": patch}});
    let codex = |patch| {
        let input = Agent::new(&sandbox, "shop").input("PreToolUse", call(patch));
        answer(&sandbox, &["codex"], &serde_json::from_slice(&input).unwrap())
    };
    assert_eq!(codex(patch.to_owned()), "");
    assert_has(codex(patch.replace("+safe", "+unsafe")), &["b.rs matches", "Say why it is sound."]);
}
