//! Flags, for one project or for all.

use serde_json::Value;

use super::tool::{Tool, done, tool};
use crate::machine::access::Action;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::store::flags::{self, Flag, FlagScope, Flags};
use crate::tools::context::arguments::{Arguments, Kind, Parameter, optional, required};
use crate::tools::context::turn::{Turn, remove};
use crate::tools::context::view::View;
use crate::tools::envelope::Outcome;

const SET: &[Parameter] = &[
    required("feature_name", Kind::Text, "Such as workflow or content-format"),
    optional("value", Kind::Any, "true (default), false, text, or a JSON list or map; null removes the flag"),
];
const FILTER: Parameter = optional(
    "feature_name",
    Kind::Text,
    "A name or a glob; also explains each known flag that it matches (\"*\" for all)",
);

pub(crate) const TOOLS: &[Tool] = &[
    tool("set_project_flag", Action::Write, "Set a flag for this project.", SET, |turn, arguments| {
        set(turn, arguments, FlagScope::Project)
    }),
    tool("set_feature_flag", Action::Write, "Set a flag for all projects.", SET, |turn, arguments| {
        set(turn, arguments, FlagScope::Global)
    })
    .without_project(),
    tool(
        "list_project_flags",
        Action::Inspect,
        "The project's flags.",
        &[FILTER, optional("active", Kind::Boolean, "Default true; false leaves out the global flags")],
        |turn, arguments| {
            let project = turn.entry()?;
            list(turn, if arguments.is_off("active") { &project.own_flags } else { &project.flags }, arguments)
        },
    ),
    tool("list_feature_flags", Action::Inspect, "The flags of all projects.", &[FILTER], |turn, arguments| {
        list(turn, &turn.config.global_flags, arguments)
    })
    .without_project(),
];

fn warn_of_slip(view: &View<'_>, name: &str) {
    if let Some(meant) = flags::near_miss(name) {
        view.notes.add(format!("The server knows no flag `{name}`. Did you mean `{meant}`?"));
    }
}

fn set(turn: &mut Turn<'_>, arguments: &Arguments, scope: FlagScope) -> Result<Outcome, Failure> {
    let name = arguments.word("feature_name");
    let given = arguments.get("value").filter(|value| **value != "").unwrap_or(&Value::Bool(true));
    let value = (!given.is_null()).then(|| flags::validate(name, given, scope)).transpose();
    let value = value.map_err(|reason| {
        Failure::argument(if reason.contains("name is") { "feature_name" } else { "value" }, reason)
    })?;
    let apply = |owner: &mut Value, key: &str| {
        match &value {
            Some(value) => owner[key][name] = value.clone(),
            None => drop(owner.get_mut(key).and_then(|flags| remove(flags, name))),
        }
        Ok(())
    };
    let saved = match scope {
        FlagScope::Project => turn
            .refuse_if_decided("project_flags", name)
            .and_then(|()| turn.save_project(|_, entry| apply(entry, "project_flags"))),
        FlagScope::Global => turn.save(|_, _, whole| apply(whole, "feature_flags")),
    };
    saved.map_err(|failure| failure.retyped(ErrorType::Save, ErrorType::ConfigWrite))?;
    warn_of_slip(turn, name);
    done(
        value.map_or_else(
            || format!("Removed the flag `{name}`."),
            |value| format!("Set the flag `{name}` to {value}."),
        ),
    )
}

fn list(view: &View<'_>, flags: &Flags, arguments: &Arguments) -> Result<Outcome, Failure> {
    let Some(name) = arguments.text("feature_name") else { return done(flags.0.clone()) };
    let explain = |flag: &Flag| view.notes.add(format!("{} (default: {}): {}", flag.name, flag.default, flag.meaning));
    if !name.contains(['*', '?', '[']) {
        flags::known(name).into_iter().for_each(explain);
        warn_of_slip(view, name);
        return done(flags.get(name).clone());
    }
    let glob = crate::tools::catalogue::tool::caseless_glob(name, "feature_name")?;
    flags::KNOWN.iter().filter(|flag| glob.is_match(flag.name)).for_each(explain);
    done(Value::from_iter(
        flags.0.iter().filter(|(name, _)| glob.is_match(name)).map(|(name, value)| (name, value.clone())),
    ))
}
