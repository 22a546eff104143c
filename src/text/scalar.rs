//! Values as people type them.

use serde_json::Value;

/// A scalar as text: `name: 2024` means the name "2024".
pub(crate) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// A list of scalars. A lone scalar is a list of one, and nothing is an empty list.
pub(crate) fn texts(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(text).collect(),
        other => Some(vec![text(other)?]),
    }
}

/// Every spelling of a boolean that a flag or an argument takes. [HOST-1]
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "on" | "enabled" | "yes" | "1" => Some(true),
        "false" | "off" | "disabled" | "no" | "0" => Some(false),
        _ => None,
    }
}

pub(crate) fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
    }
}

/// A number above 0, or digits with `b`, `kb`, `mb` or `gb` in powers of 1,000.
pub(crate) fn quantity(value: &Value) -> Option<u64> {
    let from_text = |text: &str| {
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let power = ["b", "kb", "mb", "gb"].iter().position(|known| unit.trim().eq_ignore_ascii_case(known));
        digits.parse::<u64>().ok()?.checked_mul(1000_u64.pow(power.or(unit.is_empty().then_some(0))? as u32))
    };
    value.as_u64().or_else(|| from_text(value.as_str()?.trim())).filter(|number| *number > 0)
}
