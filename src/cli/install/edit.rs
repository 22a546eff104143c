//! Adds the server `guide` to a JSON or TOML text, and keeps everything else, comments too.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use toml_edit::{DocumentMut, Item, Table};

use crate::hosts::Shape;

const NAME: &str = "guide";

/// An earlier entry is often named after the program. It is taken over, not doubled.
fn name(exists: impl Fn(&str) -> bool) -> &'static str {
    if exists("mcp-guide") && !exists(NAME) { "mcp-guide" } else { NAME }
}

/// The arguments that an earlier entry passed to mcp-guide, and each option that they lack.
/// What stands before the program's name was for a launcher such as `uvx`.
fn arguments(command: Option<String>, earlier: Vec<String>, options: &[Vec<String>]) -> Result<Vec<String>, String> {
    let words: Vec<String> = command.into_iter().chain(earlier).collect();
    let is_program = |word: &String| crate::text::paths::file_name(word).starts_with("mcp-guide");
    let mut kept = match words.iter().position(is_program) {
        Some(at) => words[at + 1..].iter().skip_while(|word| is_program(word)).cloned().collect(),
        None if words.is_empty() => Vec::new(),
        None => return Err(format!("its server `{NAME}` is another program; rename or remove that one")),
    };
    for option in options {
        if !kept.iter().any(|word: &String| word.split('=').next() == option.first().map(String::as_str)) {
            kept.extend_from_slice(option);
        }
    }
    Ok(kept)
}

pub fn register(text: &str, shape: Shape, command: &str, options: &[Vec<String>]) -> Result<String, String> {
    match shape {
        Shape::Json { servers, kind } => json(text, servers, |entry| {
            let arguments = arguments(words(entry, "command").pop(), words(entry, "args"), options)?;
            kind.into_iter().for_each(|kind| set(entry, "type", &[kind.into()], false));
            set(entry, "command", &[command.into()], false);
            set(entry, "args", &arguments, true);
            Ok(())
        }),
        Shape::Opencode => json(text, "mcp", |entry| {
            let arguments = arguments(None, words(entry, "command"), options)?;
            set(entry, "type", &["local".into()], false);
            set(entry, "command", &[vec![command.into()], arguments].concat(), true);
            Ok(())
        }),
        Shape::Toml => toml(text, command, options),
    }
}

fn json(text: &str, servers: &str, fill: impl FnOnce(&CstObject) -> Result<(), String>) -> Result<String, String> {
    // Comments and trailing commas, and none of the parser's other liberties.
    let strict = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &strict).map_err(|error| format!("it does not parse: {error}"))?;
    let entry = root.object_value_or_create().and_then(|top| {
        top.object_value_or_create(servers)
            .and_then(|all| all.object_value_or_create(name(|name| all.get(name).is_some())))
    });
    let entry = entry.ok_or_else(|| format!("it, its `{servers}` or its `{NAME}` is not an object"))?;
    if entry.get("url").is_some() {
        return Err(format!("its server `{NAME}` is a remote one; rename or remove that one"));
    }
    fill(&entry)?;
    Ok(root.to_string())
}

/// A property's text, or the texts of its list.
fn words(entry: &CstObject, key: &str) -> Vec<String> {
    let Some(value) = entry.get(key).and_then(|property| property.value()) else { return Vec::new() };
    let nodes = value.as_array().map_or_else(|| vec![value.clone()], |list| list.elements());
    nodes.iter().filter_map(|node| node.as_string_lit()?.decoded_value().ok()).collect()
}

fn set(entry: &CstObject, key: &str, wanted: &[String], is_list: bool) {
    let mut values = wanted.iter().cloned().map(CstInputValue::String);
    let value =
        if is_list { CstInputValue::Array(values.collect()) } else { values.next().unwrap_or(CstInputValue::Null) };
    let held = words(entry, key);
    match (entry.get(key), entry.array_value(key)) {
        (Some(_), _) if held == wanted => {}
        // Appending keeps the comments inside the list.
        (_, Some(list)) if is_list && wanted.starts_with(&held) => {
            wanted[held.len()..].iter().for_each(|word| drop(list.append(word.as_str().into())))
        }
        (Some(property), _) => property.set_value(value),
        (None, _) => drop(entry.append(key, value)),
    }
}

fn toml(text: &str, command: &str, options: &[Vec<String>]) -> Result<String, String> {
    let mut document: DocumentMut = text.parse().map_err(|error| format!("it does not parse: {error}"))?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(implicit)).as_table_like_mut();
    let entry = servers.and_then(|servers| {
        servers.entry(name(|name| servers.contains_key(name))).or_insert(toml_edit::table()).as_table_like_mut()
    });
    let entry = entry
        .filter(|entry| !entry.contains_key("url"))
        .ok_or_else(|| format!("its `mcp_servers.{NAME}` is not the table of a local server"))?;
    let earlier: Vec<String> = entry
        .get("args")
        .and_then(Item::as_array)
        .into_iter()
        .flatten()
        .filter_map(|word| Some(word.as_str()?.into()))
        .collect();
    let earlier_command = entry.get("command").and_then(Item::as_str).map(String::from);
    let arguments = arguments(earlier_command.clone(), earlier.clone(), options)?;
    let mut set = |key: &str, mut value: toml_edit::Value| {
        let slot = entry.entry(key).or_insert(Item::None);
        slot.as_value().into_iter().for_each(|old| value.decor_mut().clone_from(old.decor()));
        *slot = Item::Value(value);
    };
    if earlier_command.as_deref() != Some(command) {
        set("command", command.into());
    }
    if earlier != arguments {
        set("args", toml_edit::Array::from_iter(arguments).into());
    }
    Ok(document.to_string())
}
