//! Edits a host's JSON, and keeps everything else, comments too.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

/// Comments and trailing commas, and none of the parser's other liberties.
pub(crate) fn parse(text: &str) -> Result<(CstRootNode, CstObject), String> {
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
    let top = root.object_value_or_create().ok_or("it is not an object")?;
    Ok((root, top))
}

/// The text after a removal; empty if nothing is left, not even a comment.
pub(crate) fn what_is_left(root: &CstRootNode) -> String {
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
