//! The built-in library: every file renders, and everything that it names exists.

use mcp_guide::for_checks::BUILTIN;

use crate::support::*;

fn files(folder: &'static include_dir::Dir<'static>) -> Vec<(&'static str, &'static str)> {
    let own = folder.files().map(|file| (file.path().to_str().unwrap(), file.contents_utf8().unwrap()));
    own.chain(folder.dirs().flat_map(files)).collect()
}

fn matches(pattern: &str, text: &str) -> Vec<String> {
    fancy_regex::Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.unwrap()[1].to_owned()).collect()
}

#[test]
fn every_file_renders_and_every_link_tool_and_command_resolves() {
    let (sandbox, files) = (Sandbox::new(), files(&BUILTIN));
    // The server's own templates are rendered as commands, from copies beside their partials.
    let own = files.iter().filter(|(path, _)| {
        ["_system/", "_context/", "_workflow/", "_openspec/"].iter().any(|folder| path.starts_with(folder))
    });
    let mut copies = Vec::new();
    for (path, text) in own {
        sandbox.doc(&format!("_commands/own/{}", &path[1..]), text);
        copies.push(format!(":own/{}", path[1..].split('.').next().unwrap()));
    }
    let mut client = sandbox.stdio(HANDSHAKE, &[]).bound("/srv/shop");
    for flag in ["workflow", "openspec"] {
        client.flag(flag, true);
    }
    let mut rendered = String::new();
    let mut keep = |what: &str, envelope: Value| {
        let is_complete = envelope["message"].as_str().is_none_or(|message| !message.contains("Left out"));
        let text = envelope["value"].as_str().unwrap_or_default();
        // A command may turn down the made-up arguments, which it does by rendering.
        assert!(
            is_complete && (envelope["success"] == true || envelope["error_type"] == "validation_error"),
            "{what}: {envelope}"
        );
        assert_lacks(text, &["Template Error", "No document matches"]);
        rendered += text;
    };
    for (path, _) in files.iter().filter(|(path, _)| !path.contains("/_")) {
        let name = path.split('.').next().unwrap();
        let uris = match name.split_once('/').unwrap() {
            ("_commands", command) => {
                vec![format!("_{command}"), format!("_{command}/one"), format!("_{command}/one/two")]
            }
            ("_skills", skill) => vec![format!("${}", skill.trim_end_matches("/SKILL"))],
            (folder, _) if folder.starts_with('_') => Vec::new(),
            _ => vec![name.into()],
        };
        for uri in uris {
            keep(&uri, client.call("read_resource", json!({"uri": format!("guide://{uri}")})));
        }
    }
    for command in copies {
        let answer = client.request("prompts/get", json!({"name": "guide", "arguments": {"arg1": command}}));
        keep(
            &command,
            serde_json::from_str(answer["result"]["messages"][0]["content"]["text"].as_str().unwrap()).unwrap(),
        );
    }

    let sources: String = files.iter().map(|(_, text)| *text).collect();
    let (tools, links) =
        (matches(r"\{\{tool_prefix\}\}(\w+)", &sources), matches(r"(guide://[^\s`)|,;]*[\w$])(?![\w/])", &rendered));
    assert!(tools.len() > 50 && links.len() > 50, "{} tools and {} links", tools.len(), links.len());
    for tool in tools {
        assert!(mcp_guide::for_checks::all_tools().any(|known| known.name == tool), "no tool {tool}");
    }
    // Capitals mark a placeholder.
    for link in std::collections::BTreeSet::from_iter(links).iter().filter(|link| !link.contains(char::is_uppercase)) {
        let envelope = client.call("read_resource", json!({"uri": link}));
        assert!(
            envelope["error_type"] != "not_found" && !envelope.to_string().contains("No document matches"),
            "{link}: {envelope}"
        );
    }
}

#[test]
fn every_profile_s_patterns_match_and_check_finds_no_fault() {
    let sandbox = Sandbox::new();
    let root = sandbox.folder("shop");
    let mut client = sandbox.stdio(MODERN, &[]).bound(&root);
    for profile in client.ok("list_profiles", json!({})).as_array().unwrap() {
        client.ok("use_project_profile", json!({"profile": profile}));
    }
    files(&BUILTIN).iter().for_each(|(path, text)| drop(sandbox.doc(path, text)));
    assert_eq!(sandbox.run(&["check", &root]).out, "0 errors, 0 warnings\n");
}

#[test]
fn binding_a_new_project_queues_at_most_one_and_a_half_kilobytes() {
    let sandbox = Sandbox::new();
    let (clock, client) = Embedded::start(&sandbox, &[]);
    let mut client = client.greeted(HANDSHAKE);
    let first = client.carried("set_project", json!({"path": "/srv/shop"})).1.unwrap().1;
    clock.pass(100);
    let bytes = first.len() + client.drain().concat().len();
    assert!((500..=1500).contains(&bytes), "{bytes}");
}

#[test]
fn what_the_library_cites_is_there_under_each_profile() {
    let sources: String = files(&BUILTIN).iter().map(|(_, text)| *text).collect();
    let cited =
        [r"guide://([^\s`]+)", r"#resource\}\}(.+?)\{\{", r#"expression: "(.+?)""#].map(|it| matches(it, &sources));
    // Capitals mark a placeholder. Commands and skills are the same under every profile.
    let is_document = |uri: &String| !uri.contains(char::is_uppercase) && !uri.starts_with(['_', '$']);
    let cited = std::collections::BTreeSet::from_iter(cited.concat().into_iter().filter(is_document));
    assert!(cited.len() > 8 && cited.contains("checks"), "{cited:?}");
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    for profile in [Value::Null].iter().chain(client.ok("list_profiles", json!({})).as_array().unwrap()) {
        if let Some(name) = profile.as_str() {
            client.ok("switch_project", json!({"name": name}));
            client.ok("use_project_profile", json!({"profile": name}));
        }
        for uri in &cited {
            let envelope = client.call("read_resource", json!({"uri": format!("guide://{uri}")}));
            let is_whole = ["No document matches", "Left out"].iter().all(|sign| !envelope.to_string().contains(sign));
            assert!(envelope["success"] == true && is_whole, "{profile} {uri}: {envelope}");
        }
    }
}
