//! Edits a host's JSON, and keeps everything else, comments too.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use serde_json::value::RawValue;

use super::one_line::keep_on_one_line;

/// A syntax tree takes about a hundred times its text, and hosts keep megabytes of history in their settings.
const MAX_WHOLE_BYTES: usize = 256 << 10;
/// The keys at the top that any command reads or writes.
const USED_KEYS: [&str; 11] = [
    "mcpServers",
    "servers",
    "context_servers",
    "mcp",
    "hooks",
    "mcp-guide",
    "guide",
    "version",
    "disableAllHooks",
    "hooksConfig",
    "allowManagedHooksOnly",
];

pub(crate) struct JsonFile<'a> {
    root: CstRootNode,
    /// The text that was parsed.
    first: Cow<'a, str>,
    /// Runs of properties that were not parsed. One property stands in for each.
    kept: Vec<&'a str>,
}

fn stand_in(number: usize) -> String {
    format!("\"\\u0000kept {number}\":0")
}

impl fmt::Display for JsonFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = keep_on_one_line(&self.first, &self.root.to_string());
        let mut rest = text.as_str();
        for (number, kept) in self.kept.iter().enumerate() {
            let (before, after) = rest.split_once(&stand_in(number)).ok_or(fmt::Error)?;
            write!(f, "{before}{kept}")?;
            rest = after;
        }
        f.write_str(rest)
    }
}

/// Only plain JSON is cut down, since only that is checked without a tree.
fn without_bulk(text: &str) -> (Cow<'_, str>, Vec<&str>) {
    let is_bulky = text.len() > MAX_WHOLE_BYTES && !text.contains("\\u0000kept");
    let Some(top) = is_bulky.then(|| serde_json::from_str::<BTreeMap<&str, &RawValue>>(text).ok()).flatten() else {
        return (text.into(), Vec::new());
    };
    let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let mut properties = Vec::from_iter(
        top.iter()
            .map(|(key, value)| (offset(key) - 1, offset(value.get()) + value.get().len(), USED_KEYS.contains(key))),
    );
    properties.sort_unstable();
    // A key that is given twice has the place of its first and the value of its last.
    if properties.windows(2).any(|pair| text.get(pair[0].1..pair[1].0).is_none_or(|between| between.trim() != ",")) {
        return (text.into(), Vec::new());
    }
    let (mut short, mut kept, mut done) = (String::new(), Vec::new(), 0);
    for run in properties.chunk_by(|a, b| a.2 == b.2).filter(|run| !run[0].2) {
        let (start, end) = (run[0].0, run[run.len() - 1].1);
        short.extend([&text[done..start], &stand_in(kept.len())]);
        kept.push(&text[start..end]);
        done = end;
    }
    ((short + &text[done..]).into(), kept)
}

/// Comments and trailing commas, and none of the parser's other liberties.
pub(crate) fn parse(text: &str) -> Result<(JsonFile<'_>, CstObject), String> {
    let (text, kept) = without_bulk(text);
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
    let root = CstRootNode::parse(&text, &strict).map_err(|error| format!("it does not parse: {error}"))?;
    let top = root.object_value_or_create().ok_or("it is not an object")?;
    Ok((JsonFile { root, first: text, kept }, top))
}

/// The text after a removal; empty if nothing is left, not even a comment.
pub(crate) fn what_is_left(root: &JsonFile<'_>) -> String {
    Some(root.to_string()).filter(|text| String::from_iter(text.split_whitespace()) != "{}").unwrap_or_default()
}

/// Removes an object or a list that holds nothing, not even a comment.
pub(crate) fn remove_if_empty(object: &CstObject, key: &str) {
    let is_empty = |text: String| matches!(String::from_iter(text.split_whitespace()).as_str(), "{}" | "[]");
    if let Some(property) = object.get(key).filter(|it| it.value().is_some_and(|value| is_empty(value.to_string()))) {
        property.remove();
    }
}

pub(crate) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => {
            CstInputValue::Object(map.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

/// A property's text, or the texts of its list.
pub(crate) fn words(entry: &CstObject, key: &str) -> Vec<String> {
    let Some(value) = entry.get(key).and_then(|property| property.value()) else { return Vec::new() };
    let nodes = value.as_array().map_or_else(|| vec![value.clone()], |list| list.elements());
    nodes.iter().filter_map(|node| node.as_string_lit()?.decoded_value().ok()).collect()
}

pub(crate) fn set_text(entry: &CstObject, key: &str, wanted: &str) {
    match entry.get(key) {
        Some(_) if words(entry, key) == [wanted] => {}
        Some(property) => property.set_value(wanted.into()),
        None => drop(entry.append(key, wanted.into())),
    }
}

pub(crate) fn set_list(entry: &CstObject, key: &str, wanted: &[String]) {
    let (value, held) = (input(&wanted.into()), words(entry, key));
    match (entry.get(key), entry.array_value(key)) {
        // Appending keeps the comments inside the list.
        (_, Some(list)) if wanted.starts_with(&held) => {
            wanted[held.len()..].iter().for_each(|word| drop(list.append(word.as_str().into())))
        }
        (Some(property), _) => property.set_value(value),
        (None, _) => drop(entry.append(key, value)),
    }
}
