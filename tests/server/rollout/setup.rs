//! `init`, `install` and `uninstall` in repositories as they are. [SHARE-7] [HOST-7]

use super::*;

const SETTINGS: &str = "shop/.claude/settings.json";

fn parsed(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}

#[test]
fn from_a_subfolder_the_root_is_set_up_and_cleared() {
    for command in ["install", "init"] {
        let sandbox = Sandbox::shop(&[("src/a.txt", "")]);
        assert!(sandbox.run_in("shop/src", &[command, "claude-code"]).ok);
        assert_has(sandbox.read(SETTINGS), &["hook claude-code"]);
        assert!(sandbox.files("shop/src").len() == 1 && sandbox.run_in("shop/src", &["uninstall", "claude-code"]).ok);
        assert!(sandbox.files("shop/.claude").is_empty() && !sandbox.home.join("shop/.mcp.json").exists());
    }
}

#[test]
fn uninstall_without_a_host_takes_out_all() {
    let sandbox = Sandbox::shop(&[(".mcp-guide/config.yaml", "")]);
    let before = sandbox.files("shop");

    assert!(
        sandbox.run_in("shop", &[&["init", "zed"], &HOOK_HOSTS[..]].concat()).ok && sandbox.files("shop").len() > 20
    );
    assert!(sandbox.run_in("shop", &["uninstall"]).ok);
    assert_eq!(Vec::from_iter(sandbox.files("shop").into_keys()), Vec::from_iter(before.into_keys()));
}

#[test]
fn a_file_in_a_folder_s_place_stops_only_its_own_host() {
    let sandbox = Sandbox::shop(&[(".codex", ""), ("CLAUDE.md", "Ours.")]);
    let output = run_with(&sandbox, "shop", &["codex"], &["init"]);
    assert!(output.ok && sandbox.home.join(SETTINGS).exists(), "{}", output.err);
    assert_has(run_with(&sandbox, "shop", &[], &["init", "codex"]).err, &[".codex", "remove"]);
}

#[test]
fn installed_hosts_that_read_agents_md_are_set_up_too() {
    let sandbox = Sandbox::shop(&[("AGENTS.md", "Ours."), ("CLAUDE.md", "Theirs.")]);
    assert_has(
        run_with(&sandbox, "shop", &["codex", "opencode"], &["init"]).out,
        &["Hosts: claude-code, codex, opencode ("],
    );
}

#[test]
fn init_names_its_files_that_git_ignores() {
    let sandbox = Sandbox::shop(&[(".gitignore", ".claude/\n")]);
    let told = sandbox.run_in("shop", &["init", "claude-code"]).out;
    let line = told.lines().find(|line| line.contains("ignores")).expect(&told);
    assert!(line.contains(".claude/settings.json") && !line.contains(".mcp.json"), "{line}");
    assert_lacks(Sandbox::shop(&[]).run_in("shop", &["init", "claude-code"]).out, &["ignores"]);
}

#[test]
fn the_server_that_init_registers_changes_no_setting() {
    let sandbox = Sandbox::shop(&[]);
    sandbox.run_in("shop", &["init", "claude-code"]);
    let entry = parsed(&sandbox, "shop/.mcp.json");
    let options =
        Vec::from_iter(entry["mcpServers"]["guide"]["args"].as_array().unwrap().iter().flat_map(Value::as_str));
    let mut client = sandbox.stdio(MODERN, &options);
    let listed = client.request("tools/list", json!({}));
    assert_has(&listed, &["\"get_rules\"", "\"verify_changes\""]);
    assert_lacks(listed, &["\"set_feature_flag\"", "\"set_project_flag\""]);
    client.request(
        "tools/call",
        json!({"name": "set_feature_flag", "arguments": {"feature_name": "hook-hold", "value": false}}),
    );
    assert_lacks(std::fs::read_to_string(sandbox.path("config/config.yaml")).unwrap_or_default(), &["hook-hold"]);
}

