//! How each host is treated, as a sheet of facts for it. Each fact is found by calling the hook.

use super::speaker::Speaker;
use super::*;

/// Each has its own name as its text.
const FILES: [(&str, &str); 20] = [
    ("AGENTS.md", ""),
    ("CLAUDE.md", "@notes.md\n"),
    ("notes.md", ""),
    ("GEMINI.md", ""),
    (".windsurfrules", ""),
    (".github/copilot-instructions.md", ""),
    (".github/instructions/rs.instructions.md", "---\napplyTo: '**/*.rs'\n---\n"),
    (".claude/rules/always.md", ""),
    (".claude/rules/rs.md", "---\npaths: ['**/*.rs']\n---\n"),
    (".claude/rules/loose.md", "---\npaths: ['*.rs']\n---\n"),
    (".claude/rules/odd.md", "\n---\ndescription: Odd\n---\n"),
    (".cursor/rules/always.mdc", "---\nalwaysApply: true\n---\n"),
    (".cursor/rules/plain.md", "---\nalwaysApply: true\n---\n"),
    (".kiro/steering/always.md", ""),
    (".windsurf/rules/always.md", "---\ntrigger: always_on\n---\n"),
    (".clinerules/always.md", ""),
    ("web/AGENTS.md", ""),
    ("web/CLAUDE.md", ""),
    ("web/GEMINI.md", ""),
    ("web/.claude/rules/rs.md", "---\npaths: ['**/*.rs']\n---\n"),
];

fn yes(fact: bool) -> &'static str {
    if fact { "yes" } else { "no" }
}

fn loading(host: &str) -> Vec<String> {
    let mut facts = Vec::new();
    for without in ["nothing", "CLAUDE.md", "AGENTS.md"] {
        let (sandbox, text) = (Sandbox::new(), |name: &str| format!("Mind [{name}]."));
        sandbox.checkout("shop");
        sandbox.write("shop/web/a.rs", "");
        let is_there = |name: &str| !name.ends_with(without) && (name != "notes.md" || without != "CLAUDE.md");
        let files = Vec::from_iter(FILES.iter().filter(|(name, _)| is_there(name)));
        files
            .iter()
            .for_each(|(name, front)| drop(sandbox.write(&format!("shop/{name}"), format!("{front}{}\n", text(name)))));
        let unsent =
            |sent: &str| Vec::from_iter(files.iter().map(|it| it.0).filter(|name| !sent.contains(&text(name))));
        let open = |session, folder| {
            let speaker = Speaker::new(&sandbox, host, session).in_folder(folder);
            (speaker.start() + &speaker.prompt("Go"), speaker)
        };
        let ((sent, top), (sent_in_web, web)) = (open("top", "shop"), open("web", "shop/web"));
        let at_start = unsent(&(sent + &top.insist("web/a.rs")));
        facts.push(format!("Without {without}, it loads at the top: {}", at_start.join(" ")));
        facts.push(format!("  in web: {}", unsent(&(sent_in_web + &web.insist("a.rs"))).join(" ")));
        let nested = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"].map(|name| text(&format!("web/{name}"))).concat();
        for (session, result) in [("a read", ""), ("a read that shows them", nested.as_str())] {
            let (sent, speaker) = open(session, "shop");
            let read =
                speaker.with(json!({"output": result, "tool_response": {"llmContent": result}})).read("web/a.rs");
            let mut at_read = unsent(&(sent + &read + &speaker.end_turn() + &speaker.insist("web/a.rs")));
            at_read.retain(|name| !at_start.contains(name));
            facts.push(format!("  with {session}: {}", at_read.join(" ")));
        }
    }
    facts
}

fn sizes(host: &str) -> Vec<String> {
    let sandbox = shop();
    let long =
        |word: &str| String::from_iter((0..2_000).map(|n| format!("{word} {n:04} stays <whole> and in its place.\n")));
    sandbox.write("shop/.mcp-guide/config.yaml", "send-budget: 500000");
    for (number, lines) in Vec::from_iter(long("Route").lines()).chunks(25).enumerate() {
        sandbox.write(
            &format!("shop/.cursor/rules/{number}.mdc"),
            format!("---\nglobs: api/**\n---\n{}", lines.join("\n")),
        );
    }
    let new = |session| Speaker::new(&sandbox, host, session);
    let (refusal, read, script) = (new("refusal").write("api/a.rs"), new("read").read("api/old.rs"), new("return"));
    script.propose("./make");
    sandbox.write("shop/api/made.rs", "");
    let sent_back = script.stop();
    sandbox.write("shop/.clinerules/long.md", long("Line"));
    let (start, prompt) = (new("start").start(), new("start").prompt("Go"));
    let sizes = [("start", start), ("prompt", prompt), ("read", read), ("refusal", refusal), ("return", sent_back)];
    vec![format!(
        "Most KB in one message: {}",
        sizes.map(|(name, it)| format!("{name} {}", it.len() / 1000)).join(", ")
    )]
}

