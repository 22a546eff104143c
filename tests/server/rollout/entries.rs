//! A server's entry that was there before `install`, and what `uninstall` leaves of it. [HOST-7]

use super::*;

const OURS: &str = "--inline-instructions --fit-host";

fn entry(command: &str) -> String {
    let words = Vec::from_iter(command.split(' '));
    json!({"mcpServers": {"guide": {"command": words[0], "args": words[1..]}}}).to_string()
}

/// The arguments of Cursor's entry after a command; `None` if it is gone.
fn arguments_after(verb: &[&str], earlier: &str) -> Option<String> {
    let sandbox = Sandbox::new();
    let file = sandbox.write(".cursor/mcp.json", entry(earlier));
    let output = sandbox.run(&[verb, &["cursor"]].concat());
    assert!(output.ok, "{earlier}: {}", output.err);
    let saved: Value = serde_json::from_slice(&std::fs::read(file).ok()?).unwrap();
    Some(Vec::from_iter(saved["mcpServers"]["guide"]["args"].as_array()?.iter().flat_map(Value::as_str)).join(" "))
}

#[test]
fn install_keeps_the_servers_arguments_and_drops_those_of_a_python_launcher() {
    for earlier in [
        "uvx --from mcp-guide --isolated mcp-guide -d docs",
        "uv run --env ../mcp-guide --frozen mcp-guide -d docs",
        "uv run .venv/bin/mcp-guide -d docs",
        "pipx run mcp-guide==1.4 mcp-guide -d docs",
        "python3 -m mcp_guide -d docs",
    ] {
        assert_eq!(arguments_after(&["install"], earlier), Some(format!("-d docs {OURS}")), "{earlier}");
    }
    let named_alike = arguments_after(&["install"], "/opt/mcp-guide --prompt-name mcp-guide");
    assert_eq!(named_alike, Some(format!("--prompt-name mcp-guide {OURS}")));
}

#[test]
fn uninstall_takes_out_only_the_arguments_that_install_and_init_write() {
    for (scope, after, left) in [
        ("--user", "--configdir /a --docroot /b", None),
        ("--user", "--log-level debug", Some("--log-level debug")),
        ("--user", "--docroot", Some("--docroot")),
        ("--project=.", "--docroot /b", Some("--docroot /b")),
        ("--project=.", "--tools reader", None),
        ("--project=.", "--tools all", Some("--tools all")),
    ] {
        let found = arguments_after(&["uninstall", scope], &format!("mcp-guide {OURS} {after}"));
        assert_eq!(found.as_deref(), left, "{scope} {after}");
    }
}

#[test]
fn install_says_when_the_hooks_would_read_another_folder_than_the_server() {
    let says_so = |earlier: &str, options: &[&str]| {
        let sandbox = Sandbox::new();
        sandbox.write(".cursor/mcp.json", entry(earlier));
        let mut install = sandbox.command(&[&["install", "cursor"], options].concat());
        Output::of(install.env_remove("MG_CONFIGDIR"), b"").out.contains("which the hooks don't read")
    };
    assert!(says_so("mcp-guide --docroot=/a", &[]) && says_so("env MG_CONFIGDIR=/a mcp-guide", &[]));
    assert!(!says_so("mcp-guide --log-level debug", &[]) && !says_so("mcp-guide --docroot /a", &["--no-hooks"]));
    assert!(!says_so("mcp-guide --configdir /a", &["--user", "--configdir", "b"]));
}

#[test]
fn an_entry_that_needs_no_change_keeps_its_spelling() {
    let arguments = "'--inline-instructions', '--fit-host'";
    for (host, file, text) in [
        ("codex", ".codex/config.toml", format!("[mcp_servers.guide]\ncommand = 'mcp-guide'\nargs = [{arguments}]\n")),
        ("cursor", ".cursor/mcp.json", entry(&format!("mcp-guide {OURS}")).replace("mcp-guide", "mcp\\u002dguide")),
    ] {
        let sandbox = Sandbox::shop(&[(file, &text)]);
        assert!(sandbox.run_in("shop", &["install", host]).ok);
        assert_eq!(sandbox.read(&format!("shop/{file}")), text);
    }
}

#[test]
fn a_comment_among_the_arguments_stays_and_a_launcher_goes() {
    let text = "{\"mcpServers\": {\"guide\": {\"command\": \"mcp-guide\", \"args\": [\n\"-d\", // Why\n\"docs\"\n]}}}";
    let toml = "[mcp_servers.guide]\ncommand = 'uvx' # Why\nargs = ['mcp-guide']\n";
    let sandbox = Sandbox::shop(&[(".cursor/mcp.json", text), (".codex/config.toml", toml)]);
    assert!(sandbox.run_in("shop", &["init", "cursor", "codex"]).ok);
    assert_has(sandbox.read("shop/.cursor/mcp.json"), &["// Why", "--fit-host"]);
    assert_has(sandbox.read("shop/.codex/config.toml"), &["command = \"mcp-guide\" # Why"]);
}