#[test]
fn an_old_matcher_is_renewed_and_the_person_s_hook_keeps_its_own() {
    let sandbox = Sandbox::shop(&[]);
    sandbox.run_in("shop", &["install", "claude-code"]);
    let today = parsed(&sandbox, SETTINGS);
    let mut old = today.clone();
    old["hooks"]["PreToolUse"][0]["matcher"] = "Write|Edit".into();
    sandbox.write(SETTINGS, old.to_string());
    sandbox.run_in("shop", &["install", "claude-code"]);
    assert_eq!(parsed(&sandbox, SETTINGS), today);

    let own = json!({"type": "command", "command": "notify"});
    old["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(own.clone());
    sandbox.write(SETTINGS, old.to_string());
    sandbox.run_in("shop", &["install", "claude-code"]);
    let expected = json!([{"matcher": "Write|Edit", "hooks": [own]}, today["hooks"]["PreToolUse"][0]]);
    assert_eq!(parsed(&sandbox, SETTINGS)["hooks"]["PreToolUse"], expected);
}

#[test]
fn a_file_of_bare_servers_stays_one() {
    let sandbox = Sandbox::shop(&[(".mcp.json", r#"{"tide": {"command": "tide-mcp"}}"#)]);
    assert!(sandbox.run_in("shop", &["install", "claude-code"]).ok);
    assert_eq!(Vec::from_iter(parsed(&sandbox, "shop/.mcp.json").as_object().unwrap().keys()), ["tide", "guide"]);
}

#[test]
fn mixed_line_ends_stay_as_they_are() {
    let lines = [
        "{\n",
        "  \"a\": 1,\r\n",
        "  \"mcpServers\": {\n",
        "    \"tide\": {\"command\": \"x\"},\n",
        "    \"ebb\": {\"command\": \"y\"}\n",
        "  }\n",
        "}\n",
    ];
    let sandbox = Sandbox::shop(&[(".mcp.json", &lines.concat())]);
    assert!(sandbox.run_in("shop", &["install", "claude-code"]).ok);
    let text = sandbox.read("shop/.mcp.json");
    assert!(text.starts_with(&lines[..4].concat()) && text.matches('\r').count() == 1, "{text:?}");
}

/// The sandbox allows a process 1 GiB.
#[test]
#[ignore = "slow: it writes 40 MB"]
fn a_bulky_file_is_edited_in_little_memory() {
    let sandbox = Sandbox::new();
    let bulk = format!("{{\"history\":[{}0]", "[1,2],".repeat(7_000_000));
    sandbox.write(".claude.json", format!("{bulk}}}"));
    let output = sandbox.run(&["install", "claude-code", "--user"]);
    assert!(output.ok, "{}", output.err);
    assert_has(sandbox.read(".claude.json").strip_prefix(&bulk).unwrap(), &["mcpServers", "guide"]);
}

#[test]
fn a_teammate_without_the_program_is_told_at_the_start_and_never_blocked() {
    for (host, file) in
        [("claude-code", SETTINGS), ("codex", "shop/.codex/hooks.json"), ("gemini", "shop/.gemini/settings.json")]
    {
        let sandbox = Sandbox::shop(&[]);
        sandbox.run_in("shop", &["install", host]);
        sandbox.link("/bin/sh", "bin/sh");
        let run = |groups: &Value| {
            let mut shell = std::process::Command::new("/bin/sh");
            shell.args(["-c", groups[0]["hooks"][0]["command"].as_str().unwrap()]).env_clear();
            Output::of(shell.env("PATH", sandbox.path("bin")).env("HOME", &sandbox.home), b"{}")
        };
        let hooks = parsed(&sandbox, file)["hooks"].take();
        for (event, groups) in hooks.as_object().unwrap() {
            let output = run(groups);
            let answer: Value = serde_json::from_str(&output.out).unwrap_or_default();
            let is_told = answer["systemMessage"].as_str().is_some_and(|text| text.contains("not installed"));
            assert!(output.ok && is_told == (event == "SessionStart"), "{host} {event}: {}", output.out);
        }
        sandbox.link(program(), "bin/mcp-guide");
        assert_lacks(run(&hooks["SessionStart"]).out, &["not installed"]);
    }
}

#[test]
fn explain_shows_a_host_s_messages_as_the_hook_gives_them_and_leaves_no_trace() {
    let sandbox = Sandbox::shop(&[
        ("AGENTS.md", "For all."),
        (".cursor/rules/api.mdc", "---\nglobs: api/**\n---\nVersion each route."),
    ]);
    let explain = |host| sandbox.run_in("shop", &["explain", "api/a.txt", "--host", host]).out;
    let (claudes, codexs) = (explain("claude-code"), explain("codex"));
    assert_has(&codexs, &["loads these by itself:\n  AGENTS.md", "Version each route."]);
    assert_lacks(codexs, &["For all."]);
    assert!(sandbox.files("config/hooks").is_empty());
    let agent = Agent::new(&sandbox, "shop");
    for message in [agent.start(), agent.write("api/a.txt")].iter().filter(|it| !it.is_empty()) {
        assert_has(&claudes, &[&format!("({} bytes):\n{message}", message.len())]);
    }
}

#[test]
fn a_host_that_takes_only_hooks_is_not_set_up_without_them() {
    assert_has(Sandbox::shop(&[]).run_in("shop", &["install", "pi", "--no-hooks"]).err, &["leave out --no-hooks"]);
}

#[test]
fn init_says_when_it_narrows_a_server_that_was_there() {
    let sandbox = Sandbox::shop(&[]);
    assert!(sandbox.run_in("shop", &["install", "claude-code"]).ok);
    let says_so = || sandbox.run_in("shop", &["init", "claude-code"]).out.contains("now has `--tools reader`");
    assert_eq!([says_so(), says_so()], [true, false]);
}

#[test]
fn a_dry_run_says_what_would_change_and_asks_for_no_commit() {
    let sandbox =
        Sandbox::shop(&[(".mcp.json", r#"{"mcpServers":{"tide":{"command":"tide","env":{"KEY":"hunter2"}}}}"#)]);
    let run = |words: &[&str]| sandbox.run_in("shop", words).out;
    let planned = run(&["init", "claude-code", "--dry-run"]);
    assert_has(&planned, &["would get, from line 1:", "\"guide\""]);
    assert_lacks(&planned, &["hunter2", "Commit these", "Next, have"]);
    assert_has(run_with(&sandbox, "shop", &[], &["init", "claude-code"]).out, &["Commit these", "Next, have"]);
    assert_lacks(
        run_with(&sandbox, "shop", &[], &["init", "claude-code"]).out,
        &["Commit these", "not on your PATH", "not been tried"],
    );
    assert_has(
        run(&["uninstall", "claude-code", "--dry-run"]),
        &[".mcp.json would lose our lines.", "settings.json would be removed."],
    );
    let without_path = Output::of(sandbox.command(&["install", "cursor"]).current_dir(sandbox.path("shop")), b"").out;
    assert_has(without_path, &["not on your PATH", "not been tried"]);
}

#[test]
fn a_file_that_the_host_would_not_read_or_that_is_another_programs_is_left_alone() {
    let lax = ["{a: 1}", "{'a': 1}", r#"{"a": 0x1}"#, r#"{"a": +1}"#].map(|text| ("claude-code", ".mcp.json", text));
    let others =
        [("opencode", ".opencode/plugins/mcp-guide.js", "// Mine"), ("kiro", ".kiro/hooks/mcp-guide.json", "{}")];
    for (host, file, text) in lax.into_iter().chain(others) {
        let sandbox = Sandbox::shop(&[(file, text)]);
        assert!(!sandbox.run_in("shop", &["install", host]).ok, "{text}");
        sandbox.run_in("shop", &["uninstall", host]);
        assert_eq!(sandbox.read(&format!("shop/{file}")), text);
    }
}

#[test]
fn uninstall_keeps_a_server_that_the_person_has_added_to() {
    for (host, file, text, kept) in [
        (
            "claude-code",
            ".mcp.json",
            r#"{"mcpServers": {"guide": {"command": "mcp-guide", "env": {"A": "mine"}}}}"#,
            "mine",
        ),
        (
            "claude-code",
            ".mcp.json",
            r#"{"mcpServers": {"guide": {"command": "mcp-guide", "args": ["--log-level", "debug"]}}}"#,
            "debug",
        ),
        ("codex", ".codex/config.toml", "[mcp_servers.guide]\ncommand = 'mcp-guide'\ncwd = 'mine'\n", "mine"),
    ] {
        let sandbox = Sandbox::shop(&[(file, text)]);
        ["install", "uninstall"].iter().for_each(|verb| assert!(sandbox.run_in("shop", &[verb, host]).ok));
        assert_has(sandbox.read(&format!("shop/{file}")), &[kept]);
    }
}

#[test]
fn a_large_file_keeps_the_bytes_around_its_servers() {
    let sandbox = Sandbox::new();
    let (before, after) = (format!("{{\"a\":\"{}\",\"b\":1,", "x".repeat(300_000)), ",\"c\":[1],\"d\":2}");
    sandbox.write(".claude.json", format!("{before}\"mcpServers\":{{}}{after}"));
    assert!(sandbox.run(&["install", "claude-code", "--user"]).ok);
    assert_has(sandbox.read(".claude.json").strip_prefix(&before).unwrap().strip_suffix(after).unwrap(), &["guide"]);
}

#[test]
fn a_users_files_have_what_their_hosts_need() {
    let sandbox = Sandbox::new();
    ["copilot", "opencode"].iter().for_each(|host| assert!(sandbox.run(&["install", host, "--user"]).ok));
    assert_has(sandbox.read(".copilot/mcp-config.json"), &["\"tools\"", "\"local\""]);
    assert_has(sandbox.read(".config/opencode/plugins/mcp-guide.js"), &["\"--user\""]);
    assert_lacks(sandbox.read(".copilot/hooks/mcp-guide.json"), &["exit 2"]);
    assert_has(sandbox.run(&["uninstall", "codex", "--user"]).out, &["nothing of ours"]);
}

#[test]
fn init_names_the_languages_that_have_a_tenth_of_the_files() {
    let sandbox = Sandbox::shop(&[("a.py", ""), ("a.go", ""), ("b.go", "")]);
    (0..17).for_each(|number| sandbox.save("shop", &[(&format!("{number}.rs"), "")]));
    let said = run_with(&sandbox, "shop", &["codex"], &["init", "--dry-run"]).out;
    assert_has(said, &["Languages: rust, go\n"]);
}
