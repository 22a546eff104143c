//! The text side of the tasks: which ones the flags call for, and what their replies hold. When
//! they speak is decided in `machine::tasks`.

pub mod openspec;
mod workflow;

use serde_json::{Value, json};

use super::turn::Turn;
use super::{Envelope, Failure, View};
use crate::content::source::instruction::Disposition;
use crate::content::view::render::{Role, render_named, variables};
use crate::content::view::select::Content;
use crate::machine::tasks::{Enabled, Reply, Task};
use crate::store::paths;

/// What an agent reports is kept with its Session.
pub const MAX_REPLY_BYTES: usize = 1 << 20;

/// Each task's stamp is a checksum of the flags that it depends on. [TASK-1] [TASK-3]
pub fn enabled(view: &View<'_>) -> Vec<Enabled> {
    let Some(project) = view.project.as_ref().filter(|_| view.guide.settings.run_tasks) else { return Vec::new() };
    let flags = &project.flags;
    let openspec = flags.is_on("openspec");
    let tasks: [(Task, bool, &[&str]); 9] = [
        (Task::Startup, true, &[]),
        (Task::Onboarding, true, &[]),
        (Task::UriGuide, true, &[]),
        (Task::Handoff, true, &["handoff-context", "path-documents"]),
        (Task::ClientInfo, view.config.global_flags.is_on("allow-client-info"), &[]),
        (Task::Workflow, flags.is_on("workflow"), &["workflow", "workflow-file", "workflow-consent"]),
        (Task::OpenSpecCli, openspec && openspec::needs_check(flags), &[]),
        (Task::OpenSpecProject, openspec && flags.get("openspec-state")["validated"] == "true", &[]),
        (Task::OpenSpecData, openspec, &[]),
    ];
    let stamp = |names: &[&str]| {
        let set = names.iter().filter_map(|name| Some(format!("{name}{}", flags.0.get(*name)?)));
        set.fold(0, |stamp, flag| stamp ^ crc32fast::hash(flag.as_bytes()))
    };
    tasks
        .into_iter()
        .filter(|(_, is_on, _)| *is_on)
        .map(|(task, _, names)| Enabled { task, stamp: stamp(names) })
        .collect()
}

/// The variable `handoff_context`; `None` if the agent may not write there.
pub fn handoff(view: &View<'_>) -> Option<Value> {
    let project = view.project.as_ref()?;
    let name = match project.flags.get("handoff-context") {
        Value::Bool(true) => "context.json",
        Value::String(name) => name,
        _ => return Some(Value::Null),
    };
    let target =
        if name.contains('/') { name.into() } else { format!("{}{name}", project.flags.text("path-documents")) };
    if !paths::may_write(&target, &project.write_paths) {
        view.notes.add(format!(
            "There is no hand-off file: {target} is outside the allowed write paths; add_permission_path can allow it."
        ));
        return None;
    }
    let format = match paths::file_name(&target).rsplit_once('.').map(|(_, ending)| ending.to_uppercase()).as_deref() {
        Some("MD" | "MARKDOWN") => "Markdown".into(),
        Some("TXT") => "plain text".into(),
        Some(ending) => ending.to_owned(),
        None => "text".into(),
    };
    Some(json!({"target": target, "format": format}))
}

/// A file that the agent sent.
pub struct SentFile<'a> {
    pub name: &'a str,
    pub content: &'a str,
    pub request_id: Option<&'a str>,
}

pub enum Received {
    Unasked,
    Receipt,
    Text(Content),
}

/// Hands a file to the task that waits for it. [TASK-4]
pub fn receive(turn: &mut Turn<'_>, file: &SentFile<'_>) -> Result<Received, Failure> {
    match file.name {
        ".client-os.json" => client_info(turn, file, Reply::ClientOs, &["client"]),
        ".client-context.json" => client_info(turn, file, Reply::ClientDetail, &["user", "repo"]),
        ".openspec-info.json" => openspec::cli(turn, file),
        ".openspec-changes.json" => openspec::changes(turn, file),
        ".openspec-status.json" => openspec::report(turn, file, "status"),
        ".openspec-show.json" => openspec::report(turn, file, "show"),
        _ => workflow::state(turn, file),
    }
}

impl Received {
    pub fn or_receipt(self, turn: &Turn<'_>, receipt: Value) -> Envelope {
        match self {
            Self::Text(content) => return Envelope { cache: None, ..content.into() },
            Self::Unasked => turn.notes.add("The server was not waiting for this, and kept nothing."),
            Self::Receipt => {}
        }
        Envelope::of(receipt)
    }
}

/// Tells the core of a reply. Gives what it holds if it was awaited, and `None` if it was not.
fn awaited<T>(
    turn: &Turn<'_>,
    reply: Reply,
    file: &SentFile<'_>,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, Failure> {
    let parsed = match file.content.len() {
        0..=MAX_REPLY_BYTES => parse(file.content.trim_start_matches('\u{feff}')),
        _ => Err(format!("it has more than {MAX_REPLY_BYTES} bytes")),
    };
    if !turn.request.reply(reply, parsed.is_ok())? {
        return Ok(None);
    }
    parsed.map(Some).map_err(|reason| {
        Failure::argument(
            "content",
            format_args!(
                "{} is not valid, and the last good state is kept: {reason}. Mend it and send it again",
                file.name
            ),
        )
    })
}

fn json_object(text: &str) -> Result<Value, String> {
    let value: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    if value.is_object() { Ok(value) } else { Err("line 1: it must be a JSON object".into()) }
}

fn client_info(turn: &Turn<'_>, file: &SentFile<'_>, reply: Reply, keys: &[&str]) -> Result<Received, Failure> {
    let Some(sent) = awaited(turn, reply, file, json_object)? else { return Ok(Received::Unasked) };
    turn.session()?
        .change_task_data(Task::ClientInfo, |data| keys.iter().for_each(|key| data[key] = sent[key].clone()));
    Ok(Received::Receipt)
}

/// The reply's text; a plain receipt where the docroot has no such template.
fn answer(view: &View<'_>, template: &str, call: Value) -> Received {
    let rendered = render_named(&view.scene(), template, Role::Action, &variables(call))
        .inspect_err(|problem| view.notes.left_out(problem));
    rendered
        .ok()
        .flatten()
        .map_or(Received::Receipt, |rendered| Received::Text(Content::of(rendered, Disposition::AgentInstruction)))
}
