//! JSON values as templates see them: each list item also has `value`, `first` and `last`.

use std::borrow::Cow;

use serde_json::Value;

use crate::text::scalar::is_truthy;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Datum<'a> {
    Value(&'a Value),
    Item { value: &'a Value, first: bool, last: bool },
    Count(usize),
}

fn boolean(value: bool) -> Datum<'static> {
    Datum::Value(if value { &Value::Bool(true) } else { &Value::Bool(false) })
}

impl<'a> Datum<'a> {
    pub(crate) fn item(items: &'a [Value], at: usize) -> Option<Self> {
        Some(Self::Item { value: items.get(at)?, first: at == 0, last: at + 1 == items.len() })
    }

    pub(crate) fn get(self, key: &str) -> Option<Self> {
        match (self, key) {
            (Self::Item { first, .. }, "first") => Some(boolean(first)),
            (Self::Item { last, .. }, "last") => Some(boolean(last)),
            (Self::Value(Value::Object(map)) | Self::Item { value: Value::Object(map), .. }, _) => {
                map.get(key).map(Self::Value)
            }
            (Self::Item { value, .. }, "value") => Some(Self::Value(value)),
            (Self::Value(Value::Array(items)), "length") => Some(Self::Count(items.len())),
            (Self::Value(Value::Array(items)), index) => match index.parse::<isize>().ok()? {
                from_end @ ..0 => Self::item(items, items.len().checked_add_signed(from_end)?),
                from_start => Self::item(items, from_start.unsigned_abs()),
            },
            _ => None,
        }
    }

    pub(crate) fn is_truthy(self) -> bool {
        match self {
            Self::Value(value) => is_truthy(value),
            Self::Item { .. } => true,
            Self::Count(count) => count > 0,
        }
    }

    pub(crate) fn text(self) -> Cow<'a, str> {
        match self {
            Self::Value(value) | Self::Item { value, .. } => print(value),
            Self::Count(count) => count.to_string().into(),
        }
    }
}

pub(crate) fn print(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Number(number) => number.to_string().into(),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(print).collect::<Vec<_>>().join(", ").into(),
        Value::Object(map) => {
            map.iter().map(|(key, value)| format!("{key}: {}", print(value))).collect::<Vec<_>>().join(", ").into()
        }
    }
}
