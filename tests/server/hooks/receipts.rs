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
    let arguments = json!({"file_path": sandbox.path("shop/api/new.rs"), "content": "private words"});
    assert_eq!(agent.tool("Write", arguments, || drop(sandbox.write("shop/api/new.rs", "private words"))), "");
    let lines = receipts(&sandbox, &["api/new.rs"]);
    assert_eq!(
        json!(Vec::from_iter(lines.iter().map(|line| [&line["event"], &line["rule"], &line["how"]]))),
        json!([
            ["pass", "CLAUDE.md", "host"],
            ["pass", ".cursor/rules/api.mdc", "read"],
            ["write", "CLAUDE.md", "host"],
            ["write", ".cursor/rules/api.mdc", "read"]
        ])
    );
    assert_eq!(lines[1]["sha256"], mcp_guide::root::sha256_hex(b"Version each route."));
    assert_has(&lines[1], &["claude-code", "\"context\":\"s\"", &json!(sandbox.path("shop")).to_string()]);
    let kept = String::from_utf8(Vec::from_iter(sandbox.files("config/receipts").into_values().flatten())).unwrap();
    assert_lacks(kept, &["Version each route.", "private words"]);

    assert_eq!(receipts(&sandbox, &["--since", "2d"]), receipts(&sandbox, &["--since", "2020-01-01"]));
    assert_eq!(
        (receipts(&sandbox, &["--since", "2h"]).len(), receipts(&sandbox, &["--since", "2999-01-01T09:00"]).len()),
        (6, 0)
    );
    assert_has(sandbox.run(&["receipts", "--since", "lately"]).err, &["--since lately", "2h"]);
    assert_has(sandbox.run(&["receipts", "shop/api"]).out, &["wrote api/new.rs", "sent with a tool's result"]);
    assert_lacks(sandbox.run(&["receipts", "shop/api"]).out, &["let through"]);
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

/// [HOOK-9]
#[test]
fn a_write_that_was_denied_or_failed_was_only_let_through() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    assert_eq!(agent.write("denied.rs"), "");
    assert_eq!(agent.tool("Write", json!({"file_path": sandbox.path("shop/failed.rs")}), || ()), "");
    let listed = sandbox.run_in("shop", &["receipts"]).out;
    assert_has(&listed, &["let through, of denied.rs", "let through, of failed.rs"]);
    assert_lacks(listed, &["wrote"]);
}

/// [HOOK-9]
#[test]
fn a_changed_file_has_a_receipt_that_says_whether_its_rule_came_first() {
    let sandbox = shop();
    let agent = Agent::new(&sandbox, "shop");
    let how =
        |path| receipts(&sandbox, &[path]).into_iter().rfind(|line| line["event"] == "write").unwrap()["how"].take();
    assert_has(agent.command("make", || drop(sandbox.write("shop/api/first.rs", ""))), &[RULE]);
    agent.turn();
    assert_eq!(agent.command("make", || drop(sandbox.write("shop/api/made.rs", ""))), "");
    assert_eq!([how("api/first.rs"), how("api/made.rs")], ["unbriefed", "read"]);

    // A rule that comes while a command runs was not known to it.
    let late = fresh(&sandbox, "late");
    late.shell("make &");
    sandbox.write("shop/api/late.rs", "");
    assert_has(late.read("api/old.rs"), &[RULE]);
    late.turn();
    assert_eq!((late.event("Stop"), how("api/late.rs")), (String::new(), json!("unbriefed")));
}

/// [HOOK-9]
#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn receipts_cover_a_branch_and_name_its_files_that_have_none() {
    let sandbox = changes::repository();
    let agent = Agent::new(&sandbox, "shop");
    sandbox.git("shop", &["checkout", "-qb", "topic"]);
    agent.command("make", || {
        ["api/agents.rs", "api/dropped.rs"].iter().for_each(|it| drop(sandbox.write(&format!("shop/{it}"), "x")))
    });
    sandbox.write("shop/mine.rs", "");
    let commit = sandbox.git("shop", &["rev-parse", "HEAD"]);
    sandbox.git("shop", &["add", "api/agents.rs", "mine.rs"]);
    sandbox.git("shop", &["commit", "-qm", "work"]);
    let listed = sandbox.run_in("shop", &["receipts", "--base", "main"]).out;
    assert_has(&listed, &["mine.rs has no receipt", &format!("wrote api/agents.rs on topic at {commit:.10}")]);
    assert_lacks(listed, &["dropped.rs"]);
    assert_eq!(receipts(&sandbox, &["--base", "main"])[0]["commit"], commit.trim());
    assert_has(sandbox.run_in("shop", &["receipts", "--base=--output=x"]).err, &["names no commit"]);
}

