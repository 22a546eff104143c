//! `doctor` answers for this project and this person. [SHARE-9]

use super::*;

fn set_up(hosts: &[&str]) -> Sandbox {
    let sandbox = Sandbox::shop(&[]);
    assert!(sandbox.run_in("shop", &[&["init"], hosts].concat()).ok);
    sandbox
}

fn doctor(sandbox: &Sandbox) -> Output {
    run_with(sandbox, "shop", &["claude"], &["doctor"])
}

#[test]
fn the_last_run_is_this_project_s() {
    let sandbox = set_up(&["claude-code"]);
    sandbox.checkout("other");
    Agent::new(&sandbox, "other").start();
    assert_has(doctor(&sandbox).out, &["no hook has run yet in this project"]);
    Agent { session: "here", ..Agent::new(&sandbox, "shop") }.start();
    assert_has(doctor(&sandbox).out, &["a hook last ran"]);
}

#[test]
fn a_switch_is_named_wherever_the_host_reads_it() {
    for file in ["shop/.claude/settings.json", "shop/.claude/settings.local.json", ".claude/settings.json"] {
        let sandbox = set_up(&["claude-code"]);
        assert!(doctor(&sandbox).ok);
        let mut settings: Value =
            serde_json::from_str(&std::fs::read_to_string(sandbox.path(file)).unwrap_or("{}".into())).unwrap();
        settings["disableAllHooks"] = true.into();
        sandbox.write(file, settings.to_string());
        let output = doctor(&sandbox);
        assert!(
            !output.ok && output.out.contains(&format!("`disableAllHooks` is true in {}", sandbox.path(file))),
            "{}",
            output.out
        );
    }
    let sandbox = set_up(&["claude-code", "codex"]);
    sandbox.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    sandbox.write("shop/.claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    assert!(doctor(&sandbox).ok, "the nearer file decides");
    sandbox.write(".codex/config.toml", "[features]\nhooks = false\n");
    assert_has(doctor(&sandbox).out, &["`features.hooks` is false"]);
}

#[test]
fn hook_hold_is_named_where_it_is_off() {
    for (file, text) in
        [("config/config.yaml", "feature_flags: {hook-hold: false}"), (FILE, "flags: {hook-hold: false}")]
    {
        let sandbox = set_up(&["claude-code"]);
        assert_lacks(doctor(&sandbox).out, &["hook-hold"]);
        sandbox.write(file, text);
        let told = doctor(&sandbox).out;
        let line = told.lines().find(|line| line.contains("`hook-hold` is off")).expect(&told);
        assert_eq!(line.contains(".mcp-guide/config.yaml"), file == FILE, "{line}");
    }
}

#[test]
fn a_command_that_was_edited_is_not_said_to_answer() {
    let sandbox = set_up(&["claude-code"]);
    let file = "shop/.claude/settings.json";
    sandbox.write(file, sandbox.read(file).replacen("\"mcp-guide hook", "\"./gone/mcp-guide hook", 1));
    assert_has(doctor(&sandbox).out, &["were not tried"]);
}

#[test]
fn a_host_that_is_not_installed_is_no_fault() {
    let sandbox = set_up(&["claude-code", "codex"]);
    assert!(doctor(&sandbox).ok);
    assert!(!run_with(&sandbox, "shop", &["claude", "codex"], &["doctor"]).ok);
}

#[test]
fn an_event_is_played_through_each_host_s_hooks_and_another_program_of_our_name_is_found_out() {
    let sandbox = set_up(&HOOK_HOSTS);
    let output = doctor(&sandbox);
    assert!(output.ok && output.out.matches("they answer").count() == HOOK_HOSTS.len(), "{}", output.out);
    sandbox.link("/bin/true", "older/mcp-guide");
    let output = Output::of(
        sandbox.command(&["doctor"]).current_dir(sandbox.path("shop")).env("PATH", sandbox.path("older")),
        b"",
    );
    assert!(!output.ok && output.out.contains("did not answer an event"), "{}", output.out);
}

#[test]
fn doctor_names_each_fault_and_runs_no_command_of_a_repositorys_own() {
    let sandbox = Sandbox::shop(&[(".mcp-guide/guardrails/a.yaml", "message: m\ntext: a")]);
    let doctor = || run_with(&sandbox, "shop", &[], &["doctor"]);
    assert_has(doctor().out, &["guardrails: 1 on", "No host was found"]);
    run_with(&sandbox, "shop", &[], &["install", "claude-code"]);
    assert_lacks(doctor().out, &["No host was found", "copilot"]);
    let mut without_path = sandbox.command(&["doctor"]);
    let said = Output::of(without_path.current_dir(sandbox.path("shop")).env("MG_HOOKS", "off"), b"").out;
    assert_has(said, &["MG_HOOKS is off", "so they do nothing"]);

    let mut settings: Value = serde_json::from_str(&sandbox.read("shop/.claude/settings.json")).unwrap();
    settings["hooks"]["Stop"] = json!([]);
    sandbox.save("shop", &[(".claude/settings.json", &settings.to_string())]);
    sandbox.save("shop", &[(".mcp.json", r#"{"mcpServers": {"guide": {"command": "./bin/mcp-guide"}}}"#)]);
    assert_has(doctor().out, &["only 9 of 10", "a command of its own, which was not tried"]);

    run_with(&sandbox, "shop", &[], &["install", "claude-code"]);
    assert!(doctor().ok);
    sandbox.write("shop/.mcp-guide/guardrails/a.yaml", "text: a");
    assert!(!doctor().ok);
}
