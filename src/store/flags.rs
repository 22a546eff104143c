//! Flags: which ones the server knows, what they may hold, and what they mean.

use serde_json::{Map, Value};

use super::paths;
use crate::root::is_name;
use crate::text::paths::is_absolute;
use crate::text::paths::with_slash;
use crate::text::scalar::{boolean, is_truthy};

pub(crate) const PHASES: [&str; 6] = ["discussion", "exploration", "planning", "implementation", "check", "review"];
const MAX_NAME_CHARS: usize = 100;
const MAX_VALUE_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FlagScope {
    Project,
    Global,
}

#[derive(Clone, Copy)]
enum FlagKind {
    Switch,
    Choice(&'static [&'static str]),
    Folder,
    Text,
    Phases,
    Consent,
    Handoff,
    Record,
    Expression,
}

pub(crate) struct Flag {
    pub name: &'static str,
    /// The one scope in which the flag may be set, or `None` if it may be set in both.
    pub only: Option<FlagScope>,
    kind: FlagKind,
    pub default: &'static str,
    pub meaning: &'static str,
}

const fn flag(
    name: &'static str,
    only: Option<FlagScope>,
    kind: FlagKind,
    default: &'static str,
    meaning: &'static str,
) -> Flag {
    Flag { name, only, kind, default, meaning }
}

pub(crate) const KNOWN: &[Flag] = &[
    flag(
        "content-format",
        None,
        FlagKind::Choice(&["none", "plain", "mime"]),
        "none",
        "How documents are joined: none, plain (a heading each) or mime.",
    ),
    flag(
        "content-style",
        None,
        FlagKind::Choice(&["plain", "headings", "full"]),
        "plain",
        "Markdown marks in templates: plain, headings, or full.",
    ),
    flag(
        "format-resource",
        None,
        FlagKind::Switch,
        "false",
        "Templates refer to content by get_content calls, not URIs.",
    ),
    flag("format-command", None, FlagKind::Switch, "false", "Templates refer to commands in prompt form, not by URIs."),
    flag(
        "workflow",
        None,
        FlagKind::Phases,
        "false",
        "Follow a workflow: true, or a list of phases with discussion and implementation.",
    ),
    flag(
        "workflow-file",
        None,
        FlagKind::Text,
        ".guide.yaml",
        "The workflow state file; may hold {project-name}, {project-key}, {project-hash}.",
    ),
    flag(
        "workflow-consent",
        None,
        FlagKind::Consent,
        "true",
        "Where the user must agree: true, false, or a map of phase to entry and exit.",
    ),
    flag("path-documents", None, FlagKind::Folder, ".todo/", "The folder for working documents."),
    flag("path-export", None, FlagKind::Folder, "by agent", "The folder for exports that are given a bare file name."),
    flag(
        "handoff-context",
        None,
        FlagKind::Handoff,
        "false",
        "Keep a hand-off file: true (context.json), or a relative file name.",
    ),
    flag(
        "guide-development",
        None,
        FlagKind::Switch,
        "false",
        "Accepted for the Python program; edits always show at once here.",
    ),
    flag("onboarded", Some(FlagScope::Project), FlagKind::Switch, "false", "Silences the onboarding hint."),
    flag("openspec", Some(FlagScope::Project), FlagKind::Switch, "false", "Turns on the OpenSpec commands and checks."),
    flag(
        "openspec-state",
        Some(FlagScope::Global),
        FlagKind::Record,
        "unset",
        "The last check of the OpenSpec program; the server keeps it.",
    ),
    flag(
        "autoupdate",
        Some(FlagScope::Global),
        FlagKind::Switch,
        "true",
        "Accepted for the Python program; the built-in library needs no update.",
    ),
    flag(
        "allow-client-info",
        Some(FlagScope::Global),
        FlagKind::Switch,
        "false",
        "Asks the agent about its system, user and git remotes.",
    ),
    flag("mcp-skills", Some(FlagScope::Global), FlagKind::Switch, "false", "Advertises the skills extensions."),
    flag(
        "start-content",
        None,
        FlagKind::Expression,
        "unset",
        "Content that hooks give when a context starts, such as guidelines.",
    ),
    flag(
        "hook-hold",
        None,
        FlagKind::Switch,
        "true",
        "Hooks hold a write, and a run's end, until its rules have been read.",
    ),
];

