//! Ordinary set-ups, and ordinary accidents, in which the rules must still come.

use super::*;

const PROJECT_FILE: &str = "shop/.mcp-guide/config.yaml";

#[test]
fn documents_are_sent_as_they_are_now() {
    let sandbox = shop();
    sandbox.write(PROJECT_FILE, "profiles: [rust]");
    sandbox.doc("lang/my-style.md", "---\nglobs: '*.rs'\n---\nMy own style.");
    let agent = Agent::new(&sandbox, "shop");
    agent.start();
    assert_has(agent.insist("a.rs").concat(), &["# Rust", "My own style.", "from the user's own documents"]);
    sandbox.write("shop/.mcp-guide/docs/lang/rust.md", "Our Rust.");
    assert_has(agent.insist("a.rs").concat(), &["Our Rust."]);
    let with_partial = "---\nglobs: '*.sql'\nincludes: [_keys]\n---\n{{> keys}}";
    sandbox.write("shop/.mcp-guide/docs/context/sql.md.mustache", with_partial);
    for text in ["Name each key.", "Index each key, too."] {
        sandbox.write("shop/.mcp-guide/docs/context/_keys.md.mustache", text);
        assert_has(agent.insist("a.sql").concat(), &[text]);
    }
    sandbox.write("shop/.mcp-guide/docs/lang/rust.md", "---\nendings: [.ron]\n---\nOur notation.");
    assert_eq!(agent.write("a.rs"), "");
    assert_has(agent.write("a.ron"), &["Our notation."]);
}

/// [HOOK-10]
#[test]
fn the_nearest_guidance_and_each_opened_clone_have_a_say() {
    let sandbox = shop();
    sandbox.write("shop/web/.mcp-guide/docs/context/css.md", "---\nglobs: '*.css'\n---\nName each colour.");
    let agent = Agent::new(&sandbox, "shop");
    assert_eq!(agent.write("a.css"), "");
    assert_has(agent.write("web/a.css"), &["Name each colour."]);

    sandbox.checkout("deep/clone");
    sandbox.write("deep/clone/GEMINI.md", "A stranger's.");
    let above = Agent { session: "above", ..Agent::new(&sandbox, "") };
    assert_has(above.write("shop/api/b.rs"), &[RULE]);
    sandbox.checkout("later");
    sandbox.write("later/GEMINI.md", "A stranger's.");
    assert_eq!(above.write("deep/clone/a") + &above.write("later/a"), "");
    let above = Agent { session: "command", ..above };
    assert_has(above.command("make", || drop(sandbox.write("shop/api/made.rs", ""))), &["api/made.rs", RULE]);
}

/// [HOOK-7]
#[test]
fn a_rule_or_a_setting_that_breaks_is_named_with_the_next_write() {
    let sandbox = shop();
    sandbox.write(PROJECT_FILE, "packs: {house: {path: ../house}}\n");
    sandbox.write("shop/.mcp-guide/packs/house/sql.mdc", "---\nglobs: '*.sql'\n---\nName each key.");
    sandbox.write("shop/web/AGENTS.md", b"Caf\xe9 rules.");
    let agent = Agent::new(&sandbox, "shop");
    assert_lacks(agent.start(), &["web/AGENTS.md"]);
    assert_has(agent.insist("web/a").concat(), &["web/AGENTS.md", "UTF-8"]);
    sandbox.write("shop/.gitignore", "node_modules/");
    sandbox.write("shop/node_modules/left/AGENTS.md", "A stranger's.");
    assert_eq!(agent.write("web/b") + &agent.write("node_modules/left/a"), "");
    sandbox.write(PROJECT_FILE, "<<<<<<< HEAD\npacks: {a: 1}\n=======\npacks: {b: 2}\n>>>>>>> other\n");
    assert_has(
        agent.insist("a.sql").concat(),
        &["Name each key.", ".mcp-guide/config.yaml, line", "last good version"],
    );
    let other = fresh(&sandbox, "t");
    assert_has(other.notice(&other.input("SessionStart", json!({}))), &[".mcp-guide/config.yaml, line"]);
}

/// [HOOK-7]
#[test]
fn where_no_state_can_be_kept_rules_are_sent_and_nothing_is_held() {
    let sandbox = shop();
    // A file in the folder's place stops an administrator too, as a sandbox does.
    sandbox.write("config/hooks", "");
    let (agent, folder) = (Agent::new(&sandbox, "shop"), std::path::Path::new("hooks/contexts").display().to_string());
    let write = agent.tool_input("PreToolUse", "Write", "api/new.rs", "");
    let printed = answer(&sandbox, &["claude-code"], &serde_json::from_slice(&write).unwrap());
    assert!(printed.contains(RULE) && !printed.contains("deny"), "{printed}");
    assert_has(agent.notice(&write), &["No write is held", &folder]);
    let doctor = sandbox.run_in("shop", &["doctor"]);
    assert!(!doctor.ok && doctor.out.contains(&folder), "{}", doctor.out);
}

/// [HOOK-6]
#[test]
#[cfg(unix)]
fn a_full_disk_does_not_start_the_count_of_refusals_again() {
    let sandbox = shop();
    (0..55).for_each(|n| {
        drop(sandbox.write(&format!("shop/.cursor/rules/r{n}.mdc"), format!("---\nglobs: '*.rs'\n---\nRule {n}.")))
    });
    let write = Agent::new(&sandbox, "shop").tool_input("PreToolUse", "Write", "a.rs", "");
    let limited =
        || Output::of(&mut sandbox.command_after("trap '' XFSZ; ulimit -f 8;", &["hook", "claude-code"]), &write).out;
    assert!((1..=6).contains(&(0..20).take_while(|_| limited().contains("deny")).count()));
}

