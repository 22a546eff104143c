//! A team's workflow: its phases, where consent is needed, and the state file that the agent keeps.
//! The server enforces none of it; it feeds templates.

use serde_json::{Map, Value, json};

use crate::store::flags::Flags;
use crate::store::project::ProjectEntry;
use crate::text::scalar::texts;
use crate::text::yaml::{self, YamlError};

pub(crate) const TEXT_FIELDS: [&str; 4] = ["issue", "plan", "tracking", "description"];

pub(crate) fn state_file(flags: &Flags, project: Option<&ProjectEntry>) -> String {
    let name = flags.text("workflow-file");
    project.map_or(name.into(), |project| {
        name.replace("{project-name}", &project.identity.name)
            .replace("{project-key}", &project.key)
            .replace("{project-hash}", &project.identity.hash)
    })
}

/// The state in a file that the agent sent, or the line that is wrong. [TASK-4]
pub(crate) fn parse_state(text: &str, flags: &Flags) -> Result<Value, YamlError> {
    let parsed = yaml::parse(text.trim_start_matches('\u{feff}'))?;
    let field = |name: &str| {
        parsed
            .value
            .as_object()
            .into_iter()
            .flatten()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map_or(&Value::Null, |(_, value)| value)
    };
    let wrong = |name: &str, reason: String| YamlError { line: parsed.layout.line_of(&[name]), reason };
    let phases = flags.phases();
    let phase = field("phase")
        .as_str()
        .map(|phase| phase.trim().to_lowercase())
        .filter(|phase| phases.contains(&phase.as_str()));
    let mut state =
        json!({"phase": phase.ok_or_else(|| wrong("phase", format!("`phase` must be one of {}", phases.join(", "))))?});
    for name in TEXT_FIELDS {
        state[name] = match field(name) {
            text @ (Value::Null | Value::String(_)) => text.clone(),
            _ => return Err(wrong(name, format!("`{name}` must be text; put it in quotes"))),
        };
    }
    let queue = texts(field("queue")).filter(|_| field("queue").is_array() || field("queue").is_null());
    state["queue"] = queue.ok_or_else(|| wrong("queue", "`queue` must be a list of texts".into()))?.into();
    Ok(state)
}

/// The variable `workflow`; null when the workflow is off.
pub(crate) fn template_view(flags: &Flags, project: Option<&ProjectEntry>, state: &Value) -> Value {
    let enabled = flags.phases();
    if enabled.is_empty() {
        return Value::Null;
    }
    // Exploration stands outside the cycle.
    let cycle: Vec<&str> = enabled.iter().copied().filter(|phase| *phase != "exploration").collect();
    let next = |phase: &str| cycle.iter().position(|other| *other == phase).map(|at| cycle[(at + 1) % cycle.len()]);
    let mut view = json!({"file": state_file(flags, project), "phase_list": enabled, "ordered_phase_list": cycle});
    for phase in &enabled {
        let (entry, exit) = (needs_consent(flags, phase, "entry"), needs_consent(flags, phase, "exit"));
        view[phase] = true.into();
        view["phases"][phase] = json!({"enabled": true, "ordered": next(phase).is_some(), "next": next(phase)});
        view["consent"][phase] = json!({"entry": entry, "exit": exit, "any": entry || exit});
    }
    if let Some(phase) = state["phase"].as_str() {
        state.as_object().unwrap_or(&Map::new()).iter().for_each(|(key, value)| view[key] = value.clone());
        let is_exploratory = state["issue"].as_str().is_some_and(|issue| issue.to_lowercase().starts_with("explor"));
        view["issue_is_exploratory"] = (is_exploratory && phase != "exploration").into();
        view["next"] = next(phase).map_or(Value::Null, |next| json!({"value": next}));
        view["consent"]["entry"] = needs_consent(flags, phase, "entry").into();
        view["consent"]["exit"] = needs_consent(flags, phase, "exit").into();
    }
    view
}

fn needs_consent(flags: &Flags, phase: &str, moment: &str) -> bool {
    match flags.get("workflow-consent") {
        Value::Bool(false) => false,
        Value::Object(map) => {
            map.get(phase).and_then(texts).is_some_and(|moments| moments.iter().any(|listed| listed == moment))
        }
        _ => matches!((phase, moment), ("implementation", "entry") | ("exploration" | "review", "exit")),
    }
}