pub(crate) fn known(name: &str) -> Option<&'static Flag> {
    KNOWN.iter().find(|flag| flag.name == name)
}

/// Returns the known flag of which `name` is probably a misspelling.
pub(crate) fn near_miss(name: &str) -> Option<&'static str> {
    let typed = String::from_iter(name.chars().take(MAX_NAME_CHARS)).to_lowercase().replace('_', "-");
    crate::text::wording::closest(&typed, KNOWN.iter().map(|flag| flag.name), 0.8).filter(|closest| *closest != name)
}

fn normalise(kind: Option<FlagKind>, value: &Value) -> Value {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => return value.clone(),
    };
    match kind {
        Some(FlagKind::Folder) if !text.trim().is_empty() => with_slash(&text.trim().replace('\\', "/")).into(),
        Some(FlagKind::Choice(_)) => text.trim().to_ascii_lowercase().into(),
        Some(FlagKind::Folder | FlagKind::Text) => text.into(),
        _ => boolean(&text).map_or(text.into(), Value::Bool),
    }
}

/// The value to store, or what is wrong with it.
pub(crate) fn validate(name: &str, value: &Value, scope: FlagScope) -> Result<Value, String> {
    if !is_name(name, MAX_NAME_CHARS) {
        return Err(format!("a flag's name is 1 to {MAX_NAME_CHARS} letters, digits, `_` or `-`"));
    }
    if value.to_string().len() > MAX_VALUE_BYTES {
        return Err(format!("a flag's value is at most {MAX_VALUE_BYTES} bytes"));
    }
    let flag = known(name);
    match flag.and_then(|flag| flag.only).filter(|only| *only != scope) {
        Some(FlagScope::Project) => return Err(format!("{name} belongs to one project; use set_project_flag")),
        Some(FlagScope::Global) => return Err(format!("{name} belongs to all projects; use set_feature_flag")),
        None => {}
    }
    let kind = flag.map(|flag| flag.kind);
    let value = normalise(kind, value);
    let is_moment = |value: &Value| *value == "entry" || *value == "exit";
    let is_texts =
        |value: &Value| value.is_string() || value.as_array().is_some_and(|items| items.iter().all(Value::is_string));
    let (fits, expected) = match (kind, &value) {
        (None, Value::Object(map)) => (map.values().all(is_texts), "a map of texts or lists of text".into()),
        (None, _) => (value.is_boolean() || is_texts(&value), "true, false, text, or a list or map of text".into()),
        (Some(FlagKind::Switch), _) => (value.is_boolean(), "true or false".into()),
        (Some(FlagKind::Choice(choices)), _) => {
            (choices.iter().any(|choice| value == *choice), format!("one of {}", choices.join(", ")))
        }
        (Some(FlagKind::Folder), _) => (
            value.as_str().is_some_and(|path| paths::check(path).is_ok()),
            "a folder without `..`, outside system folders".into(),
        ),
        (Some(FlagKind::Text), _) => (value.as_str().is_some_and(|text| !text.trim().is_empty()), "a file name".into()),
        (Some(FlagKind::Expression), _) => {
            (value.is_string() || value == false, "an expression, such as guidelines, or false".into())
        }
        (Some(FlagKind::Phases), _) => {
            let fits = |phases: &Vec<Value>| {
                phases.iter().all(|phase| PHASES.iter().any(|known| phase == known))
                    && ["discussion", "implementation"].iter().all(|needed| phases.iter().any(|phase| phase == needed))
            };
            let expected =
                format!("true, false, or a list from {} that has discussion and implementation", PHASES.join(", "));
            (value.is_boolean() || value.as_array().is_some_and(fits), expected)
        }
        (Some(FlagKind::Consent), _) => {
            let fits = |(phase, when): (&String, &Value)| {
                PHASES.contains(&phase.as_str())
                    && (is_moment(when) || when.as_array().is_some_and(|when| when.iter().all(is_moment)))
            };
            (
                value.is_boolean() || value.as_object().is_some_and(|map| map.iter().all(fits)),
                "true, false, or a map of phase to entry, exit or both".into(),
            )
        }
        (Some(FlagKind::Handoff), _) => {
            let fits = |path: &str| {
                paths::check(path).is_ok() && !is_absolute(path) && !path.starts_with('~') && !path.ends_with('/')
            };
            (
                value.is_boolean() || value.as_str().is_some_and(fits),
                "true, false, or a relative file name without `..` or `~`".into(),
            )
        }
        (Some(FlagKind::Record), _) => {
            (value.as_object().is_some_and(|map| map.values().all(Value::is_string)), "a map of texts".into())
        }
    };
    if fits { Ok(value) } else { Err(format!("{name} takes {expected}")) }
}

