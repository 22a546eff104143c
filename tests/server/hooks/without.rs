//! The short way, for hosts without hooks.

use super::*;

/// [RULE-5]
#[test]
fn get_rules_with_absolute_paths_needs_no_project_and_stores_nothing() {
    let sandbox = shop();
    let (paths, before) = (json!({"paths": [sandbox.path("shop/api/new.rs")]}), sandbox.files("shop"));
    for era in [MODERN, HANDSHAKE] {
        let mut client = sandbox.stdio(era, &["--inline-instructions"]);
        let result = client.result("get_rules", paths.clone());
        assert_has(&result, &["Version each route."]);
        assert_lacks(result, &["session_id", "fs-probe"]);
        client.fails("get_rules", json!({"paths": ["api/new.rs"]}), "no_project");
        assert!(sandbox.files("shop") == before && !sandbox.home.join("config/config.yaml").exists());
    }
    sandbox.http(&[]).client(MODERN).fails("get_rules", paths.clone(), "no_project");
    let mut client = sandbox.stdio(MODERN, &[]);
    let probe = client.probed(&sandbox.path("shop"));
    client.call("send_file_content", json!({"path": probe, "content": "unreadable"}));
    client.session = None;
    client.fails("get_rules", paths, "no_project");
}

/// [RULE-6]
#[test]
fn a_token_turns_what_the_model_has_into_names() {
    let sandbox = shop();
    sandbox.write("shop/AGENTS.md", "Be brief.");
    let mut client = sandbox.stdio(MODERN, &[]);
    let mut rules =
        |have: &str| client.call("get_rules", json!({"paths": [sandbox.path("shop/api/a.rs")], "have": have}));
    let first = rules("nonsense");
    assert_has(&first["value"], &["Be brief.", "Version each route."]);
    let token = first["message"].as_str().unwrap().split('"').nth(1).unwrap();
    assert!(token.len() < 20, "{first}");
    rule(&sandbox, "api", "Changed.");
    let second = &rules(token)["value"];
    assert_has(second, &["already: AGENTS.md", "Changed."]);
    assert_lacks(second, &["Be brief."]);
}

/// [HOST-6]
#[test]
fn a_fitted_result_is_plain_fills_its_page_and_leaves_out_what_the_host_loaded() {
    let sandbox = shop();
    sandbox.write("shop/AGENTS.md", "Codex has this.");
    rule(&sandbox, "api", &"A line\nof a \"long\" rule.\n".repeat(2000));
    (0..40).for_each(|n| {
        drop(sandbox.write(&format!("shop/.cursor/rules/o{n}.mdc"), format!("---\ndescription: Offer {n}\n---\n{n}")))
    });
    let mut command = sandbox.command(&["--fit-host"]);
    command.current_dir(sandbox.path("shop"));
    let mut client = Client::spawn(command);
    client.era = HANDSHAKE;
    let mut greeting = client.greeting();
    greeting["clientInfo"]["name"] = "codex-mcp-client".into();
    let instructions = client.request("initialize", greeting)["result"]["instructions"].take();
    assert_has(&instructions.as_str().unwrap()[..150], &["get_rules"]);
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    let result = client.result("get_rules", json!({"paths": [sandbox.path("shop/api/a.rs")]}));
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(result.get("structuredContent").is_none() && (28_000..32_000).contains(&text.len()), "{}", text.len());
    assert_has(text, &["A line\nof a \"long\" rule.\n", "cursor"]);
    assert_lacks(text, &["Codex has this.", "Offer"]);
    let result = client.result("get_rules", json!({"paths": [sandbox.path("shop/b.rs")]}));
    assert_eq!(result.to_string().matches("Offer").count(), 15);
}
