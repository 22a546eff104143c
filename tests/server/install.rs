//! `install`, `uninstall` and `doctor`.

use crate::support::*;

#[test]
fn install_writes_each_host_s_file_once() {
    let hosts = [
        ("claude-code", ".mcp.json", ".claude.json", "mcpServers"),
        ("cursor", ".cursor/mcp.json", ".cursor/mcp.json", "mcpServers"),
        ("vscode", ".vscode/mcp.json", ".config/Code/User/mcp.json", "\"stdio\""),
        ("codex", ".codex/config.toml", ".codex/config.toml", "[mcp_servers.guide]"),
        ("gemini", ".gemini/settings.json", ".gemini/settings.json", "--fit-host"),
        ("windsurf", ".devin/mcp_config.json", ".codeium/windsurf/mcp_config.json", "mcpServers"),
        ("kiro", ".kiro/settings/mcp.json", ".kiro/settings/mcp.json", "mcpServers"),
        ("opencode", "opencode.json", ".config/opencode/opencode.json", "\"local\""),
        ("zed", ".zed/settings.json", ".config/zed/settings.json", "context_servers"),
    ];
    let sandbox = Sandbox::new();
    sandbox.folder("shop");
    for (host, in_project, in_home, mark) in hosts {
        for (option, file) in [("--project=shop", format!("shop/{in_project}")), ("--user", in_home.into())] {
            assert_has(sandbox.run(&["install", host, option, "--dry-run"]).out, &[mark]);
            assert!(!sandbox.home.join(&file).exists());
            let file = sandbox
                .run(&["install", host, option])
                .out
                .lines()
                .next()
                .unwrap()
                .trim_start_matches("Wrote ")
                .trim_end_matches('.')
                .to_owned();
            assert!(
                !cfg!(target_os = "linux") || file.ends_with(if option == "--user" { in_home } else { in_project }),
                "{file}"
            );
            assert_has(sandbox.read(&file), &[mark, "mcp-guide", "--inline-instructions"]);
            assert_has(sandbox.run(&["install", host, option]).out, &["already set up"]);
        }
    }
    assert_has(sandbox.run(&["install", "claude-desktop"]).err, &["--user"]);
    assert_has(sandbox.run(&["install", "claude-desktop", "--user"]).out, &["claude_desktop_config.json"]);
}

#[test]
fn install_merges_keeps_comments_and_leaves_a_broken_file_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(".zed/settings.json", "// Mine\r\n{\r\n  \"context_servers\": {\r\n    \"guide\": {\"command\": \"uvx\", \"args\": [\"mcp-guide\", \"-d\", \"/docs\"], \"env\": {}}, // Old\r\n  },\r\n}\r\n");
    sandbox.write(".codex/config.toml", "model = \"x\" # Mine\n[mcp_servers.mcp-guide]\ncommand = \"mcp-guide\"\n");
    sandbox.write("AGENTS.md", "Ours.");
    for host in ["zed", "codex"] {
        assert!(sandbox.run(&["install", host, "--pointer"]).ok);
    }
    assert_has(
        sandbox.read(".zed/settings.json"),
        &["// Mine\r\n", "// Old", "\"command\": \"mcp-guide\"", "\"/docs\"", "\"env\""],
    );
    assert!(sandbox.read(".codex/config.toml").starts_with("model = \"x\" # Mine\n"));
    assert_eq!(sandbox.read(".codex/config.toml").matches("mcp_servers").count(), 1);
    assert_eq!(sandbox.read("AGENTS.md").lines().filter(|line| !line.is_empty()).count(), 3);
    for broken in ["{\"a\": 1 \"b\": 2}", "[]", "{\"mcpServers\": {\"guide\": {\"command\": \"other\"}}}"] {
        sandbox.write(".mcp.json", broken);
        assert!(!sandbox.run(&["install", "claude-code"]).ok);
        assert_eq!(sandbox.read(".mcp.json"), broken);
    }
}

/// [HOST-7]
#[test]
fn hooks_are_added_once_and_uninstall_takes_all_out() {
    for (host, scope) in HOOK_HOSTS.into_iter().flat_map(|host| [(host, "--project=."), (host, "--user")]) {
        let sandbox = Sandbox::new();
        let hooks = || {
            let files = sandbox.files(".").into_values().map(|bytes| String::from_utf8(bytes).unwrap());
            files.filter(|text| text.contains(&format!("hook {host}")) || text.contains("\"hook\"")).count()
        };
        assert!(sandbox.run(&["install", host, scope, "--no-hooks"]).ok == (host != "pi") && hooks() == 0, "{host}");
        assert!(sandbox.run(&["install", host, scope, "--hooks"]).ok && hooks() == 1, "{host}");
        let installed = sandbox.files(".");
        assert!(sandbox.run(&["install", host, scope, "--hooks"]).ok && sandbox.files(".") == installed, "{host}");
        assert!(sandbox.run(&["uninstall", host, scope, "--dry-run"]).ok && sandbox.files(".") == installed, "{host}");
        assert!(sandbox.run(&["uninstall", host, scope]).ok, "{host}");
        assert_eq!(Vec::from_iter(sandbox.files(".").into_keys()), [""; 0], "{host}");
    }
}

