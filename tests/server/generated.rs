//! Files that are made from the code, and must stay in step with it. `UPDATE=1 cargo test generated` writes them anew.

use clap::{Arg, Command, CommandFactory};
use mcp_guide::for_checks::{Cli, all_tools};

use crate::support::*;

const MARKER: &str = "<!-- The rest is generated: UPDATE=1 cargo test generated -->\n";

fn file_is(name: &str, expected: impl FnOnce(&str) -> String) {
    let path = format!("{}/{name}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    let expected = expected(&text);
    if std::env::var_os("UPDATE").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    assert!(text == expected, "{name} is stale; run `UPDATE=1 cargo test generated`");
}

fn page_ends_with(name: &str, rest: &str) {
    file_is(&format!("docs/reference/{name}"), |text| format!("{}{MARKER}{rest}", text.split_once(MARKER).unwrap().0));
}

#[test]
fn the_tools() {
    let tools = Sandbox::new().stdio(MODERN, &[]).ok("list_tools", json!({"include_args": true}))["tools"].take();
    let mut page = String::new();
    for (row, tool) in tools.as_array().unwrap().iter().zip(all_tools()) {
        let marks = [(!tool.needs_project, " Needs no project."), (!tool.is_listed, " Callable, but not listed.")];
        let marks = String::from_iter(marks.iter().filter(|(is, _)| *is).map(|(_, mark)| *mark));
        page += &format!("\n### {}\n\n{} *{:?}.{marks}*\n", tool.name, tool.about, tool.action);
        let schema = &row["args_schema"];
        let properties = schema["properties"].as_object().unwrap().iter().filter(|(name, _)| *name != "session_id");
        for (at, (name, property)) in properties.enumerate() {
            let kind = property["enum"].as_array().map_or(property["type"].as_str().unwrap().into(), |choices| {
                Vec::from_iter(choices.iter().flat_map(Value::as_str)).join(" or ")
            });
            let is_required = schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let required = if is_required { ", required" } else { "" };
            let about = property["description"].as_str().map(|about| format!(": {about}")).unwrap_or_default();
            page += &format!("{}- `{name}` ({kind}{required}){about}\n", if at == 0 { "\n" } else { "" });
        }
    }
    page_ends_with("tools.md", &page);
}

fn option_line(option: &Arg) -> String {
    let value = option.get_value_names().map_or(option.get_id().as_str().to_uppercase(), |names| names.join(" "));
    let takes_value = option.get_action().takes_values();
    let usage = match option.get_long() {
        Some(long) if takes_value => format!("`--{long} {value}`"),
        Some(long) => format!("`--{long}`"),
        None => format!("`{value}`"),
    };
    let short = option.get_short().map(|short| format!("`-{short}`"));
    let variable = option.get_env().map(|name| format!("`{}`", name.display()));
    let choices = Vec::from_iter(option.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())));
    // The hosts are listed once, above.
    let choices = (takes_value && !choices.is_empty() && option.get_id() != "host" && option.get_id() != "hosts")
        .then(|| format!("One of {}", choices.join(", ")));
    let default =
        option.get_default_values().first().filter(|_| takes_value).map(|it| format!("[default: {}]", it.display()));
    let about = Vec::from_iter(option.get_help().map(ToString::to_string).into_iter().chain(choices)).join(". ");
    let names = Vec::from_iter([Some(usage), short, variable].into_iter().flatten()).join(", ");
    let about = format!("{about} {}", default.unwrap_or_default());
    if about.trim().is_empty() { format!("- {names}\n") } else { format!("- {names}: {}\n", about.trim()) }
}

fn command_section(command: &Command, name: &str) -> String {
    // `--project` is described once, above.
    let options = command.get_arguments().filter(|option| !option.is_hide_set() && option.get_id() != "project");
    let (list, about) = (String::from_iter(options.map(option_line)), command.get_about().unwrap());
    let takes_project = command.get_arguments().any(|option| option.get_id() == "project");
    let head = format!(
        "\n## {name}\n\n{}.{}\n",
        about.to_string().trim_end_matches('.'),
        if takes_project { " Takes `--project`." } else { "" }
    );
    let prefix = name.strip_prefix("mcp-guide").map_or(format!("{name} "), String::from);
    let below = command.get_subcommands().map(|it| command_section(it, &format!("{prefix}{}", it.get_name())));
    head + if list.is_empty() { "" } else { "\n" } + &list + &String::from_iter(below)
}

#[test]
fn the_commands() {
    let command = Cli::command();
    let host = command.find_subcommand("install").unwrap().get_positionals().next().unwrap();
    let hosts = Vec::from_iter(host.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())));
    page_ends_with(
        "commands.md",
        &format!("\nA `HOST` is one of {}.\n{}", hosts.join(", "), command_section(&command, "mcp-guide")),
    );
}

#[test]
fn the_findings() {
    let sarif: Value = serde_json::from_str(&Sandbox::new().run(&["check", "--format", "sarif"]).out).unwrap();
    let rules = sarif["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    let row = |rule: &Value| {
        format!("| `{}` | {} |\n", rule["id"].as_str().unwrap(), rule["shortDescription"]["text"].as_str().unwrap())
    };
    page_ends_with(
        "findings.md",
        &format!("\n| Id | Meaning |\n|---|---|\n{}", String::from_iter(rules.iter().map(row))),
    );
}

/// A plugin's hooks are a project's, without the notice of a missing program, since a plugin brings its own.
#[test]
fn the_plugins_hooks() {
    fn for_plugin(value: &mut Value) {
        match value {
            Value::String(line) if line.starts_with("mcp-guide hook ") => {
                *line = format!("{} --plugin; exit 0", line.split(';').next().unwrap());
            }
            Value::Array(items) => items.iter_mut().for_each(for_plugin),
            Value::Object(map) => map.values_mut().for_each(for_plugin),
            _ => {}
        }
    }
    let files = [
        ("claude-code", ".claude/settings.json"),
        ("codex", ".codex/hooks.json"),
        ("copilot", ".github/hooks/mcp-guide.json"),
        ("gemini", ".gemini/settings.json"),
    ];
    for (host, file) in files {
        let sandbox = Sandbox::new();
        assert!(sandbox.run(&["install", host]).ok);
        let mut settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        settings.as_object_mut().unwrap().shift_remove("mcpServers");
        for_plugin(&mut settings);
        file_is(&format!(".ci/packages/hooks/{host}.json"), |_| format!("{settings:#}\n"));
    }
}
