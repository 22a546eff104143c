//! The server `guide` in a host's JSON or TOML.

use jsonc_parser::cst::CstObject;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::change::FileOwner;
use super::command::{CommandLine, others_arguments, own_arguments};
use super::json::{self, set_list, set_text, words};
use crate::hosts::facts::Shape;

const NAME: &str = "guide";
const REMOTE_KEYS: [&str; 3] = ["url", "httpUrl", "serverUrl"];
const OWN_KEYS: [&str; 4] = ["type", "command", "args", "tools"];

/// An earlier entry is often named after the program. It is taken over, not doubled.
fn name(exists: impl Fn(&str) -> bool) -> &'static str {
    if exists("mcp-guide") && !exists(NAME) { "mcp-guide" } else { NAME }
}

fn servers_key(shape: Shape) -> &'static str {
    match shape {
        Shape::Json { servers, .. } => servers,
        Shape::JsonOrBare | Shape::JsonWithTools | Shape::NoServer => "mcpServers",
        Shape::CommandList => "mcp",
        Shape::Toml => "mcp_servers",
    }
}

/// The object that holds the servers, if there is one. With `mcpServers` added, a host would no longer see bare ones.
fn servers(top: &CstObject, shape: Shape) -> Option<CstObject> {
    let is_server = |entry: CstObject| REMOTE_KEYS.iter().chain(&["command"]).any(|key| entry.get(key).is_some());
    let is_bare = || {
        matches!(shape, Shape::JsonOrBare | Shape::JsonWithTools)
            && top.properties().iter().any(|it| it.object_value().is_some_and(is_server))
    };
    top.object_value(servers_key(shape)).or_else(|| is_bare().then(|| top.clone()))
}

/// The object that holds the command, and the command's key. Zed used to nest them.
fn holder(entry: &CstObject) -> (CstObject, &'static str) {
    entry.object_value("command").map_or((entry.clone(), "command"), |nested| (nested, "path"))
}

fn json_command(entry: &CstObject) -> Vec<String> {
    let (holder, key) = holder(entry);
    [words(&holder, key), words(&holder, "args")].concat()
}

fn set_json_command(entry: &CstObject, shape: Shape, program: &str, arguments: &[String]) {
    let (holder, key) = holder(entry);
    if let Shape::CommandList = shape {
        return set_list(entry, "command", &[&[program.into()], arguments].concat());
    }
    set_text(&holder, key, program);
    set_list(&holder, "args", arguments);
}

fn toml_command(entry: &dyn TableLike) -> Vec<String> {
    let arguments = entry.get("args").and_then(Item::as_array).into_iter().flatten().filter_map(|word| word.as_str());
    entry.get("command").and_then(Item::as_str).into_iter().chain(arguments).map(String::from).collect()
}

fn set_toml_command(entry: &mut dyn TableLike, program: &str, arguments: &[String]) {
    let earlier = toml_command(entry);
    let mut set = |key: &str, mut value: toml_edit::Value| {
        let slot = entry.entry(key).or_insert(Item::None);
        slot.as_value().into_iter().for_each(|old| value.decor_mut().clone_from(old.decor()));
        *slot = Item::Value(value);
    };
    if earlier.first().is_none_or(|earlier| earlier != program) {
        set("command", program.into());
    }
    if earlier.get(1..) != Some(arguments) {
        set("args", toml_edit::Array::from_iter(arguments).into());
    }
}

fn parse_toml(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error| format!("it does not parse: {error}"))
}