/// As `validate`, for a repository's project file: it sets no global flag, and names no path. [SHARE-3]
pub(crate) fn validate_shared(name: &str, value: &Value) -> Result<Value, String> {
    let is_personal = |flag: &Flag| {
        flag.only == Some(FlagScope::Global)
            || matches!(flag.kind, FlagKind::Folder | FlagKind::Text | FlagKind::Handoff)
    };
    let is_setting = name == "docroot" || name.ends_with("-limit") || name.ends_with("_paths");
    if known(name).is_some_and(is_personal) || is_setting {
        return Err(format!("a repository can't set the flag `{name}`; each person sets it in their own config.yaml"));
    }
    validate(name, value, FlagScope::Project).map_err(|reason| format!("the flag `{name}` is not valid; {reason}"))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flags(pub Map<String, Value>);

impl Flags {
    /// Reads flags from the stored file, and normalises values that a person may have typed by hand.
    pub fn stored(map: &Value) -> Self {
        let set = map.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        Self(set.map(|(name, value)| (name.clone(), normalise(known(name).map(|flag| flag.kind), value))).collect())
    }

    pub fn overlaid(&self, over: &Self) -> Self {
        Self(self.0.iter().chain(&over.0).map(|(name, value)| (name.clone(), value.clone())).collect())
    }

    pub fn get(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }

    pub fn is_on(&self, name: &str) -> bool {
        is_truthy(self.get(name))
    }

    /// A text flag's value, or its default.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).as_str().or_else(|| Some(known(name)?.default)).unwrap_or_default()
    }

    /// The enabled workflow phases; none when the workflow is off.
    pub fn phases(&self) -> Vec<&str> {
        match self.get("workflow") {
            Value::Bool(true) => PHASES.into(),
            Value::Array(phases) => phases.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether `requires-<name>: <wanted>` holds.
    pub fn meets(&self, name: &str, wanted: &Value) -> bool {
        match (wanted, self.get(name)) {
            (Value::Bool(wanted), _) => *wanted == self.is_on(name),
            (Value::Array(wanted), _) if name == "workflow" => {
                self.phases().iter().any(|phase| wanted.iter().any(|item| item == phase))
            }
            (Value::Array(wanted), Value::Array(held)) => held.iter().any(|item| wanted.contains(item)),
            (Value::Array(wanted), Value::Object(held)) => held.keys().any(|key| wanted.iter().any(|item| item == key)),
            (Value::Array(wanted), held) => wanted.iter().any(|item| normalise(None, item) == *held),
            (wanted, held) => wanted == held || normalise(None, wanted) == *held,
        }
    }
}