fn history(host: &str) -> Vec<String> {
    let (sandbox, mut facts) = (shop(), Vec::new());
    sandbox.write("shop/.clinerules/always.md", "Be brief.");
    let events: &[&str] = match host {
        "claude-code" | "codex" | "qwen" | "copilot" => &["a compaction", "compact", "clear", "resume", "a subagent"],
        "opencode" => &["a compaction", "a subagent"],
        "cursor" | "pi" | "vscode" => &["a compaction"],
        "gemini" => &["clear", "resume"],
        _ => &[],
    };
    for &event in ["nothing"].iter().chain(events) {
        let speaker = Speaker::new(&sandbox, host, event);
        assert_has(speaker.start() + &speaker.prompt("Go") + &speaker.insist("api/a.rs"), &["Be brief.", RULE]);
        let (next, opening) = match event {
            "nothing" => (speaker, String::new()),
            "a compaction" => (speaker.clone(), (speaker.compact(), String::new()).1),
            "a subagent" => (
                speaker.with(json!({"agent_id": "a", "agentId": "a", "sessionID": "a", "rootID": event})),
                String::new(),
            ),
            source => (speaker.clone(), speaker.with(json!({"source": source})).start()),
        };
        let sent = opening + &next.insist("api/b.rs");
        facts.push(format!(
            "Sent again after {event}: the start {}, a file's rule {}",
            yes(sent.contains("Be brief.")),
            yes(sent.contains(RULE))
        ));
    }
    for server in ["files", "guide"].into_iter().filter(|_| host != "pi") {
        let speaker = Speaker::new(&sandbox, host, server);
        speaker.save_by(&speaker.words.tools[3].replace("SERVER", server), &format!("api/{server}.rs"));
        facts.push(format!(
            "Sees what the server `{server}` saved: {}",
            yes(wrote(&sandbox).contains(&format!("api/{server}.rs")))
        ));
    }
    facts
}

/// Each host tells of a command's end in its own way.
fn endings(host: &str) -> Vec<Value> {
    let copilots = |text: &str| json!({"toolResult": {"textResultForLlm": text}});
    let geminis = |text: &str| json!({"tool_response": {"llmContent": [text]}});
    match host {
        "claude-code" => vec![
            json!({"hook_event_name": "PostToolUseFailure"}),
            json!({"tool_response": {"interrupted": true}}),
            json!({"tool_response": {"backgroundTaskId": "b"}}),
        ],
        "qwen" => vec![json!({"hook_event_name": "PostToolUseFailure"})],
        "copilot" => ["<exited with exit code 0>", "<exited with exit code 2>", "<still running>"].map(copilots).into(),
        "gemini" => ["Exit Code: 0", "Exit Code: 1", "Command was automatically cancelled"].map(geminis).into(),
        "cursor" => vec![json!({"hook_event_name": "postToolUseFailure"}), json!({"tool_output": "{\"exitCode\":1}"})],
        "vscode" => vec![json!({"tool_response": "Command exited with code 1"})],
        "kiro" => vec![json!({"tool_response": {"success": false}}), json!({"tool_response": "Exit Code: 1"})],
        "opencode" | "pi" => vec![json!({"hasFailed": true})],
        "antigravity" => vec![json!({"error": ""}), json!({"error": "exit status 1"})],
        _ => Vec::new(),
    }
}

