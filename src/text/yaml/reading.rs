//! Takes typed values out of a YAML file that a person wrote, and says what is wrong at which line.

use serde_json::{Map, Value};

use super::load::{Parsed, parse_cheaply};
use crate::text::scalar::texts;
use crate::text::wording::suggest;

/// Finding a key's line costs a pass over its map, so only this many wrong keys of one map are named.
const MAX_NAMED_KEYS: usize = 100;

/// A line, and what is wrong there. The fix follows a semicolon.
pub(crate) type FileFault = (usize, String);

/// Reads a map of `key: value` lines, which may be empty.
pub(crate) fn parse_map(text: &str) -> Result<Parsed, FileFault> {
    let not_yaml = |reason: &str| {
        let fix = "indent with spaces, close each bracket, and put what holds `:`, `*`, `{` or `\\` in 'single quotes'";
        format!("it is not valid YAML ({reason}); {fix}")
    };
    let parsed = parse_cheaply(text).map_err(|error| (error.line, not_yaml(&error.reason.replace(';', ","))))?;
    match &parsed.value {
        Value::Null | Value::Object(_) => Ok(parsed),
        _ => Err((parsed.layout.line, "it is not a map; write `key: value` lines".into())),
    }
}

/// Takes values out of a file, and keeps what is wrong with them.
pub(crate) struct Reading<'a> {
    pub text: &'a str,
    pub parsed: &'a Parsed,
    pub faults: Vec<FileFault>,
}

impl<'a> Reading<'a> {
    pub(crate) fn value(&self, path: &[&str]) -> &'a Value {
        path.iter().fold(&self.parsed.value, |value, key| &value[key])
    }

    pub(crate) fn fault(&mut self, path: &[&str], reason: String) {
        self.faults.push((self.parsed.layout.line_of(path), reason));
    }

    /// Its keys must be among `known`, if there are any.
    pub(crate) fn map(&mut self, path: &[&str], known: &[&str]) -> Vec<&'a str> {
        let value = self.value(path);
        if !value.is_object() && !value.is_null() {
            self.fault(path, format!("`{}` is not a map; write `key: value` lines below it", path.join(".")));
        }
        let (keys, unknown): (Vec<&str>, Vec<&str>) = (value.as_object().into_iter().flat_map(Map::keys))
            .map(String::as_str)
            .partition(|key| known.is_empty() || known.contains(key));
        if let Some(first) = unknown.get(MAX_NAMED_KEYS) {
            let more = unknown.len() - MAX_NAMED_KEYS;
            self.fault(&[path, &[first]].concat(), format!("{more} more keys are unknown; correct or remove them"));
        }
        for key in unknown.into_iter().take(MAX_NAMED_KEYS) {
            let reason = format!(
                "the key `{key}` is unknown; correct or remove it.{}",
                suggest(&key.to_lowercase(), known.iter().copied())
            );
            self.fault(&[path, &[key]].concat(), reason.trim_end_matches('.').into());
        }
        for child in self.parsed.layout.at(path).map(|layout| layout.repeated()).unwrap_or_default() {
            self.faults.push((
                child.line,
                format!("the key `{}` is given twice, and the last counts; join the two", child.key),
            ));
        }
        keys
    }

    pub(crate) fn list(&mut self, path: &[&str]) -> Option<Vec<String>> {
        let items = texts(self.value(path));
        if items.is_none() {
            self.fault(path, format!("`{}` is not a list of text; write it as [a, b]", path.join(".")));
        }
        items
    }

    /// As it is written: `ref: 1.10` is not the number 1.1.
    pub(crate) fn word(&mut self, path: &[&str]) -> Option<String> {
        match self.value(path) {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            Value::Number(_) | Value::Bool(_) => Some(self.text.get(self.parsed.layout.at(path)?.span.clone())?.into()),
            Value::Array(_) | Value::Object(_) => {
                self.fault(path, format!("`{}` is not text; give one value", path.join(".")));
                None
            }
        }
    }
}
