//! A hook never gets in the way.

#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use super::*;

fn is_for_the_person(printed: &str) -> bool {
    let is_notice = |key: &String| key == "systemMessage" || key == "notice";
    printed.is_empty() || serde_json::from_str::<Value>(printed).unwrap().as_object().unwrap().keys().all(is_notice)
}

fn state_file(sandbox: &Sandbox) -> String {
    sandbox.files("config/hooks/contexts").into_keys().next().unwrap()
}

/// [HOOK-7]
#[test]
fn bad_input_an_unknown_host_and_the_off_switch_let_the_tool_run() {
    let sandbox = shop();
    let write = Agent::new(&sandbox, "shop").tool_input("PreToolUse", "Write", "api/new.rs", "");
    // The person may be told, but the model is sent nothing.
    let is_silent = |output: Output| output.ok && is_for_the_person(&output.out);
    for host in ["claude-code", "codex", "gemini", "opencode", "copilot", "cursor", "vscode", "zed"] {
        for input in [&b""[..], b"{", b"[]", b"\xff\xfe", br#"{"hook_event_name": 5}"#, &b"[".repeat(10_000)] {
            assert!(is_silent(Output::of(&mut sandbox.command(&["hook", host]), input)), "{host}");
        }
    }
    assert!(is_silent(Output::of(&mut sandbox.command(&["hook", "unheard-of"]), &write)));
    assert!(is_silent(Output::of(sandbox.command(&["hook", "claude-code"]).env("MG_HOOKS", "off"), &write)));
    assert!(!is_silent(Output::of(sandbox.command(&["hook", "claude-code"]).env("MG_PORT", "x"), &write)));
}

/// [HOOK-7]
#[test]
#[cfg(unix)]
fn a_full_disk_and_a_held_lock_let_the_tool_run() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    let write = agent.tool_input("PreToolUse", "Write", "api/new.rs", "");
    let full = Output::of(&mut sandbox.command_after("trap '' XFSZ; ulimit -f 0;", &["hook", "claude-code"]), &write);
    assert!(full.ok && is_for_the_person(&full.out) && full.out.contains("No write is held"), "{}", full.out);
    let held = std::fs::File::open(sandbox.path(&state_file(&sandbox))).unwrap();
    held.lock().unwrap();
    assert_eq!(agent.write("api/new.rs"), "");
    assert_has(&receipts(&sandbox, &[])[0], &["\"pass\"", "unbriefed", "lock"]);
}

/// [HOOK-8]
#[test]
#[cfg(unix)]
fn state_is_private_and_a_damaged_one_or_a_failed_print_counts_for_nothing() {
    let sandbox = shop();
    let (agent, before) = (Agent::new(&sandbox, "shop"), sandbox.files("shop"));
    let write = agent.tool_input("PreToolUse", "Write", "api/new.rs", "");
    let (closed, output) = std::io::pipe().unwrap();
    drop(closed);
    let input = std::fs::File::open(sandbox.write("input", &write)).unwrap();
    assert!(sandbox.command(&["hook", "claude-code"]).stdin(input).stdout(output).status().unwrap().success());
    agent.turn();
    assert_has(agent.insist("api/new.rs").concat(), &["Version each route."]);
    for file in sandbox.files("config").keys() {
        assert_eq!(std::fs::metadata(sandbox.path(file)).unwrap().permissions().mode() & 0o077, 0, "{file}");
    }
    sandbox.write(&state_file(&sandbox), "{\"version\": 1, \"brief");
    assert_has(agent.write("api/new.rs"), &["Version each route."]);
    assert_eq!(sandbox.files("shop"), before);
}

#[test]
fn state_that_is_old_or_too_much_is_removed_when_a_context_starts() {
    let (sandbox, folder) = (shop(), "config/hooks/contexts");
    let start = |session| Agent { session, ..Agent::new(&sandbox, "shop") }.start();
    aged(&sandbox, &format!("{folder}/old"), 0, 31);
    aged(&sandbox, &format!("{folder}/recent"), 0, 29);
    start("first");
    let has = |name: &str| names_in(&sandbox, folder).contains(&name.into());
    assert!(!has("old") && has("recent"));
    (0..2_000).for_each(|number| aged(&sandbox, &format!("{folder}/{number}"), 0, 1));
    start("second");
    assert_eq!((names_in(&sandbox, folder).len(), has("recent")), (2_000, false));
}

#[test]
fn broken_settings_are_named_and_the_rule_files_still_come() {
    let sandbox = shop();
    sandbox.write("config/config.yaml", "projects: [");
    let agent = Agent::new(&sandbox, "shop");
    assert_has(agent.start(), &["config.yaml"]);
    assert_has(agent.write("api/new.rs"), &["Version each route."]);
}

/// [HOOK-6]
#[test]
fn a_turn_signal_that_never_moves_locks_no_one_out() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    assert_eq!((0..20).take_while(|_| !agent.write("api/new.rs").is_empty()).count(), 6);
    assert_eq!(agent.write("api/next.rs"), "");
    let changes_each_time = |n: &usize| {
        agent.shell("make");
        rule(&sandbox, "api", &format!("Rule {n}."));
        sandbox.write("shop/api/made.rs", n.to_string());
        !agent.event("Stop").is_empty()
    };
    assert_eq!((0..20).take_while(changes_each_time).count(), 3);
}

/// [HOOK-3]
#[test]
fn hooks_that_run_at_once_or_are_registered_twice_give_a_text_once() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    let outputs = std::thread::scope(|scope| {
        let hooks = Vec::from_iter((0..12).map(|n| {
            let input = agent.tool_input("PreToolUse", "Write", &format!("api/{}.rs", n / 2), "");
            let mut command = sandbox.command(&["hook", "claude-code", "--user"][..2 + n % 2]);
            scope.spawn(move || Output::of(&mut command, &input).out)
        }));
        Vec::from_iter(hooks.into_iter().map(|hook| hook.join().unwrap()))
    });
    assert_eq!(outputs.concat().matches("Version each route.").count(), 1);
    assert_eq!(outputs.iter().filter(|output| output.contains("deny")).count(), 6);
}