#[test]
fn a_list_of_tools_is_the_persons_own() {
    let (sandbox, file) = (Sandbox::new(), ".copilot/mcp-config.json");
    sandbox.write(file, r#"{"mcpServers": {"guide": {"command": "mcp-guide", "tools": ["get_rules"]}}}"#);
    for verb in ["install", "uninstall"] {
        assert!(sandbox.run(&[verb, "copilot", "--user"]).ok);
        assert_has(sandbox.read(file), &["[\"get_rules\"]"]);
    }
    // Claude Code reads the project's file too, and has no such key.
    assert!(sandbox.run(&["install", "copilot"]).ok);
    assert_lacks(sandbox.read(".mcp.json"), &["\"tools\""]);
}

#[test]
fn an_entry_in_zeds_nested_form_stays() {
    let text = r#"{"context_servers": {"guide": {"command": {"path": "mcp-guide", "env": {"A": "mine"}}}}}"#;
    let sandbox = Sandbox::shop(&[(".zed/settings.json", text)]);
    assert_has(sandbox.run_in("shop", &["uninstall", "zed"]).out, &["has settings of your own"]);
    assert_has(sandbox.read("shop/.zed/settings.json"), &["mine"]);
}

#[test]
fn the_pointer_stays_while_a_host_of_the_project_has_the_server() {
    let stays = |steps: &[&str]| {
        let sandbox = Sandbox::shop(&[("AGENTS.md", "Ours.\n")]);
        steps.iter().for_each(|step| assert!(sandbox.run_in("shop", &Vec::from_iter(step.split(' '))).ok, "{step}"));
        sandbox.read("shop/AGENTS.md") != "Ours.\n"
    };
    assert!(stays(&["install cursor --pointer", "install codex", "uninstall cursor"]));
    assert!(stays(&["install cursor --pointer", "install cursor --user", "uninstall cursor --user"]));
    assert!(stays(&["install claude-code --pointer", "install copilot", "uninstall claude-code"]));
    assert!(!stays(&["install cursor --pointer", "install codex", "uninstall cursor", "uninstall codex"]));
    assert!(!stays(&["install cursor --user --pointer", "uninstall cursor --user"]));
}

#[test]
fn a_linked_file_that_is_emptied_is_still_one_that_its_host_can_read() {
    for (host, file, left) in [
        ("cursor", ".cursor/mcp.json", "{}\n"),
        ("opencode", ".config/opencode/opencode.jsonc", "{}\n"),
        ("codex", ".codex/config.toml", ""),
    ] {
        let sandbox = Sandbox::new();
        sandbox.link(&sandbox.write("dotfiles/file", ""), file);
        ["install", "uninstall"].iter().for_each(|verb| assert!(sandbox.run(&[verb, host, "--user"]).ok));
        assert_eq!(sandbox.read(file), left, "{host}");
    }
}

#[test]
fn what_was_on_one_line_stays_on_one_and_the_rest_keeps_its_lines() {
    let text = "{\n  \"mcpServers\": {\"tide\": {\"command\": \"x\"}},\n  \"other\": [\n    1\n  ]\n}\n";
    let sandbox = Sandbox::shop(&[(".cursor/mcp.json", text)]);
    assert!(sandbox.run_in("shop", &["install", "cursor"]).ok);
    let installed = sandbox.read("shop/.cursor/mcp.json");
    assert!(installed.lines().count() == 6 && installed.lines().nth(1).unwrap().contains("mcp-guide"), "{installed}");
    assert!(sandbox.run_in("shop", &["uninstall", "cursor"]).ok);
    assert_eq!(sandbox.read("shop/.cursor/mcp.json"), text);
}

#[test]
fn the_entry_names_the_link_that_was_called_and_not_the_file_behind_it() {
    let sandbox = Sandbox::new();
    sandbox.link(program(), "opt/mcp-guide");
    let called = sandbox.path("opt/mcp-guide");
    let mut install = sandbox.command_after(&format!("exec '{called}' install cursor --user;"), &[]);
    assert!(Output::of(&mut install, b"").ok);
    let saved: Value = serde_json::from_str(&sandbox.read(".cursor/mcp.json")).unwrap();
    assert_eq!(saved["mcpServers"]["guide"]["command"], called);
}

#[test]
fn a_list_that_was_on_one_line_stays_so() {
    let before = "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [{\"command\": \"notify\"}]\n  }\n}\n";
    let sandbox = Sandbox::shop(&[(".cursor/hooks.json", before)]);
    assert!(sandbox.run_in("shop", &["install", "cursor"]).ok);
    let after = sandbox.read("shop/.cursor/hooks.json");
    assert!(after.lines().any(|line| line.contains("notify") && line.contains("mcp-guide hook")), "{after}");
    assert!(sandbox.run_in("shop", &["uninstall", "cursor"]).ok);
    assert_eq!(sandbox.read("shop/.cursor/hooks.json"), before);
}
