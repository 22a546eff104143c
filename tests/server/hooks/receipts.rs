use super::*;

/// [HOOK-9]
#[test]
fn receipts_say_what_had_been_sent_when_a_file_was_changed() {
    let sandbox = shop();
    rule(&sandbox, "web", "Name each colour.");
    sandbox.write("shop/CLAUDE.md", "The host has this.");
    let agent = Agent::new(&sandbox, "shop");
    agent.start();
    agent.read("api/old.rs");
    agent.turn();
    assert_eq!(agent.hook(&agent.tool_input("PreToolUse", "Write", "api/new.rs", "private words")), "");
    let lines = receipts(&sandbox, &["api/new.rs"]);
    assert_eq!(
        json!(Vec::from_iter(lines.iter().map(|line| [&line["event"], &line["rule"], &line["how"]]))),
        json!([["write", "CLAUDE.md", "host"], ["write", ".cursor/rules/api.mdc", "read"]])
    );
    assert_eq!(lines[1]["sha256"], mcp_guide::root::sha256_hex(b"Version each route."));
    assert_has(&lines[1], &["claude-code", "\"context\":\"s\"", &json!(sandbox.path("shop")).to_string()]);
    let kept = String::from_utf8(Vec::from_iter(sandbox.files("config/receipts").into_values().flatten())).unwrap();
    assert_lacks(kept, &["Version each route.", "private words"]);

    assert_eq!(receipts(&sandbox, &["--since", "2d"]), receipts(&sandbox, &["--since", "2020-01-01"]));
    assert_eq!(
        (receipts(&sandbox, &["--since", "2h"]).len(), receipts(&sandbox, &["--since", "2999-01-01T09:00"]).len()),
        (4, 0)
    );
    assert_has(sandbox.run(&["receipts", "--since", "lately"]).err, &["--since lately", "2h"]);
    assert_has(sandbox.run(&["receipts", "shop/api"]).out, &["wrote api/new.rs", "sent after a read"]);
    assert_has(sandbox.run(&["receipts", "shop", "--summary"]).out, &[".cursor/rules/web.mdc (never fired)"]);
    assert_has(&receipts(&sandbox, &["--summary"])[0], &["api.mdc", "\"bytes\":19", "\"sent\":1"]);
}

#[test]
fn old_receipts_go_and_a_torn_line_hides_no_other() {
    let sandbox = shop();
    aged(&sandbox, "config/receipts/2020-01-01.jsonl", 0, 91);
    let agent = Agent::new(&sandbox, "shop");
    agent.write("a");
    let files = sandbox.files("config/receipts");
    assert_eq!(files.len(), 1, "{:?}", files.keys());
    let (name, bytes) = files.into_iter().next().unwrap();
    sandbox.write(&name, [&bytes[..], b"{\"version\":1,\"ti"].concat());
    agent.write("b");
    assert_eq!(receipts(&sandbox, &[]).len(), 2);
}

#[test]
fn a_full_file_of_receipts_is_put_aside_and_the_oldest_make_room() {
    const MIB: u64 = 1 << 20;
    let (sandbox, folder) = (shop(), "config/receipts");
    let (agent, has) = (Agent::new(&sandbox, "shop"), |name: &str| names_in(&sandbox, folder).contains(&name.into()));
    for (name, bytes, days) in [("kept", 50 * MIB, 88), ("oldest", 7 * MIB, 89)] {
        aged(&sandbox, &format!("{folder}/{name}"), bytes, days);
    }
    agent.write("a");
    assert!(has("kept") && !has("oldest"));
    let today = names_in(&sandbox, folder).into_iter().find(|name| name != "kept").unwrap();
    for (bytes, stays) in [(8 * MIB, true), (8 * MIB + 1, false)] {
        aged(&sandbox, &format!("{folder}/{today}"), bytes, 0);
        agent.write(&bytes.to_string());
        assert_eq!(has(&today), stays);
    }
}
