//! Writes values as YAML that versions 1.1 and 1.2 read alike. [DOC-5]

use serde_json::Value;

/// A map, in block style, ending in a newline.
pub fn to_block(value: &Value) -> String {
    value.as_object().into_iter().flatten().map(|(key, value)| entry(key, value, 0) + "\n").collect()
}

/// `key: value` in block style, for a key at column `indent`.
pub(crate) fn entry(key: &str, value: &Value, indent: usize) -> String {
    format!("{}:{}", string(key), after_colon(value, indent))
}

pub(crate) fn after_colon(value: &Value, indent: usize) -> String {
    let margin = " ".repeat(indent);
    match value {
        Value::Object(map) if !map.is_empty() => {
            map.iter().map(|(key, value)| format!("\n{margin}  {}", entry(key, value, indent + 2))).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(|item| format!("\n{margin}- {}", inline(item))).collect()
        }
        _ => format!(" {}", inline(value)),
    }
}

/// Writes a value on one line, for a place outside brackets.
pub(crate) fn inline(value: &Value) -> String {
    value.as_str().map_or_else(|| flow(value), string)
}

/// Writes a value on one line, in the flow style that is also valid JSON.
pub(crate) fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            format!(
                "{{{}}}",
                map.iter()
                    .map(|(key, value)| format!("{}: {}", quoted(key), flow(value)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

pub(crate) fn string(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/' || c == '_')
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " _-./+,()".contains(c))
        && crate::text::yaml::load::resolve(text).is_string();
    if is_plain { text.into() } else { quoted(text) }
}

/// Quotes a string using only ASCII, so that the file reads the same in any locale.
pub(crate) fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            ' '..='~' => out.push(c),
            '\0'..='\u{ffff}' => out.push_str(&format!("\\u{:04X}", u32::from(c))),
            _ => out.push_str(&format!("\\U{:08X}", u32::from(c))),
        }
    }
    out + "\""
}
