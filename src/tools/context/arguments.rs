//! A tool's parameters: their schema, and reading what hosts really send. [HOST-1] [HOST-2]

use serde_json::{Map, Value, json};

use crate::content::view::scene::Notes;
use crate::project::failure::Failure;
use crate::text::scalar::{boolean, text, texts};
use crate::text::wording::suggest;
use crate::text::yaml;

pub(crate) const MAX_TEXT_BYTES: usize = 16 << 10;
pub(crate) const MAX_LIST_ITEMS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    /// Text of any size, for which `""` and `"null"` mean themselves.
    Verbatim,
    Choice(&'static [&'static str]),
    Boolean,
    Integer,
    Number,
    Texts,
    Object,
    Objects,
    /// Any JSON value, `null` included. The schema declares it as a string.
    Any,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub required: bool,
    pub about: &'static str,
    pub shown: Shown,
}

/// Which callers see a parameter in the schema. A hidden parameter is still read if it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shown {
    Always,
    ToWriters,
    Never,
}

pub(crate) const fn optional(name: &'static str, kind: Kind, about: &'static str) -> Parameter {
    Parameter { name, kind, required: false, about, shown: Shown::Always }
}

pub(crate) const fn required(name: &'static str, kind: Kind, about: &'static str) -> Parameter {
    Parameter { required: true, ..optional(name, kind, about) }
}

impl Parameter {
    pub(crate) const fn writing(self) -> Self {
        Self { shown: Shown::ToWriters, ..self }
    }

    pub(crate) const fn hidden(self) -> Self {
        Self { shown: Shown::Never, ..self }
    }

    pub(crate) fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Kind::Text | Kind::Verbatim | Kind::Any => json!({"type": "string"}),
            Kind::Choice(choices) => json!({"type": "string", "enum": choices}),
            Kind::Boolean => json!({"type": "boolean"}),
            Kind::Integer => json!({"type": "integer"}),
            Kind::Number => json!({"type": "number"}),
            Kind::Texts => json!({"type": "array", "items": {"type": "string"}}),
            Kind::Object => json!({"type": "object"}),
            Kind::Objects => json!({"type": "array", "items": {"type": "object"}}),
        };
        if !self.about.is_empty() {
            schema["description"] = self.about.into();
        }
        schema
    }

    fn is_unset(&self, value: &Value) -> bool {
        match self.kind {
            Kind::Any => false,
            _ if self.required || self.kind == Kind::Verbatim => value.is_null(),
            _ => is_unset(value),
        }
    }

    fn convert(&self, value: &Value) -> Result<Value, String> {
        let unpacked = || value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let nested =
            || unpacked().filter(|inner| inner.is_array() || inner.is_object()).unwrap_or_else(|| value.clone());
        let number = || value.as_f64().or_else(|| unpacked()?.as_f64());
        let short = |text: &String| text.len() <= MAX_TEXT_BYTES;
        match self.kind {
            Kind::Text => text(value)
                .filter(short)
                .map(Value::from)
                .ok_or_else(|| format!("text of at most {MAX_TEXT_BYTES} bytes")),
            // Some hosts parse a JSON file's text before sending it, so other values are turned back into text.
            Kind::Verbatim => Ok(text(value).unwrap_or_else(|| value.to_string()).into()),
            Kind::Choice(choices) => {
                let chosen = choices
                    .iter()
                    .find(|choice| value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case(choice)));
                chosen.map(|choice| Value::from(*choice)).ok_or_else(|| format!("one of {}", choices.join(", ")))
            }
            Kind::Boolean => {
                text(value).and_then(|text| boolean(&text)).map(Value::from).ok_or_else(|| "true or false".into())
            }
            Kind::Integer => number()
                .filter(|n| n.fract() == 0.0 && *n >= 0.0)
                .map(|n| Value::from(n as u64))
                .ok_or_else(|| "a whole number, not negative".into()),
            Kind::Number => number().map(Value::from).ok_or_else(|| "a number".into()),
            Kind::Texts => {
                let fits = |items: &Vec<String>| items.len() <= MAX_LIST_ITEMS && items.iter().all(short);
                // Models also write a list as Python does, or with no quotes.
                let given = nested();
                let is_list = |text: &&str| {
                    text.starts_with("['")
                        || text.starts_with("[\"")
                        || (text.starts_with('[') && text.ends_with(']') && text.contains(", "))
                };
                let read = |text| {
                    yaml::parse_cheaply(text).ok().filter(|it| it.value.is_array()).and_then(|it| texts(&it.value))
                };
                given
                    .as_str()
                    .map(str::trim)
                    .filter(is_list)
                    .map_or_else(|| texts(&given), read)
                    .filter(fits)
                    .map(Value::from)
                    .ok_or_else(|| format!("a list of at most {MAX_LIST_ITEMS} texts"))
            }
            Kind::Object => Some(nested()).filter(Value::is_object).ok_or_else(|| "an object".into()),
            Kind::Objects => Some(nested())
                .filter(|list| list.as_array().is_some_and(|items| items.iter().all(Value::is_object)))
                .ok_or_else(|| "a list of objects".into()),
            Kind::Any if *value == "null" => Ok(Value::Null),
            Kind::Any => Ok(nested()),
        }
    }
}