/// [HOST-7]
#[test]
fn a_person_s_own_hooks_and_servers_stay() {
    let sandbox = Sandbox::new();
    let hooks = json!({"model": "x", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify"}]}]}});
    let servers = json!({"mcpServers": {"other": {"command": "other"}}});
    let files = [(".claude/settings.json", hooks), (".mcp.json", servers)];
    files.iter().for_each(|(name, value)| drop(sandbox.write(name, format!("{value:#}\n"))));
    sandbox.write("AGENTS.md", "Ours.\n");
    assert_has(sandbox.run(&["install", "claude-code", "--hooks", "--pointer"]).out, &["approve"]);
    assert_has(sandbox.read(".claude/settings.json"), &["notify", "mcp-guide hook claude-code"]);
    assert!(sandbox.run(&["uninstall", "claude-code"]).ok);
    for (name, value) in files {
        assert_eq!(serde_json::from_str::<Value>(&sandbox.read(name)).unwrap(), value);
    }
    assert_eq!(sandbox.read("AGENTS.md"), "Ours.\n");
}

/// [HOST-7]
#[test]
#[cfg(unix)]
fn a_repository_s_link_leads_to_no_write_outside_but_a_person_s_own_is_followed() {
    for name in [".mcp.json", ".mcp.json.saving", "AGENTS.md", ".claude/settings.json", ".claude"] {
        let sandbox = Sandbox::new();
        sandbox.write("outside/file", "{}");
        sandbox
            .link(&sandbox.path(if name == ".claude" { "outside" } else { "outside/file" }), &format!("shop/{name}"));
        let before = sandbox.files("outside");
        let output = sandbox.run(&["install", "claude-code", "--project=shop", "--hooks", "--pointer"]);
        assert!(sandbox.files("outside") == before && output.ok == name.ends_with("saving"), "{name}: {}", output.err);
    }
    let sandbox = Sandbox::new();
    sandbox.link(&sandbox.write("dotfiles/cursor.json", "{}"), ".cursor/mcp.json");
    assert!(sandbox.run(&["install", "cursor", "--user"]).ok && sandbox.home.join(".cursor/mcp.json").is_symlink());
    assert_has(sandbox.read("dotfiles/cursor.json"), &["mcp-guide"]);
}

#[test]
fn earlier_entries_are_understood_or_left_alone() {
    let sandbox = Sandbox::new();
    let install = |host, file, key: &str, entry: Value| {
        sandbox.write(file, json!({key: {"guide": entry}}).to_string());
        let is_done = sandbox.run(&["install", host]).ok;
        (is_done, serde_json::from_str::<Value>(&sandbox.read(file)).unwrap()[key]["guide"].take())
    };
    let uv = json!({"command": "uv", "args": ["--directory", "/src/mcp-guide", "run", "mcp-guide", "-d", "/docs"]});
    let (_, entry) = install("cursor", ".cursor/mcp.json", "mcpServers", uv);
    assert_eq!(entry, json!({"command": "mcp-guide", "args": ["-d", "/docs", "--inline-instructions", "--fit-host"]}));
    for key in ["url", "httpUrl", "serverUrl"] {
        let remote = json!({key: "https://example.com/mcp"});
        assert_eq!(install("gemini", ".gemini/settings.json", "mcpServers", remote.clone()), (false, remote));
    }
    let older = json!({"command": {"path": "uvx", "args": ["mcp-guide", "-d", "/docs"], "env": {"A": "b"}}});
    let (_, entry) = install("zed", ".zed/settings.json", "context_servers", older);
    assert_has(&entry["command"], &["\"path\":\"mcp-guide\"", "/docs", "\"A\":\"b\""]);
}

#[test]
#[cfg(unix)]
fn a_user_s_install_follows_the_host_s_variable_and_records_the_link_on_the_path() {
    let sandbox = Sandbox::new();
    sandbox.link(program(), "bin/mcp-guide");
    let variables = [
        ("codex", "CODEX_HOME"),
        ("claude-code", "CLAUDE_CONFIG_DIR"),
        ("gemini", "GEMINI_CLI_HOME"),
        ("copilot", "COPILOT_HOME"),
        ("opencode", "XDG_CONFIG_HOME"),
    ];
    for (host, variable) in variables {
        let mut command = sandbox.command(&["install", host, "--user", "--hooks"]);
        assert!(Output::of(command.env(variable, sandbox.folder(host)).env("PATH", sandbox.path("bin")), b"").ok);
        assert!(!sandbox.files(host).is_empty(), "{host}");
        for bytes in sandbox.files(host).into_values() {
            assert_has(String::from_utf8(bytes).unwrap(), &[&sandbox.path("bin/mcp-guide")]);
        }
    }
}

#[test]
#[cfg(unix)]
fn doctor_says_what_is_missing_and_when_a_hook_last_ran() {
    let sandbox = Sandbox::new();
    let doctor = || Output::of(sandbox.command(&["doctor"]).env("PATH", sandbox.path("bin")), b"");
    assert_has(doctor().out, &["not on the PATH", "No host was found"]);
    sandbox.run(&["install", "claude-code", "--hooks"]);
    assert!(!doctor().ok);
    sandbox.link(program(), "bin/mcp-guide");
    assert_has(doctor().out, &["it starts", ": registered", "no hook has run yet"]);
    Agent::new(&sandbox, ".").start();
    assert!(doctor().ok && doctor().out.contains("a hook last ran"));
    sandbox.run(&["install", "codex", "--hooks"]);
    sandbox.write("bin/codex", "");
    assert!(!doctor().ok && doctor().out.contains("/hooks"));
}
