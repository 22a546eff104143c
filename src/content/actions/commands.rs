//! Commands: the templates under `_commands/`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::options::{self, Words};
use crate::content::error::ContentError;
use crate::content::source::document::{Document, is_template, without_template_suffix};
use crate::content::source::instruction::Disposition;
use crate::content::source::library::Entry;
use crate::content::source::matching::all_files;
use crate::content::uri;
use crate::content::view::forms::{self, Dialogue, Filled, Question, Response};
use crate::content::view::render::{Page, PartialRole, Variables, includes, render, variables};
use crate::content::view::scene::Scene;
use crate::content::view::select::{SelectedContent, is_served};
use crate::text::scalar::is_truthy;
use crate::text::wording::{count, suggest};

pub(crate) const FOLDER: &str = "_commands";

#[derive(Clone)]
pub(crate) struct Command {
    pub name: String,
    pub entry: Entry,
    pub document: Arc<Document>,
}

impl Command {
    /// Returns each alias of the command, with the query string of the options that the alias implies.
    pub(crate) fn aliases(&self) -> Vec<(String, String)> {
        let split = |alias: &String| {
            alias.split_once('?').map_or((alias.clone(), String::new()), |(name, query)| (name.into(), query.into()))
        };
        self.document.list("aliases").iter().map(split).collect()
    }

    /// Whether the command reads this option. A command that declares no options may read any.
    fn reads(&self, scene: &Scene<'_>, option: &str) -> bool {
        let (document, option) = (&self.document, option.replace('-', "_"));
        let page = Page { path: &self.entry.path, document, base: self.entry.folder(), role: PartialRole::Action };
        let has_field = |document: &Document| {
            let forms = document.get("elicitation").as_object().into_iter().flat_map(|forms| forms.values());
            forms.into_iter().any(|form| form["schema"]["properties"].get(&option).is_some())
        };
        !(document.front.contains_key("options") || self.takes_free_text())
            || matches!(option.as_str(), "help" | "_help")
            || document.list("options").iter().any(|name| name.replace('-', "_") == option)
            || has_field(document)
            || includes(scene, &page).unwrap_or_default().iter().any(|include| has_field(&include.document))
    }

    fn takes_free_text(&self) -> bool {
        is_truthy(self.document.get("free-text"))
    }

    /// Refuses arguments and options that the command would otherwise drop in silence. [HOST-5]
    fn refuse_surplus(&self, scene: &Scene<'_>, typed: &str, words: &Words) -> Result<(), ContentError> {
        let most =
            self.document.get("maxargs").as_u64().and_then(|most| usize::try_from(most).ok()).unwrap_or(usize::MAX);
        let reason = match (words.positional.get(most), words.options.keys().find(|option| !self.reads(scene, option)))
        {
            _ if self.takes_free_text() => return Ok(()),
            (Some(surplus), _) => format!(
                "takes {}, so `{surplus}` is one too many (in a URI, write `/` as %2F)",
                count(most, "argument")
            ),
            (None, Some(option)) => format!("has no option `{option}`"),
            (None, None) => return Ok(()),
        };
        Err(ContentError::Invalid(format!("`{typed}` {reason}. Usage: {}", self.document.text("usage"))))
    }

    fn category(&self) -> &str {
        self.document.get("category").as_str().unwrap_or("general")
    }

    pub(crate) fn template_view(&self) -> Value {
        let aliases = self.document.list("aliases");
        json!({
            "name": self.name,
            "path": &*self.entry.path,
            "description": self.document.text("description"),
            "usage": self.document.text("usage"),
            "examples": self.document.list("examples"),
            "category": self.category(),
            "aliases_csv": aliases.join(","),
            "aliases": aliases,
        })
    }
}

/// Lists the commands that the project's flags allow, in path order. Unreadable files go in the notes.
fn all(scene: &Scene<'_>) -> Vec<Command> {
    let found = all_files(scene.library, FOLDER);
    found.problems.iter().for_each(|problem| scene.notes.left_out(problem));
    let command = |file: crate::content::source::matching::Match| {
        let name = without_template_suffix(file.file());
        let name = match name.rsplit_once('.') {
            Some((bare, ending)) if !ending.contains('/') && (ending == "md" || !is_template(file.file())) => bare,
            _ => name,
        };
        let document = scene.library.read(&file.entry).inspect_err(|problem| scene.notes.left_out(problem)).ok()?;
        document.is_allowed_by(scene.flags()).then(|| Command {
            name: name.into(),
            entry: file.entry.clone(),
            document,
        })
    };
    found.files.into_iter().filter_map(command).collect()
}