/// The ways in which hosts send an optional argument that the model did not set.
pub(crate) fn is_unset(value: &Value) -> bool {
    value.is_null()
        || *value == ""
        || *value == "null"
        || value.as_array().is_some_and(|items| items.len() == 1 && items[0] == "null")
}

/// An argument, from under the wrapper `args` or from beside it.
pub(crate) fn given<'a>(arguments: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    match arguments.get("args") {
        Some(Value::Object(wrapped)) => wrapped.get(name).or_else(|| arguments.get(name).filter(|_| name != "args")),
        _ => arguments.get(name),
    }
}

/// The names of the arguments that are set, and that no parameter has.
pub(crate) fn unknown<'a>(
    parameters: &'a [Parameter],
    arguments: &'a Map<String, Value>,
) -> impl Iterator<Item = &'a str> {
    let wrapped = arguments.get("args").and_then(Value::as_object);
    let flat = arguments.iter().filter(move |(name, _)| wrapped.is_none() || *name != "args");
    let set = flat.chain(wrapped.into_iter().flatten()).filter(|(_, value)| !is_unset(value));
    set.map(|(name, _)| name.as_str())
        .filter(|name| *name != "session_id" && parameters.iter().all(|parameter| parameter.name != *name))
}

/// Arguments in their declared types.
#[derive(Debug, Default)]
pub(crate) struct Arguments(Vec<(&'static str, Value)>);

impl Arguments {
    pub(crate) fn read(
        parameters: &[Parameter],
        arguments: &Map<String, Value>,
        notes: &Notes,
    ) -> Result<Self, Failure> {
        let mut read = Vec::new();
        for parameter in parameters {
            match given(arguments, parameter.name).filter(|value| !parameter.is_unset(value)) {
                Some(value) => {
                    let value = parameter
                        .convert(value)
                        .map_err(|wanted| Failure::argument(parameter.name, format_args!("it must be {wanted}")))?;
                    read.push((parameter.name, value));
                }
                None if parameter.required => return Err(Failure::argument(parameter.name, "it is required")),
                None => {}
            }
        }
        for name in unknown(parameters, arguments) {
            notes.add(format!(
                "Ignored the unknown argument `{name:.60}`.{}",
                suggest(name, parameters.iter().map(|parameter| parameter.name))
            ));
        }
        Ok(Self(read))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(held, _)| *held == name).map(|(_, value)| value)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    /// Returns a required text argument. `read` has already checked that it is present.
    pub(crate) fn word(&self, name: &str) -> &str {
        self.text(name).unwrap_or_default()
    }

    pub(crate) fn filled(&self, name: &str) -> Result<&str, Failure> {
        self.text(name).filter(|text| !text.trim().is_empty()).ok_or_else(|| Failure::argument(name, "it is blank"))
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.get(name) == Some(&Value::Bool(true))
    }

    /// Whether a boolean argument is explicitly false. This is for arguments that default to true.
    pub(crate) fn is_off(&self, name: &str) -> bool {
        self.get(name) == Some(&Value::Bool(false))
    }

    pub(crate) fn texts(&self, name: &str) -> Option<Vec<String>> {
        texts(self.get(name)?)
    }
}