pub(crate) fn register(
    text: &str,
    shape: Shape,
    owner: FileOwner<'_>,
    invocation: &CommandLine,
) -> Result<String, String> {
    let key = servers_key(shape);
    if let Shape::NoServer = shape {
        return Ok(text.into());
    } else if let Shape::Toml = shape {
        let (mut document, mut implicit) = (parse_toml(text)?, Table::new());
        implicit.set_implicit(true);
        let servers = document.entry(key).or_insert(Item::Table(implicit)).as_table_like_mut();
        let entry = servers.and_then(|servers| {
            servers.entry(name(|name| servers.contains_key(name))).or_insert(toml_edit::table()).as_table_like_mut()
        });
        let entry = entry
            .filter(|entry| !entry.contains_key("url"))
            .ok_or_else(|| format!("its `{key}.{NAME}` is not the table of a local server"))?;
        let arguments = invocation.arguments(&toml_command(entry))?;
        set_toml_command(entry, &invocation.program, &arguments);
        return Ok(document.to_string());
    }
    let (root, top) = json::parse(text)?;
    let entry = servers(&top, shape)
        .filter(|_| !owner.is_user())
        .or_else(|| top.object_value_or_create(key))
        .and_then(|all| all.object_value_or_create(name(|it| all.get(it).is_some())));
    let entry = entry.ok_or_else(|| format!("its `{key}` or its `{NAME}` is not an object"))?;
    if REMOTE_KEYS.iter().any(|key| entry.get(key).is_some()) {
        return Err(format!("its server `{NAME}` is a remote one; rename or remove that one"));
    }
    let arguments = invocation.arguments(&json_command(&entry))?;
    match shape {
        Shape::Json { kind: Some(kind), .. } => set_text(&entry, "type", kind),
        Shape::CommandList => set_text(&entry, "type", "local"),
        Shape::JsonWithTools if owner.is_user() && entry.get("tools").is_none() => {
            set_text(&entry, "type", "local");
            set_list(&entry, "tools", &["*".into()]);
        }
        Shape::Json { kind: None, .. } | Shape::JsonOrBare | Shape::JsonWithTools | Shape::Toml | Shape::NoServer => {}
    }
    set_json_command(&entry, shape, &invocation.program, &arguments);
    Ok(root.to_string())
}

/// The command that is registered, if it runs this program.
pub(crate) fn registered(text: &str, shape: Shape) -> Result<Option<Vec<String>>, String> {
    let command = match shape {
        Shape::NoServer => None,
        Shape::Toml => {
            let document = parse_toml(text)?;
            let all = document.get(servers_key(shape)).and_then(Item::as_table_like);
            all.and_then(|all| all.get(name(|it| all.contains_key(it)))?.as_table_like()).map(toml_command)
        }
        _ => {
            let (_root, top) = json::parse(text)?;
            let all = servers(&top, shape);
            all.and_then(|all| all.object_value(name(|it| all.get(it).is_some()))).as_ref().map(json_command)
        }
    };
    Ok(command.filter(|command| own_arguments(command).is_some()))
}

/// An entry to which the person has added something stays, without our options.
pub(crate) fn unregister(text: &str, shape: Shape, owner: FileOwner<'_>) -> Result<String, String> {
    let Some(command) = registered(text, shape)? else { return Ok(text.into()) };
    // Behind a launcher, it is the person's own work.
    let Some(own) = own_arguments(&command).filter(|own| own.len() + 1 == command.len()) else {
        return Ok(text.into());
    };
    let (key, kept) = (servers_key(shape), others_arguments(own, owner));
    if let Shape::Toml = shape {
        let mut document = parse_toml(text)?;
        let Some(all) = document[key].as_table_like_mut() else { return Ok(text.into()) };
        let name = name(|it| all.contains_key(it));
        match all.get_mut(name).and_then(Item::as_table_like_mut) {
            Some(entry) if !kept.is_empty() || entry.iter().any(|(key, _)| !OWN_KEYS.contains(&key)) => {
                set_toml_command(entry, &command[0], &kept);
            }
            _ => drop(all.remove(name)),
        }
        return Ok(Some(document.to_string()).filter(|left| !left.trim().is_empty()).unwrap_or_default());
    }
    let (root, top) = json::parse(text)?;
    let Some(all) = servers(&top, shape) else { return Ok(text.into()) };
    let name = name(|it| all.get(it).is_some());
    let is_only_ours = |entry: &CstObject| {
        let is_plain = entry.object_value("command").is_none() && words(entry, "tools").iter().all(|tool| tool == "*");
        is_plain
            && kept.is_empty()
            && entry.properties().len() == OWN_KEYS.iter().filter_map(|key| entry.get(key)).count()
    };
    match all.object_value(name).filter(|entry| !is_only_ours(entry)) {
        Some(entry) => set_json_command(&entry, shape, &command[0], &kept),
        None => all.get(name).into_iter().for_each(|property| property.remove()),
    }
    json::remove_if_empty(&top, key);
    Ok(json::what_is_left(&root))
}