pub(crate) fn listed(scene: &Scene<'_>) -> Vec<Command> {
    all(scene).into_iter().filter(|command| is_served(&command.name)).collect()
}

pub(crate) fn by_category(scene: &Scene<'_>) -> Value {
    let (commands, mut groups) = (listed(scene), BTreeMap::<&str, Vec<Value>>::new());
    commands.iter().for_each(|command| groups.entry(command.category()).or_default().push(command.template_view()));
    let capital =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    let title = |name: &str| {
        name.replace('_', " ").split_inclusive(|c: char| !c.is_alphabetic()).map(capital).collect::<String>()
            + " Commands"
    };
    groups
        .into_iter()
        .map(|(name, commands)| json!({"name": name, "title": title(name), "commands": commands}))
        .collect()
}

/// The command of that name or alias, and the options that the alias implies.
fn find<'a>(commands: &'a [Command], name: &str) -> Option<(&'a Command, Variables)> {
    let by_name = commands.iter().find(|command| command.name == name).map(|command| (command, Variables::new()));
    by_name.or_else(|| {
        let implied = |command: &Command| command.aliases().into_iter().find(|(alias, _)| alias == name);
        commands
            .iter()
            .find_map(|command| Some((command, uri::parse_query(&implied(command)?.1).unwrap_or_default().1)))
    })
}

/// The longest run of leading segments that is a command, and how many segments that takes.
fn find_longest<'a>(commands: &'a [Command], segments: &[String]) -> Option<(usize, &'a Command, Variables)> {
    let lengths = (1..=segments.len().min(crate::text::paths::MAX_FOLDER_DEPTH)).rev();
    lengths.into_iter().find_map(|length| {
        find(commands, &segments[..length].join("/")).map(|(command, implied)| (length, command, implied))
    })
}

pub(crate) fn exists(scene: &Scene<'_>, name: &str) -> bool {
    find(&listed(scene), name).is_some()
}

/// How a command was called.
pub(crate) enum Invocation<'a> {
    Uri { segments: &'a [String], options: &'a Variables },
    Prompt { name: &'a str, words: &'a [String] },
}

/// A command with its arguments, ready to run.
pub(crate) struct Prepared {
    pub command: Command,
    pub options: Variables,
    call: Variables,
    has_arguments: bool,
}