fn guardrails(host: &str) -> Vec<String> {
    let (sandbox, mut facts) = (Sandbox::new(), Vec::new());
    sandbox.checkout("shop");
    let save = |id: &str, keys: &str| {
        sandbox.write(&format!("shop/.mcp-guide/guardrails/{id}.yaml"), format!("message: m\n{keys}"))
    };
    save("lint", "files: ['*.rs']\nrun: [make lint]");
    save("deploy", "command: [deploy]\nlevel: ask");
    save("word", "files: ['*.txt']\ntext: word");
    for ending in [json!({})].into_iter().chain(endings(host)) {
        let session = ending.to_string();
        let speaker = Speaker::new(&sandbox, host, &session);
        speaker.prompt("Go");
        speaker.save_by(speaker.words.tools[2], "a.rs");
        speaker.propose("make lint");
        speaker.with(ending.clone()).after(speaker.words.tools[2], &json!({"command": "make lint"}));
        facts.push(format!(
            "Sent back after a command that ends with {ending}: {}",
            yes(speaker.stop().contains("`lint`"))
        ));
    }
    let speaker = Speaker::new(&sandbox, host, "word");
    let npm = save("npm", "command: [npm]");
    speaker.prompt("Go");
    assert_has(speaker.propose("npm i"), &["`npm`"]);
    assert_eq!(speaker.propose("cat <<E\nnpm i\nE"), "");
    let asked =
        speaker.fire(speaker.words.events[2], speaker.words.tools[2], &json!({"command": "deploy"}), json!({})).out;
    facts.push(format!("Can ask the person: {}", yes(asked.contains("leaves this to the person"))));
    facts.push(format!(
        "Told of a script's breach at once: {}",
        yes(speaker.save_by(speaker.words.tools[2], "a.txt").contains("`word`"))
    ));
    std::fs::remove_file(npm).unwrap();
    let holds = || yes(speaker.propose("npm i").contains("`npm`"));
    speaker.end_turn();
    assert_eq!(holds(), "yes");
    if speaker.stop().contains("`word`") {
        speaker.prompt("The host repeats what the hook said");
        facts.push(format!("A deleted guardrail holds after the prompt that follows a return: {}", holds()));
    }
    speaker.prompt("Go on");
    assert_eq!(holds(), "no");
    speaker.with(json!({"status": "aborted", "terminationReason": "USER_CANCELED"})).stop();
    let outcomes =
        receipts(&sandbox, &[]).into_iter().filter(|line| line["context"] == "word" && line["guardrail"] == "word");
    facts.push(format!("Receipts of that breach: {}", Value::from_iter(outcomes.map(|line| line["outcome"].clone()))));
    facts
}

macro_rules! sheets {
    ($($host:ident),*) => {$(
        mod $host {
            use super::*;

            fn sheet(facts: fn(&str) -> Vec<String>) -> String {
                Vec::from_iter(facts(&stringify!($host).replace('_', "-")).iter().map(|it| it.trim_end())).join("\n")
            }

            #[test]
            fn loads() {
                insta::assert_snapshot!(sheet(loading));
            }

            #[test]
            fn is_sent() {
                insta::assert_snapshot!(sheet(|host| [sizes(host), history(host)].concat()));
            }

            #[test]
            fn is_guarded() {
                insta::assert_snapshot!(sheet(guardrails));
            }
        }
    )*};
}

sheets!(claude_code, codex, gemini, opencode, copilot, qwen, pi, cursor, vscode, antigravity, kiro, windsurf);

#[test]
fn each_hosts_other_tools_are_held_too() {
    let (sandbox, patch) = (shop(), "*** Begin Patch\n*** Add File: api/a.rs\n+x\n*** End Patch");
    for (host, tool, arguments) in [
        ("kiro", "delete_file", json!({"path": "api/old.rs"})),
        ("kiro", "execute_pwsh", json!({"command": "Set-Content -Path api/a.rs -Value x"})),
        ("cursor", "Delete", json!({"path": "api/gone.rs"})),
        ("vscode", "apply_patch", json!({"input": patch})),
        ("vscode", "editFiles", json!({"files": ["web/a.rs", "api/a.rs"]})),
    ] {
        assert_has(Speaker::new(&sandbox, host, tool).before(tool, &arguments), &[RULE]);
    }
}

#[test]
fn text_that_is_put_somewhere_in_a_file_counts_for_contains_and_its_other_arguments_do_not() {
    let sandbox = shop();
    sandbox.write("shop/.cursor/rules/a.mdc", "---\ncontains: quokka\n---\nFeed it.");
    let insert = |key: &str| {
        let mut arguments = json!({"filePath": "a.rs", "code": "x"});
        arguments[key] = "quokka".into();
        Speaker::new(&sandbox, "vscode", key).before("insert_edit_into_file", &arguments).contains("Feed it.")
    };
    assert_eq!(["code", "explanation", "filePath"].map(insert), [true, false, false]);
}

/// [GUARD-5]
#[test]
fn a_pause_of_opencode_counts_as_a_return_only_if_the_model_did_not_go_on() {
    let sandbox = shop();
    sandbox.write("shop/.mcp-guide/guardrails/word.yaml", "message: m\ntext: word");
    let speaker = Speaker::new(&sandbox, "opencode", "word");
    let fire = |event: &str| speaker.fire(event, "", &Value::Null, json!({})).out;
    speaker.save_by("bash", "a.txt");
    for _ in 0..5 {
        assert_has(fire("pause"), &["`word`", "\"isTentative\":true"]);
        fire("went-on");
    }
    assert_eq!([(); 4].map(|()| fire("pause").is_empty()), [false, false, false, true]);
    assert_has(fire("idle"), &["breaches of guardrails open"]);
}
