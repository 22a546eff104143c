//! What the server says about itself, its client and its library.

use serde_json::{Value, json};

use super::tool::{Tool, done, tool};
use crate::content::source::library::Library;
use crate::content::view::scene::Reader;
use crate::hosts::agent::Agent;
use crate::machine::access::Action;
use crate::project::failure::Failure;
use crate::tools::context::arguments::{Arguments, Kind, optional};
use crate::tools::context::turn::Turn;
use crate::tools::envelope::{Envelope, Outcome};
use crate::tools::reading::read::{PROMPT_DESCRIPTION, TEMPLATES};

pub(crate) const TOOLS: &[Tool] = &[
    tool("client_info", Action::Inspect, "How the server sees this client.", &[], client_info).without_project(),
    tool("update_documents", Action::Inspect, "Report which docroot files replace built-in ones. It changes no file.", &[], update_documents).without_project(),
    tool("list_tools", Action::Inspect, "The tools.", &[optional("include_args", Kind::Boolean, "Add their schemas")], list_tools).without_project().unlisted(),
    tool("list_prompts", Action::Inspect, "The prompts.", &[], |turn, _| {
        counted("prompts", vec![json!({"name": turn.prompt_name(), "description": PROMPT_DESCRIPTION, "registered": true})])
    })
    .without_project()
    .unlisted(),
    tool("list_resources", Action::Inspect, "The resource templates.", &[], |_, _| {
        counted("resources", TEMPLATES.map(|(name, uri, about)| json!({"name": name, "uri_template": uri, "description": about, "registered": true})).into())
    })
    .without_project()
    .unlisted(),
];

fn counted(key: &str, rows: Vec<Value>) -> Result<Outcome, Failure> {
    done(json!({key: rows, "count": rows.len()}))
}

fn list_tools(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let row = |definition: Value| {
        let mut row = json!({"name": definition["name"], "description": definition["description"], "registered": true});
        if arguments.is_on("include_args") {
            row["args_schema"] = definition["inputSchema"].clone();
        }
        row
    };
    counted("tools", turn.toolbox.definitions(turn.guide, turn.caller.role).into_iter().map(row).collect())
}

fn client_info(turn: &mut Turn<'_>, _: &Arguments) -> Result<Outcome, Failure> {
    let (name, version, protocol) =
        (&turn.caller.visitor.client_name, &turn.caller.visitor.client_version, turn.protocol());
    let agent = Agent::named(name);
    let value = json!({"agent": name, "normalized_name": agent.class, "version": version, "command_prefix": agent.prefix(), "protocol": protocol});
    Ok(Envelope {
        message: Some(format!("**{name}** {version} ({}), on {protocol}", agent.class)),
        ..Envelope::of(value)
    }
    .into())
}

/// The docroot's files that take the place of a built-in one, in `folder` and below. [DOC-1]
pub(crate) fn shadowed(library: &Library, folder: &str) -> Vec<String> {
    let builtin = library.builtin_folder(folder).unwrap_or_default();
    let own = library
        .entries(folder, "")
        .unwrap_or_default()
        .into_iter()
        .filter(|entry| !entry.is_folder && entry.builtin_bytes().is_none());
    let here = own.filter(|entry| builtin.iter().any(|lower| entry.shadows(lower))).map(|entry| entry.path.to_string());
    here.chain(builtin.iter().filter(|entry| entry.is_folder).flat_map(|entry| shadowed(library, &entry.path)))
        .collect()
}

fn update_documents(turn: &mut Turn<'_>, _: &Arguments) -> Result<Outcome, Failure> {
    let shadowing = shadowed(&turn.library, "");
    let message = match turn.library.serves_builtin() {
        true => format!(
            "The built-in library comes with the program, and needs no update. {} docroot files replace built-in ones.",
            shadowing.len()
        ),
        false => {
            "Only the docroot is served, because of --no-builtin or its `.version` file. No file was changed.".into()
        }
    };
    done(json!({"message": message, "updated": false, "shadowing": shadowing}))
}
