//! A hook's input, in words that suit every host.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::machine::briefing::Via;
use crate::machine::offer::Digest;
use crate::os;
use crate::text::patch::patched_files;
use crate::text::shell::{MAX_FILES, touched};

/// The arguments in which hosts name a file.
const PATH_KEYS: [&str; 6] = ["file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file"];

pub(crate) struct HookCall {
    pub event: String,
    pub session: String,
    /// A subagent has a history of its own.
    pub agent: Option<String>,
    pub folder: PathBuf,
    pub moment: Moment,
}

pub(crate) enum Moment {
    Start(Opening),
    Before(ToolUse),
    After(ToolUse),
    TurnEnded,
    Compacted,
    Stop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    /// A new history, or one that is resumed whole.
    Whole,
    /// Resumed without what a hook gave at its start.
    WithoutStart,
    /// The history is gone, and the host has loaded its own files again.
    Cleared,
    Compacted,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ToolKind {
    Read,
    Write,
    Patch,
    Shell,
    /// It may change any file, and no hook will see the end of it.
    Opaque,
    Other,
}

pub(crate) struct ToolUse {
    pub kind: ToolKind,
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
    /// What is about to be written; or the command.
    pub text: String,
    /// What the model is sent of its result, where the host tells.
    pub result: String,
}

impl Moment {
    pub(crate) fn into_tool(self) -> Option<ToolUse> {
        if let Self::Before(tool) | Self::After(tool) = self { Some(tool) } else { None }
    }
}

impl HookCall {
    /// `None` without a session, or without an absolute folder.
    pub(crate) fn new(
        event: &str,
        session: &Value,
        folder: &Value,
        moment: impl FnOnce(&Path) -> Option<Moment>,
    ) -> Option<Self> {
        let folder = PathBuf::from(&*os::native(folder.as_str()?));
        let session = session.as_str().filter(|session| !session.is_empty() && folder.is_absolute())?.into();
        Some(Self { event: event.into(), session, agent: None, moment: moment(&folder)?, folder })
    }

    pub(crate) fn tool(&self) -> Option<&ToolUse> {
        if let Moment::Before(tool) | Moment::After(tool) = &self.moment { Some(tool) } else { None }
    }
}

/// Every text in a value, under the keys that `is_wanted` takes.
fn texts_under<'a>(value: &'a Value, key: &str, is_wanted: fn(&str) -> bool, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if is_wanted(key) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| texts_under(item, key, is_wanted, found)),
        Value::Object(map) => map.iter().for_each(|(key, item)| texts_under(item, key, is_wanted, found)),
        _ => {}
    }
}

fn texts(value: &Value, is_wanted: fn(&str) -> bool) -> Vec<&str> {
    let mut found = Vec::new();
    texts_under(value, "", is_wanted, &mut found);
    found
}

impl ToolUse {
    pub(crate) fn new(kind: ToolKind, arguments: &Value, folder: &Path) -> Self {
        // Some hosts give the arguments as JSON in a text.
        let unpacked = arguments.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object);
        let arguments = unpacked.as_ref().unwrap_or(arguments);
        let own_folder = ["workdir", "dir_path", "cwd"].iter().find_map(|key| arguments[key].as_str());
        let folder = folder.join(&*os::native(own_folder.unwrap_or_default()));
        let named = || texts(arguments, |key| PATH_KEYS.contains(&key) || key == "files");
        let text = match kind {
            ToolKind::Shell => texts(arguments, |key| key == "command").join(" "),
            ToolKind::Write | ToolKind::Patch => {
                texts(arguments, |key| !PATH_KEYS.contains(&key) && !matches!(key, "instruction" | "explanation"))
                    .join("\n")
            }
            ToolKind::Read | ToolKind::Opaque | ToolKind::Other => String::new(),
        };
        let whole = |paths: &[&str]| paths.iter().take(MAX_FILES).map(|path| folder.join(&*os::native(path))).collect();
        let (reads, writes) = match kind {
            ToolKind::Read => (whole(&named()), Vec::new()),
            ToolKind::Write => (Vec::new(), whole(&named())),
            ToolKind::Patch => (Vec::new(), whole(&patched_files(&text))),
            ToolKind::Shell => {
                let found = touched(&text);
                [found.reads, found.writes].map(|paths| whole(&Vec::from_iter(paths.iter().map(String::as_str)))).into()
            }
            ToolKind::Opaque | ToolKind::Other => Default::default(),
        };
        Self { kind, reads, writes, text, result: String::new() }
    }

    pub(crate) fn with_result(self, result: &Value) -> Self {
        Self { result: texts(result, |_| true).join("\n"), ..self }
    }
}

/// How far a context's transcript has been read.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bookmark {
    pub offset: Option<u64>,
    /// Refusals that have yet to be looked for in it: each one's mark, and its texts.
    pub awaited: Vec<(String, Vec<Digest>)>,
    pub turn: Option<Digest>,
    /// The last line that was read marks a resumed session.
    pub has_resumed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum TurnSign {
    /// Other events tell.
    #[default]
    Silent,
    Key(Digest),
    /// It can't be told, so a text counts as seen after one refusal.
    Unknown,
}

/// What a host shows beside its event.
#[derive(Default)]
pub(crate) struct ObservedHistory {
    pub turn: TurnSign,
    pub is_compacted: bool,
    pub lost: Vec<Digest>,
}

/// What Claude Code's dialect, which others share, makes of `source`.
pub(crate) fn opening(input: &Value, resumed: Opening) -> Opening {
    match input["source"].as_str() {
        Some("compact") => Opening::Compacted,
        Some("clear") => Opening::Cleared,
        Some("resume") => resumed,
        _ => Opening::Whole,
    }
}

pub(crate) fn claude_answer(call: &HookCall, via: Via, text: &str) -> Value {
    match via {
        Via::Refusal => {
            json!({"hookSpecificOutput": {"hookEventName": call.event, "permissionDecision": "deny", "permissionDecisionReason": text}})
        }
        Via::Return => json!({"decision": "block", "reason": text}),
        _ => json!({"hookSpecificOutput": {"hookEventName": call.event, "additionalContext": text}}),
    }
}

/// Reads Claude Code's events, with another host's names for its tools.
pub(crate) fn claude_call(input: &Value, kind_of: fn(&str) -> ToolKind) -> Option<HookCall> {
    let event = input["hook_event_name"].as_str()?;
    let call = HookCall::new(event, &input["session_id"], &input["cwd"], |folder| {
        let tool = || Some(ToolUse::new(kind_of(input["tool_name"].as_str()?), &input["tool_input"], folder));
        Some(match event {
            "SessionStart" | "SubagentStart" => Moment::Start(opening(input, Opening::Whole)),
            "PreToolUse" => Moment::Before(tool()?),
            "PostToolUse" => Moment::After(tool()?),
            "PostToolBatch" => Moment::TurnEnded,
            "PreCompact" | "PostCompact" => Moment::Compacted,
            "Stop" | "SubagentStop" => Moment::Stop,
            _ => return None,
        })
    })?;
    Some(HookCall { agent: input["agent_id"].as_str().map(String::from), ..call })
}
