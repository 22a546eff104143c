//! What a release offered and stored, recorded once with that release. Every later build is held
//! to it, so the files under `fixtures/` are never written again.
//!
//! They are from commit 027e3fc, and are format 1 of each file and of the PostgreSQL schema.
//! Those in `second/` are from cb81e67: journal 2, schema 2, and format 1 of the project file, the
//! lock and receipts.

mod options;
mod second;

use clap::CommandFactory;

use crate::support::*;

pub fn fixture(name: &str) -> String {
    format!("{}/tests/server/released/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn recorded(name: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(fixture(name)).unwrap()).unwrap()
}

#[track_caller]
fn assert_among(released: &Value, now: &Value, what: &str) {
    for item in released.as_array().into_iter().flatten() {
        assert!(now.as_array().is_some_and(|now| now.contains(item)), "{what} no longer has {item}");
    }
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[track_caller]
fn assert_same_answers(client: &mut Client) {
    assert_same_answers_but(client, "");
}

fn assert_same_answers_but(client: &mut Client, tool: &str) {
    for call in recorded("answers.json")["calls"].as_array().unwrap().iter().filter(|call| call["tool"] != tool) {
        let mut answer = client.call(call["tool"].as_str().unwrap(), call["arguments"].clone());
        answer.as_object_mut().unwrap().shift_remove("session_id");
        assert_eq!(answer, call["answer"], "{}", call["tool"]);
    }
}

#[test]
fn every_tool_prompt_and_template_takes_what_it_took() {
    let (sandbox, surface) = (Sandbox::new(), recorded("surface.json"));
    let mut client = sandbox.stdio(MODERN, &[]);
    let tools = client.ok("list_tools", json!({"include_args": true}))["tools"].take();
    for (name, released) in surface["tools"].as_object().unwrap() {
        let now = &tools.as_array().unwrap().iter().find(|tool| tool["name"] == *name).expect(name)["args_schema"];
        assert_among(&now["required"], &released["required"], &format!("the release's {name}"));
        for (argument, was) in released["properties"].as_object().unwrap() {
            let is = &now["properties"][argument];
            assert_eq!((&is["type"], &is["items"]), (&was["type"], &was["items"]), "{name}({argument})");
            assert!(is["enum"].is_null() || was["enum"].is_array(), "{name}({argument}) took any text");
            assert_among(&was["enum"], &is["enum"], argument);
        }
    }
    let mut list = |method: &str, key: &str| client.request(method, json!({}))["result"][key].take();
    assert_among(&surface["listed"], &each(&list("tools/list", "tools"), "name"), "tools/list");
    let templates = each(&list("resources/templates/list", "resourceTemplates"), "uriTemplate");
    assert_among(&surface["templates"], &templates, "the templates");
    let prompt = list("prompts/list", "prompts")[0].take();
    assert_eq!(each(&prompt["arguments"], "name"), surface["prompts"][prompt["name"].as_str().unwrap()]);
}

#[test]
fn every_option_and_variable_is_still_there() {
    let (released, now) = (recorded("surface.json")["options"].take(), mcp_guide::for_checks::Cli::command());
    let now = options::options(&now, "");
    for (name, was) in released.as_object().unwrap() {
        let is = now.get(name).expect(name);
        // The changelog names this break: the default is the repository's root.
        let has_new_default = name.ends_with("install --project");
        for fact in ["short", "variable", "takes_value"].into_iter().chain((!has_new_default).then_some("default")) {
            assert_eq!(is[fact], was[fact], "{name}: {fact}");
        }
        assert_among(&was["values"], &is["values"], name);
    }
    let command_of = |name: &str| name.rsplit_once(' ').unwrap().0.to_owned();
    for (name, _) in now.iter().filter(|(_, is)| is["required"] == true) {
        let is_new_command = released.as_object().unwrap().keys().all(|old| command_of(old) != command_of(name));
        assert!(is_new_command || released[name]["required"] == true, "{name} is newly required");
    }
}

#[test]
fn the_auth_file_opens_the_same_routes_and_tools() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&["--auth", &fixture("auth.yaml")]);
    for (route, status) in recorded("surface.json")["routes"].as_object().unwrap() {
        // With static tokens alone the release served metadata that named no issuer, which MCP forbids.
        let is_corrected = route.starts_with("/.well-known");
        assert_eq!(server.get(route).status, if is_corrected { json!(404) } else { status.clone() }, "{route}");
    }
    let tokens = recorded("answers.json")["tokens"].take();
    let now = |token| each(&server.caller(MODERN, token).request("tools/list", json!({}))["result"]["tools"], "name");
    for token in ["acme-editor", "acme-reader"] {
        assert_among(&tokens[token], &now(token), token);
    }
    assert_lacks(now("acme-reader"), &["set_project_flag"]);
}

/// [CONF-3]
#[test]
fn the_configuration_and_documents_give_the_same_answers() {
    let sandbox = Sandbox::new();
    for name in ["config.yaml", "documents.db"] {
        sandbox.write(&format!("config/{name}"), std::fs::read(fixture(name)).unwrap());
    }
    assert_same_answers(&mut sandbox.stdio(MODERN, &["--no-tasks"]).bound("/srv/shop"));
    assert_eq!(sandbox.read("config/config.yaml"), std::fs::read_to_string(fixture("config.yaml")).unwrap());
}

#[test]
fn the_journal_replays_and_can_be_continued() {
    let sandbox = Sandbox::new();
    sandbox.write("journal", std::fs::read(fixture("journal")).unwrap());
    assert_has(sandbox.run(&["replay", "journal"]).out, &[recorded("answers.json")["replay"].as_str().unwrap()]);
    assert!(sandbox.stdio(MODERN, &["--journal", "journal"]).bound("/srv/shop").close());
    assert_has(sandbox.run(&["replay", "journal"]).out, &["in 2 runs follow the rules"]);
}

#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn the_database_gives_the_same_answers_to_a_session_that_was_open() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    database.sql(&std::fs::read_to_string(fixture("postgres.sql")).unwrap());
    let auth = fixture("auth.yaml");
    let server = sandbox.http(&["--no-tasks", "--auth", &auth, "--store", &database.url, "--idle-timeout", "1e9"]);
    let mut client = server.caller(MODERN, "acme-editor");
    client.session = recorded("answers.json")["postgres_session"].as_str().map(String::from);
    assert_same_answers(&mut client);
    assert_same_answers(&mut server.caller(MODERN, "acme-editor").bound("/srv/shop"));

    // The first server has migrated it, so a save writes one project's row. [TEAM-10]
    server.caller(HANDSHAKE, "acme-editor").bound("/srv/blog").flag("later", true);
    assert_eq!(database.sql("SELECT count(*) FROM guide_projects"), "1");
    assert!(sandbox.run(&["store", "upgrade", "--store", &database.url]).ok);
    assert_same_answers_but(&mut client, "list_projects");
    assert_eq!(client.ok("list_projects", json!({}))["projects"], json!(["blog", "night", "shop"]));
}
