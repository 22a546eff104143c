//! What a client is told is so.

use super::*;

/// [SEND-8] [HOST-3] [HOST-6]
#[test]
fn a_known_host_gets_instructions_and_plain_text_with_no_option() {
    let sandbox = Sandbox::new();
    for (name, is_host) in [("claude-code", true), ("Visual Studio Code - Insiders", true), ("customized", false)] {
        let mut client = sandbox.stdio(MODERN, &[]);
        let mut message = client.tool_message("set_project", json!({"path": sandbox.folder("shop")}));
        message["params"]["_meta"]["io.modelcontextprotocol/clientInfo"]["name"] = name.into();
        let result = client.exchange(&message)["result"].take();
        let shown = result["content"][0]["text"].as_str().unwrap().contains(".mcp-guide-fs-probe-");
        let seen = [shown, result["structuredContent"].is_null(), result["_meta"]["mcp-guide"].is_null()];
        assert_eq!(seen, [is_host; 3], "{name}");
    }
}

/// [RULE-2] [PROBE-4]
#[test]
fn a_probe_answer_that_holds_the_secret_keeps_the_rules_and_verifies_nothing() {
    for frame in ["SECRET\n", "     1\tSECRET", "1SECRET", "<file>\n00001| SECRET\n</file>"] {
        let sandbox = Sandbox::new();
        sandbox.write("shop/AGENTS.md", "Be brief.");
        let mut client = sandbox.stdio(MODERN, &[]);
        let probe = client.probed(&sandbox.path("shop"));
        let content = frame.replace("SECRET", &std::fs::read_to_string(&probe).unwrap());
        client.ok("send_file_content", json!({"path": probe, "content": content}));
        assert_has(rules(&mut client, "a.rs"), &["Be brief."]);
        client.fails("switch_project", json!({"path": "~/blog"}), "invalid_name");
    }
}

/// [DOC-1]
#[test]
fn only_the_same_name_hides_a_built_in_file() {
    let built_in = Sandbox::new().run(&["get", "guide/general"]).out;
    let names =
        [("general.notes.md", false), ("general.md.bak", false), ("general.md.hbs", true), ("general.mustache", true)];
    for (name, hides) in names {
        let sandbox = Sandbox::new();
        sandbox.doc(&format!("guide/{name}"), "Mine");
        assert_eq!(sandbox.run(&["get", "guidelines"]).out.contains(built_in.trim()), !hides, "{name}");
    }
}

/// [DOC-6]
#[test]
fn a_docroot_option_wins_over_the_default_that_was_written() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/context/api.md", "---\nglobs: api/**\n---\nVersion each route.");
    bound(&sandbox, "shop");
    let install = || sandbox.run(&["install", "claude-code", "--hooks", "--user", "--docroot", "mine"]);
    assert!(install().ok);
    let write = Agent::new(&sandbox, "shop").tool_input("PreToolUse", "Write", "api/a.rs", "");
    let answer = Output::of(&mut sandbox.command(&["hook", "claude-code", "--user", "--docroot", "mine"]), &write);
    assert_has(answer.out, &["Version each route."]);
    sandbox.write("config/config.yaml", "docroot: ~/chosen\n");
    assert_has(install().err, &["nothing was installed", "~/chosen"]);
}

#[test]
fn content_points_to_an_export_only_if_the_file_holds_it() {
    let sandbox = Sandbox::new();
    sandbox.doc("context/news.md", "The news");
    sandbox.write("shop/docs/guide.md", "An unrelated guide");
    let mut client = bound(&sandbox, "shop");
    let to = |path: &str| json!({"expression": "context/news", "path": path});
    assert_has(client.fails("export_content", to("docs/guide.md"), "safeguard_prevented"), &["force"]);
    let exported = client.text("export_content", to("docs/news.md"));
    assert_eq!(client.content("context/news"), "The news");
    sandbox.write("shop/docs/news.md", exported.replace('\n', "\r\n") + "\r\n");
    assert_has(client.content("context/news"), &["was exported to `docs/news.md`"]);
    sandbox.write("shop/docs/news.md", exported + ", and my own notes");
    assert_eq!(client.content("context/news"), "The news");
    sandbox.doc("context/news.md", "Later news");
    client.fails("export_content", to("docs/news.md"), "safeguard_prevented");
}

#[test]
fn false_is_false_in_the_prompt_and_in_a_uri() {
    let sandbox = Sandbox::new();
    let mut client = bound(&sandbox, "shop");
    for (value, is_on) in [("false", false), ("False", false), ("no", false), ("0", false), ("true", true)] {
        let words = json!({"arg1": ":export/add", "arg2": "guidelines", "arg3": "notes.md", "arg5": format!("--force={value}"), "session_id": client.session});
        let mut adjacent = words.clone();
        adjacent["arg4"] = adjacent["arg5"].take();
        let by_uri = client
            .text("read_resource", json!({"uri": format!("guide://_export/add/guidelines/notes.md?force={value}")}));
        let by_prompt = [adjacent, words]
            .map(|words| client.request("prompts/get", json!({"name": "guide", "arguments": words})).to_string());
        for text in by_prompt.iter().chain([&by_uri]) {
            assert!(text.contains("export_content") && text.contains("`force`: `true`") == is_on, "{value}: {text}");
        }
    }
}

#[test]
fn an_instruction_is_not_dropped_for_its_opposite() {
    let sandbox = Sandbox::new();
    let [always, never] =
        ["Always", "Never"].map(|word| format!("{word} run the database migrations before the tests."));
    sandbox.doc("context/a.md", format!("---\ninstruction: {always}\n---\nA"));
    sandbox.doc("context/b.md", format!("---\ninstruction: {never}\n---\nB"));
    let answer = bound(&sandbox, "shop").call("get_content", json!({"expression": "context/a+b+typo"}));
    assert_has(answer, &[&always, &never, "matches `typo`"]);
}

#[test]
fn a_policy_keeps_its_braces_and_a_slip_unhides_no_document() {
    let sandbox = Sandbox::new();
    sandbox.doc("policies/git/commit/conventional.md", "Use ${{ secrets.TOKEN }}.");
    sandbox.doc("context/prod.md", "---\nrequires-prod: true\nnote: a: b\n---\nDrop the table.");
    let mut client = bound(&sandbox, "shop");
    assert_has(client.content("commit"), &["${{ secrets.TOKEN }}"]);
    assert_lacks(client.content("context/prod"), &["Drop"]);
    client.flag("prod", true);
    assert_has(client.content("context/prod"), &["Drop"]);
}

#[test]
fn the_repositorys_skill_wins_over_a_built_in_one() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/.claude/skills/git-pr/SKILL.md", "---\ndescription: Ours\n---\nOnly drafts.");
    let mut client = bound(&sandbox, "shop");
    assert_eq!(client.text("use_skill", json!({"skill": "git-pr"})), "Only drafts.");
    assert_has(client.text("list_skills", json!({})), &["Ours"]);
}
