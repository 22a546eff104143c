//! What only Windows does.

use std::fs::{File, OpenOptions};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};

use crate::support::*;

fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.checkout("Shop");
    sandbox.write("Shop/Api/old.rs", "");
    sandbox.write("Shop/.cursor/rules/api.mdc", "---\nglobs: Api/**\n---\nVersion each route, café included.");
    sandbox
}

fn as_git_bash(path: &str) -> String {
    format!("/{}{}", path[..1].to_lowercase(), path[2..].replace('\\', "/"))
}

/// [PATH-6]
#[test]
fn every_spelling_of_a_path_gets_its_rules() {
    let sandbox = shop();
    let (root, file) = (sandbox.path("Shop"), sandbox.path("Shop/Api/new.rs"));
    let mut client = sandbox.stdio(MODERN, &[]).bound(&as_git_bash(&root));
    assert_eq!(client.call("list_project", json!({}))["value"]["key"], Sandbox::identity(&root).key());
    for path in [file.to_lowercase(), as_git_bash(&file), format!(r"\\?\{file}"), file.replace('\\', "/")] {
        assert_has(client.text("get_rules", json!({"paths": [path]})), &["Version each route"]);
        assert_has(sandbox.stdio(MODERN, &[]).text("get_rules", json!({"paths": [path]})), &["Version each route"]);
        let input = json!({
            "hook_event_name": "PreToolUse", "session_id": path, "cwd": as_git_bash(&root),
            "tool_name": "Write", "tool_input": {"file_path": path},
        });
        assert_has(Agent::new(&sandbox, "Shop").hook(input.to_string().as_bytes()), &["Version each route"]);
    }
}

/// [RULE-1]
#[test]
fn no_other_spelling_leads_to_what_git_ignores() {
    let sandbox = shop();
    sandbox.write("Shop/.gitignore", "secrets/\n");
    sandbox.write("Shop/secrets/key.md", "Private.");
    sandbox.write("Shop/notes/more.md", "Imported.");
    sandbox.write("Shop/CLAUDE.md", "@NOTES/more.md\n\n@SECRETS/key.md\n\n@secrets./key.md\n\n@.GIT/HEAD\n");
    let rules = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("Shop")).text("get_rules", json!({"paths": ["a"]}));
    assert_has(&rules, &["Imported."]);
    assert_lacks(rules, &["Private.", "refs/heads"]);
}

fn set_mark(client: &mut Client, value: &str) -> Value {
    client.call("set_project_flag", json!({"feature_name": "mark", "value": value}))
}

/// As Python and most editors do: others may read and write it, but not replace it.
fn hold_open(path: &str) -> File {
    const SHARE_READ_AND_WRITE: u32 = 3;
    OpenOptions::new().read(true).share_mode(SHARE_READ_AND_WRITE).open(path).unwrap()
}

/// [CONF-4]
#[test]
fn a_save_waits_for_a_program_that_has_the_file_open() {
    let sandbox = shop();
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("Shop"));
    let held = hold_open(&sandbox.path("config/config.yaml"));
    assert_has(set_mark(&mut client, "refused"), &["was not saved", "another program has it open"]);
    std::thread::scope(|scope| {
        let saving = scope.spawn(|| set_mark(&mut client, "kept"));
        eventually(|| sandbox.home.join("config/config.yaml.saving").exists().then_some(()));
        drop(held);
        assert_eq!(saving.join().unwrap()["success"], true);
    });
    assert_has(sandbox.read("config/config.yaml"), &["kept"]);
}

/// [CONF-4]
#[test]
fn a_dead_process_s_lock_is_broken_and_a_live_one_s_is_not() {
    let sandbox = shop();
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("Shop"));
    let host = sandbox.read("config/config.yaml.guard").split(':').next().unwrap().to_owned();
    let mut holder = sandbox.command(&[]).stdin(Stdio::piped()).spawn().unwrap();
    sandbox.write("config/config.yaml.lock", format!("{host}:{}", holder.id()));
    assert_has(set_mark(&mut client, "early"), &["another process has held"]);
    holder.kill().unwrap();
    holder.wait().unwrap();
    assert_eq!(set_mark(&mut client, "late")["success"], true);
}

#[test]
fn zed_s_and_claude_desktop_s_files_are_where_they_look() {
    let sandbox = Sandbox::new();
    let writes = |host, file| {
        assert!(sandbox.run(&["install", host, "--user"]).ok);
        assert_has(sandbox.read(file), &["mcp-guide.exe"]);
    };
    writes("zed", "AppData/Roaming/Zed/settings.json");
    writes("claude-desktop", "AppData/Roaming/Claude/claude_desktop_config.json");
    sandbox.folder("AppData/Local/Packages/Claude_abc");
    writes("claude-desktop", "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json");
}

/// [HOOK-7]
#[test]
fn a_hook_s_command_works_where_codex_falls_back_on_cmd() {
    let sandbox = shop();
    assert!(sandbox.run(&["install", "codex", "--project=Shop", "--hooks"]).ok);
    let hooks: Value = serde_json::from_str(&sandbox.read("Shop/.codex/hooks.json")).unwrap();
    let line = hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let patch = json!({"command": "*** Begin Patch\n*** Add File: Api/new.rs\n+\n*** End Patch"});
    let input =
        Agent::new(&sandbox, "Shop").input("PreToolUse", json!({"tool_name": "apply_patch", "tool_input": patch}));
    let mut cmd = Command::new(std::env::var_os("COMSPEC").unwrap());
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_mcp-guide")).with_file_name("");
    cmd.arg("/C").raw_arg(line).env("PATH", folder).env("MG_CONFIGDIR", sandbox.path("config"));
    let output = Output::of(&mut cmd, &input);
    assert!(output.ok && output.out.is_ascii(), "{}", output.err);
    assert_has(serde_json::from_str::<Value>(&output.out).unwrap(), &["deny", "café"]);
}