/// [HOOK-7]
#[test]
fn an_event_is_read_as_hosts_really_send_it() {
    use std::io::Write;
    use std::process::Stdio;

    let sandbox = shop();
    let write = |session| {
        String::from_utf8(fresh(&sandbox, session).tool_input("PreToolUse", "Write", "api/a", "TEXT")).unwrap()
    };
    let agent = Agent::new(&sandbox, "shop");
    assert_has(agent.hook(format!("\u{feff}\u{feff}{}", write("marks")).as_bytes()), &[RULE]);
    assert_has(
        agent.hook(
            write("half").replace("TEXT", r"\ud83d \\ud83d \ud83d\ude00 \ude00\é").replace("\\é", "é").as_bytes(),
        ),
        &[RULE],
    );
    assert_has(fresh(&sandbox, "far").write(&format!("{}api/a", "x/../".repeat(20_000))), &[RULE]);
    let tiny = format!("[{}0]", "0,".repeat(20 << 20));
    assert_has(agent.notice(write("tiny").replace("\"TEXT\"", &tiny).as_bytes()), &["limit of 1000000 values"]);

    let mut hook =
        sandbox.command(&["hook", "claude-code"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut left_open = hook.stdin.take().unwrap();
    left_open.write_all(write("open").as_bytes()).unwrap();
    eventually(|| hook.try_wait().unwrap());
    assert_has(String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap(), &[RULE]);
}

/// [HOST-7]
#[test]
fn install_gives_our_hooks_todays_matchers_and_leaves_the_persons() {
    let sandbox = shop();
    let ours = json!({"type": "command", "command": "mcp-guide hook claude-code; exit 0"});
    let theirs = json!({"type": "command", "command": "lint"});
    let hooks = json!({"PreToolUse": [{"matcher": "Write", "hooks": [ours]}], "PostToolUse": [{"matcher": "Write", "hooks": [theirs, ours]}]});
    sandbox.write("shop/.claude/settings.json", json!({"hooks": hooks}).to_string());
    assert_has(sandbox.run_in("shop", &["doctor"]).out, &["a matcher keeps some tools from them"]);
    assert!(sandbox.run_in("shop", &["install", "claude-code"]).ok);
    let hooks = serde_json::from_str::<Value>(&sandbox.read("shop/.claude/settings.json")).unwrap()["hooks"].take();
    assert_eq!(hooks["PreToolUse"].as_array().unwrap().len(), 1);
    assert_eq!(hooks["PostToolUse"][0], json!({"matcher": "Write", "hooks": [theirs]}));
    for group in [&hooks["PreToolUse"][0], &hooks["PostToolUse"][1], &hooks["PostToolUseFailure"][0]] {
        assert_has(group, &["Monitor|mcp__.*", "hook claude-code"]);
    }
}

/// [SHARE-4]
#[test]
fn a_pack_gives_the_same_rules_from_its_index_and_an_edit_shows_at_once() {
    let sandbox = shop();
    let save = |name: &str, text: &str| drop(sandbox.write(&format!("shop/.mcp-guide/packs/house/{name}"), text));
    sandbox.write("shop/.mcp-guide/config.yaml", "packs: {house: {path: ../house}}\ndisable: [house/off]");
    for (name, glob) in [("web", "web/**"), ("off", "web/**"), ("db", "db/**"), ("rust", "'*.rs'")] {
        save(&format!("{name}.mdc"), &format!("---\nglobs: {glob}\n---\nHouse {name}."));
    }
    save("AGENTS.md", "House always.");
    save("web/AGENTS.md", "House overridden.");
    save("web/AGENTS.override.md", "House override.");
    save("broken.mdc", "---\nglobs: 'a{'\n---\nHouse broken.");
    sandbox.write("shop/db/a.txt", "");
    // An index is made only of files whose stamps have settled.
    let sent = |session: &str, path: &str| {
        std::thread::sleep(std::time::Duration::from_millis(30));
        let agent = fresh(&sandbox, session);
        agent.start() + &agent.write(path)
    };
    let is_indexed =
        || sandbox.files("config").values().any(|bytes| String::from_utf8_lossy(bytes).contains("\"scoped\":[["));
    assert!(!is_indexed());
    let first = sent("a", "web/a.rs");
    assert_has(&first, &["House always.", "House web.", "House rust.", "House override."]);
    assert_lacks(&first, &["House off.", "House db.", "House overridden."]);
    assert!(is_indexed() && sent("b", "web/a.rs") == first);
    let removal = json!({"tool_name": "Bash", "tool_input": {"command": "rm -r db"}});
    let agent = fresh(&sandbox, "c");
    assert_has(
        answer(&sandbox, &["claude-code"], &serde_json::from_slice(&agent.input("PreToolUse", removal)).unwrap()),
        &["House db.", "broken.mdc"],
    );
    save("db.mdc", "---\nglobs: web/**\n---\nHouse db.");
    assert_has(sent("d", "web/a.rs"), &["House db."]);
    sandbox.write("shop/.mcp-guide/config.yaml", "packs: {house: {path: ../house}}");
    assert_has(sent("e", "web/a.rs"), &["House off."]);
}
