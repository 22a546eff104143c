//! Reading: expressions, `guide://` URIs and the prompt.

use serde_json::{Map, Value};

use super::exports::{self, FileState};
use super::{paging, rules, skills};
use crate::content::actions::commands::{self, Acted, Invocation, Prepared};
use crate::content::actions::options;
use crate::content::actions::skills::ENTRY_POINT;
use crate::content::source::expression::with_pattern;
use crate::content::uri::{self, RULE_FILES, Resource, SCHEME, Uri};
use crate::content::view::select::{self, SelectedContent};
use crate::machine::Era;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::store::project::{Category, ProjectEntry};
use crate::text::scalar::{is_truthy, text};
use crate::text::wording::suggest;
use crate::tools::context::arguments::{Arguments, given, is_unset};
use crate::tools::context::turn::Turn;
use crate::tools::context::view::View;
use crate::tools::envelope::{Envelope, Outcome};
use crate::tools::tasks::openspec;

pub(crate) const PROMPT_DESCRIPTION: &str =
    "Guidelines by name (guidelines, lang/rust), a :command (:help, :status) or a $skill.";
pub(crate) const PROMPT_ARGUMENTS: [&str; 15] = [
    "arg1", "arg2", "arg3", "arg4", "arg5", "arg6", "arg7", "arg8", "arg9", "arga", "argb", "argc", "argd", "arge",
    "argf",
];

/// The name, URI template and description of each kind of resource. [ERA-5]
pub(crate) const TEMPLATES: [(&str, &str, &str); 4] = [
    ("guide_skills_catalog", "guide://${?session_id,verbose,table}", "The list of skills"),
    ("guide_skill_resource", "guide://${skill_path*}{?session_id}", "A skill, or a file in its folder"),
    (
        "guide_resource",
        "guide://{collection}/{document}{?session_id}",
        "A category or collection; the document is optional",
    ),
    ("guide_command_resource", "guide://_{command_path*}{?session_id}", "A command and its arguments; try _help"),
];

/// How the value starts when an expression selects nothing, which is not a failure.
pub(crate) const NO_MATCH: &str = "No document matches";

pub(crate) fn uri_session_id(uri: &str) -> Option<String> {
    uri::parse(uri).ok()?.session_id
}

/// The argument `session_id`, or else the one in the URI under `uri_argument`.
pub(crate) fn session_id(arguments: &Map<String, Value>, uri_argument: &str) -> Option<String> {
    let passed =
        given(arguments, "session_id").filter(|id| !is_unset(id)).map(|id| text(id).unwrap_or_else(|| id.to_string()));
    passed.or_else(|| uri::parse_query(given(arguments, uri_argument)?.as_str()?.split_once('?')?.1).ok()?.0)
}

pub(crate) fn prompt_session_id(arguments: &Map<String, Value>) -> Option<String> {
    session_id(arguments, "arg1")
}

/// What `get_content` gives. Unless `force` is set, an unchanged export stands in for its content.
pub(crate) fn content(
    view: &View<'_>,
    expression: &str,
    pattern: Option<&str>,
    force: bool,
) -> Result<SelectedContent, Failure> {
    let (project, scene) = (view.entry()?, view.scene());
    let export = if force || project.exports.is_empty() {
        None
    } else {
        project.exports.get(&exports::key(expression, pattern))
    };
    let whole = with_pattern(expression, pattern);
    let found = select::content(&scene, project, &whole, export.is_some());
    let Some(content) =
        found.map_err(|error| Failure::from(error).retyped(ErrorType::Template, ErrorType::FileRead))?
    else {
        return Ok(SelectedContent {
            text: format!("{NO_MATCH} `{whole}`. category_list_files shows what a category holds."),
            ..SelectedContent::default()
        });
    };
    let Some(export) = export else { return Ok(content) };
    if export.metadata_hash != content.fingerprint {
        view.notes.add(format!("The export {} is out of date, so this is the content itself.", export.path));
        return Ok(content);
    }
    let doubt = match exports::state_of(view, &export.path, &content) {
        FileState::Holds => String::new(),
        FileState::Missing | FileState::Differs => {
            view.notes.add(format!("{} does not hold the export, so this is the content itself.", export.path));
            return Ok(content);
        }
        FileState::Unseen => {
            let first_line = content.text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            format!(
                "\nThe server can't see that file. Unless its text starts with {:?} after the front matter, it is another file: ask again with `force: true`.\n",
                format!("{first_line:.80}")
            )
        }
    };
    Ok(exports::directions(view, &export.path, (expression, pattern), &content, exports::WantedExport::Read)?
        .map_or(content, |text| SelectedContent { text: text + &doubt, ..SelectedContent::default() }))
}

pub(crate) fn prepare(view: &View<'_>, uri: &Uri) -> Result<Option<Prepared>, Failure> {
    let Resource::Command { segments } = &uri.resource else { return Ok(None) };
    Ok(Some(commands::prepare(&view.scene(), &Invocation::Uri { segments, options: &uri.options })?))
}