#[test]
fn a_receipt_has_the_texts_digest_and_bytes_and_a_summary_adds_them_up() {
    let sandbox = shop();
    sandbox.write("shop/CLAUDE.md", "Be brief.");
    sandbox.write("shop/.git/refs/heads/main", "a".repeat(40));
    let agent = Agent::new(&sandbox, "shop");
    agent.start();
    agent.command("./make", || drop(sandbox.write("shop/api/a.rs", "a")));
    agent.turn();
    for name in ["b", "c"] {
        let path = format!("shop/api/{name}.rs");
        agent.tool("Write", json!({"file_path": sandbox.path(&path)}), || drop(sandbox.write(&path, "b")));
    }
    let of_rule =
        Vec::from_iter(receipts(&sandbox, &[]).into_iter().filter(|line| line["rule"] == ".cursor/rules/api.mdc"));
    let digest = mcp_guide::root::sha256_hex(RULE.as_bytes());
    assert!(
        of_rule.iter().all(|it| it["sha256"] == digest && it["commit"] == "a".repeat(40) && it["branch"] == "main")
    );
    let delivery = of_rule.iter().find(|line| line["event"] == "delivery").unwrap();
    assert_eq!((&delivery["path"], &delivery["bytes"]), (&json!("api/a.rs"), &json!(RULE.len())));
    assert_eq!(of_rule[0]["why"], "it changed while a command ran");
    let tally = |it: &Value| ["sent", "assumed", "writes", "unbriefed"].map(|key| it[key].as_u64().unwrap());
    assert_eq!(Vec::from_iter(receipts(&sandbox, &["--summary"]).iter().map(tally)), [[1, 0, 3, 1], [0, 1, 3, 0]]);
}

#[test]
fn a_receipt_says_why_a_rule_was_not_read() {
    let sandbox = shop();
    sandbox.write("shop/.mcp-guide/config.yaml", "send-budget: 4000");
    rule(&sandbox, "web", &"A long line of a rule.\n".repeat(400));
    sandbox.write("shop/.cursor/rules/late.mdc", "---\ncontains: quokka\n---\nFeed it.");
    let agent = Agent::new(&sandbox, "shop");
    agent.insist("web/a.rs");
    for (path, text) in [("shop/web/a.rs", ""), ("shop/b.rs", "quokka")] {
        agent
            .tool("Write", json!({"file_path": sandbox.path(path), "content": ""}), || drop(sandbox.write(path, text)));
    }
    let writes = receipts(&sandbox, &[]).into_iter().filter(|line| line["event"] == "write");
    let reasons = Vec::from_iter(writes.map(|line| line["why"].clone()));
    assert_eq!(reasons, ["it was too long to send, and was named", "it applies only since this write"]);
}

/// [HOOK-9]
#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn a_branch_keeps_its_receipts_when_it_catches_up_and_has_none_of_earlier_work() {
    // Git's times are in seconds.
    let pause = || std::thread::sleep(std::time::Duration::from_millis(1_100));
    for catch_up in ["merge -q --no-edit main", "rebase -q main"] {
        let sandbox = changes::repository();
        let git =
            |steps: &[&str]| steps.iter().for_each(|it| drop(sandbox.git("shop", &Vec::from_iter(it.split(' ')))));
        let write = |path: &str| Agent::new(&sandbox, "shop").command("make", || drop(sandbox.write(path, "x")));
        write("shop/earlier.rs");
        pause();
        git(&["add -A", "commit -qm earlier", "checkout -qb topic"]);
        write("shop/agents.rs");
        sandbox.write("shop/earlier.rs", "the person's");
        pause();
        git(&["add -A", "commit -qm work", "checkout -q main", "commit -q --allow-empty -m more"]);
        git(&["checkout -q topic", catch_up]);
        let listed = sandbox.run_in("shop", &["receipts", "--base", "main"]).out;
        assert_has(listed, &["wrote agents.rs", "earlier.rs has no receipt"]);
    }
}
