//! The command line as data.

use serde_json::{Value, json};

/// Every argument of a command and of those below it, by `command --option`.
pub fn options(command: &clap::Command, above: &str) -> serde_json::Map<String, Value> {
    let here = format!("{above}{}", command.get_name());
    let describe = |argument: &clap::Arg| {
        let name = argument.get_long().map_or(format!("<{}>", argument.get_id()), |long| format!("--{long}"));
        let facts = json!({
            "short": argument.get_short(),
            "variable": argument.get_env().and_then(|name| name.to_str()),
            "takes_value": argument.get_action().takes_values(),
            "required": argument.is_required_set(),
            "default": Vec::from_iter(argument.get_default_values().iter().filter_map(|value| value.to_str())),
            "values": Vec::from_iter(argument.get_possible_values().iter().map(|value| value.get_name().to_owned())),
        });
        (format!("{here} {name}"), facts)
    };
    let below = command.get_subcommands().flat_map(|below| options(below, &format!("{here} ")));
    command.get_arguments().map(describe).chain(below).collect()
}