/// Reads without changing anything. Only content needs a project.
pub(crate) fn resolve(view: &View<'_>, uri: &Uri, command: Option<Prepared>) -> Result<Acted, Failure> {
    let is_on = |option: &str| uri.options.get(option).is_some_and(is_truthy);
    Ok(match (command, &uri.resource) {
        (Some(command), _) => command.run(&view.scene(), &view.caller.dialogue)?,
        (None, Resource::Skills | Resource::Command { .. }) => {
            Acted::Done(skills::catalogue(view, is_on("verbose"), is_on("table")))
        }
        (None, Resource::Skill { name, member }) => skills::run(view, name, member.as_deref(), |skill| {
            view.notes.add(format!("This is the skill file {name}/{}.", member.as_deref().unwrap_or(ENTRY_POINT)));
            Ok(skill.run(&view.scene(), member.as_deref(), &uri.options, &view.caller.dialogue)?)
        })?,
        (None, Resource::Content { expression, pattern: Some(path) }) if expression == RULE_FILES => {
            Acted::Done(rules::fetch(view, path)?)
        }
        (None, Resource::Content { expression, pattern }) => {
            let topic = pattern.as_ref().map(|pattern| format!("{pattern}/")).filter(|topic| {
                let policies = view
                    .entry()
                    .ok()
                    .and_then(|project| project.categories.get("policies"))
                    .filter(|_| expression == "policies");
                policies.is_some_and(|policies| policies.patterns.iter().any(|chosen| chosen.starts_with(topic)))
            });
            Acted::Done(content(view, expression, topic.as_deref().or(pattern.as_deref()), is_on("force"))?)
        }
    })
}

/// `openspec/list` is the only command with a side effect: it may ask the agent for a new list.
fn before_running(turn: &Turn<'_>, command: &Prepared) {
    if let Some(session) = turn.session.as_ref().filter(|_| command.command.name == "openspec/list") {
        openspec::request_list(session, command.options.get("force").is_some_and(is_truthy));
    }
}

pub(crate) fn outcome(view: &View<'_>, acted: Acted, arguments: &Arguments) -> Result<Outcome, Failure> {
    match acted {
        Acted::Done(content) => Ok(paging::page(view, content, arguments)?.into()),
        Acted::Ask(questions) => Ok(Outcome::Ask(questions)),
    }
}

pub(crate) fn parse(uri: &str) -> Result<Uri, Failure> {
    uri::parse(uri).map_err(|reason| Failure::argument("uri", reason.trim_end_matches('.')))
}

pub(crate) fn act_on(turn: &Turn<'_>, uri: &str) -> Result<Acted, Failure> {
    let uri = parse(uri)?;
    let command = prepare(turn, &uri)?.inspect(|command| before_running(turn, command));
    resolve(turn, &uri, command)
}

/// Handles `resources/read`. For a modern client, a named document that is missing is a `not_found` failure.
pub(crate) fn resource(turn: &Turn<'_>, uri: &str) -> Result<Outcome, Failure> {
    let is_named = || parse(uri).is_ok_and(|uri| matches!(uri.resource, Resource::Content { pattern: Some(_), .. }));
    match act_on(turn, uri)? {
        Acted::Done(SelectedContent { text, disposition: None, .. })
            if text.starts_with(NO_MATCH) && turn.caller.visitor.era == Era::Modern && is_named() =>
        {
            Err(Failure::not_found(text))
        }
        acted => Ok(whole(acted)),
    }
}

pub(crate) fn prompt(turn: &Turn<'_>, arguments: &Map<String, Value>) -> Result<Outcome, Failure> {
    turn.entry()?;
    let words: Vec<String> = PROMPT_ARGUMENTS
        .iter()
        .filter_map(|name| text(arguments.get(*name)?).filter(|word| !word.trim().is_empty()))
        .collect();
    let Some((first, rest)) = words.split_first() else {
        return Err(Failure::argument(
            "arg1",
            "give a category or collection such as `guidelines`, or a command such as `:help`",
        ));
    };
    let command = |name: &str, words: &[String]| {
        let command = commands::prepare(&turn.scene(), &Invocation::Prompt { name, words })?;
        before_running(turn, &command);
        Ok::<_, Failure>(command.run(&turn.scene(), &turn.caller.dialogue)?)
    };
    let acted = if let Some(name) = first.strip_prefix([':', ';']) {
        command(name, rest)?
    } else if first.starts_with(['_', '$']) {
        act_on(turn, &format!("{SCHEME}{first}"))?
    } else {
        let parsed =
            options::parse(&words, &["pattern".into()]).map_err(|reason| Failure::of(ErrorType::Validation, reason))?;
        let is_on = |option: &str| parsed.options.get(option).is_some_and(is_truthy);
        match is_on("help") {
            true => command("help", &[])?,
            false => Acted::Done(content(
                turn,
                &parsed.positional.join(","),
                parsed.options.get("pattern").and_then(Value::as_str),
                is_on("force"),
            )?),
        }
    };
    Ok(match whole(acted) {
        // [CACHE-1]
        Outcome::Done(envelope) => Envelope { cache: None, ..envelope }.into(),
        ask @ Outcome::Ask(_) => ask,
    })
}

/// Prompts and resources have no argument for a cursor, so they are never paged.
pub(crate) fn whole(acted: Acted) -> Outcome {
    match acted {
        Acted::Done(content) => Envelope::from(content).into(),
        Acted::Ask(questions) => Outcome::Ask(questions),
    }
}

pub(crate) fn find_category<'a>(project: &'a ProjectEntry, name: &str) -> Result<&'a Category, Failure> {
    let unknown = || {
        Failure::not_found(format!(
            "There is no category `{name}`.{}",
            suggest(name, project.categories.keys().map(String::as_str))
        ))
    };
    project.categories.get(name).ok_or_else(unknown)
}