pub(crate) fn prepare(scene: &Scene<'_>, invocation: &Invocation<'_>) -> Result<Prepared, ContentError> {
    // Names with a `_` part are unlisted, and run only from the prompt.
    let commands = if matches!(invocation, Invocation::Uri { .. }) { listed(scene) } else { all(scene) };
    let unknown = |name: &str| {
        let names = commands.iter().map(|command| command.name.as_str());
        ContentError::NotFound(format!(
            "There is no command `{name}`, or a flag hides it.{} guide://_help lists them.",
            suggest(name, names)
        ))
    };
    let (mut typed, mut command, mut options, mut words) = match *invocation {
        Invocation::Uri { segments, options } => {
            let (length, command, implied) =
                find_longest(&commands, segments).ok_or_else(|| unknown(&segments.join("/")))?;
            (
                segments[..length].join("/"),
                command,
                implied,
                Words { options: options.clone(), positional: segments[length..].into() },
            )
        }
        Invocation::Prompt { name, words } => {
            let (name, query) = name.split_once('?').unwrap_or((name, ""));
            let (command, implied) = find(&commands, name).ok_or_else(|| unknown(name))?;
            let (takes_value, query) =
                (command.document.list("argrequired"), uri::parse_query(query).map_err(ContentError::Invalid)?.1);
            let (declared, positional) = options::apart(words, &|option| command.reads(scene, option), &takes_value);
            let parsed = options::parse(if command.takes_free_text() { &declared } else { words }, &takes_value)
                .map_err(ContentError::Invalid)?;
            let positional = if command.takes_free_text() { positional } else { parsed.positional };
            (
                name.to_owned(),
                command,
                implied,
                Words { options: query.into_iter().chain(parsed.options).collect(), positional },
            )
        }
    };
    options.extend(words.options.clone());
    if ["help", "_help"].iter().any(|key| options.get(*key).is_some_and(is_truthy)) {
        words.positional = vec![std::mem::replace(&mut typed, "help".into())];
        command = find(&commands, "help").ok_or_else(|| unknown("help"))?.0;
    } else {
        command.refuse_surplus(scene, &typed, &words)?;
    }
    // A bare `add-patterns=x` keeps its hyphen, for the Python program's templates.
    if command.document.front.contains_key("options") {
        options = options.into_iter().map(|(key, value)| (key.replace('-', "_"), value)).collect();
    }
    let undeclared = words.options.iter().filter(|(option, _)| !command.reads(scene, option));
    let undeclared = undeclared.map(|(option, value)| {
        value.as_str().map_or_else(|| format!("{option}={value}"), |text| format!("{option}={text}"))
    });
    let all_words = Vec::from_iter(words.positional.iter().cloned().chain(undeclared)).join(" ");
    let (arguments, least) = (&words.positional, command.document.get("minargs").as_u64().unwrap_or(0));
    if (arguments.len() as u64) < least {
        return Err(ContentError::Invalid(format!(
            "`{typed}` needs at least {}. Usage: {}",
            count(least as usize, "argument"),
            command.document.text("usage")
        )));
    }
    let quoted = |word: &String| if word.contains(char::is_whitespace) { format!("\"{word}\"") } else { word.clone() };
    let mut call = variables(json!({
        "args": arguments,
        "words": all_words,
        "args_str": arguments.iter().map(quoted).collect::<Vec<_>>().join(" "),
        "executed_command": typed,
        "raw_kwargs": options,
    }));
    if let Some((_, about, _)) = find_longest(&commands, arguments) {
        call.insert("command_help".into(), about.template_view());
    }
    Ok(Prepared { command: command.clone(), options, call, has_arguments: !arguments.is_empty() })
}

/// A command or skill either gives its text, or has questions for the user first.
pub(crate) enum Acted {
    Done(SelectedContent),
    Ask(Vec<Question>),
}

impl Prepared {
    pub(crate) fn run(self, scene: &Scene<'_>, dialogue: &Dialogue) -> Result<Acted, ContentError> {
        let Command { entry, document, .. } = &self.command;
        let page = Page { path: &entry.path, document, base: entry.folder(), role: PartialRole::Action };
        let (mut acted, errors) = act(scene, &page, self.call, &self.options, self.has_arguments, dialogue)?;
        if let Acted::Done(content) = &mut acted {
            // [CACHE-1]
            content.cache = None;
        }
        if errors.is_empty() { Ok(acted) } else { Err(ContentError::Rejected(errors)) }
    }
}

/// Fills in a page's forms and renders the page. Also returns the messages of the page's `_error` sections.
pub(crate) fn act(
    scene: &Scene<'_>,
    page: &Page<'_>,
    mut call: Variables,
    options: &Variables,
    has_arguments: bool,
    dialogue: &Dialogue,
) -> Result<(Acted, Vec<String>), ContentError> {
    call.insert("kwargs".into(), options.clone().into());
    match forms::fill(&forms::of_page(scene, page, &call, has_arguments)?, options, dialogue)? {
        Filled::Ask(questions) => Ok((Acted::Ask(questions), Vec::new())),
        Filled::Ready { options, defaulted } => {
            let cancelled = defaulted.iter().filter(|(id, _)| dialogue.responses.get(*id) == Some(&Response::Cancel));
            let cancelled = Value::from_iter(cancelled.map(|(id, _)| (id, true)));
            call.insert("kwargs".into(), options.into());
            call.insert("elicitation".into(), json!({"defaulted_forms": defaulted, "cancelled_forms": cancelled}));
            let mut rendered = render(scene, page, &call)?.unwrap_or_default();
            let errors = std::mem::take(&mut rendered.errors);
            Ok((Acted::Done(SelectedContent::of(rendered, Disposition::AgentInstruction)), errors))
        }
    }
}
