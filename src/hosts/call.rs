//! A hook's input, in words that suit every host.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::tool_use::{ToolKind, ToolUse};
use crate::machine::briefing::Via;
use crate::machine::offer::Digest;
use crate::os;

pub(crate) struct HookCall {
    pub event: String,
    pub session: String,
    /// A subagent has a history of its own.
    pub agent: Option<String>,
    pub folder: PathBuf,
    /// The other folders that the person has open in this workspace.
    pub other_roots: Vec<PathBuf>,
    pub moment: Moment,
}

pub(crate) enum Moment {
    Start(Opening),
    /// With `is_notice`, the host itself wrote it.
    Prompt {
        is_notice: bool,
    },
    Before(ToolUse),
    After(ToolUse),
    TurnEnded,
    Compacted,
    Stop,
    /// The model has finished a text, and may stop or go on. `WentOn` or `Idle` says which.
    Pause,
    WentOn,
    Idle,
}

/// How a host takes a hook's text.
pub(crate) enum HookOutput {
    Json(Value),
    Plain(String),
    /// On standard error, with the exit status that refuses.
    Failure(String),
    /// This event has no way to the model, so the text waits for the end of the turn.
    Later,
}

impl From<Value> for HookOutput {
    fn from(value: Value) -> Self {
        Self::Json(value)
    }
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
        Some(Self {
            event: event.into(),
            session,
            agent: None,
            other_roots: Vec::new(),
            moment: moment(&folder)?,
            folder,
        })
    }

    pub(crate) fn tool(&self) -> Option<&ToolUse> {
        if let Moment::Before(tool) | Moment::After(tool) = &self.moment { Some(tool) } else { None }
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
    pub is_rewound: bool,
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

/// Hosts put what they send by themselves, such as the end of a background task, in tags.
pub(crate) fn prompt(input: &Value) -> Moment {
    const TAGS: [&str; 7] = [
        "<task-notification",
        "<system-reminder",
        "<system_notification",
        "<subagent_notification",
        "<teammate-message",
        "<hook_prompt",
        "[SYSTEM NOTIFICATION",
    ];
    let text = input["prompt"].as_str().unwrap_or_default().trim_start();
    Moment::Prompt { is_notice: TAGS.iter().any(|tag| text.starts_with(tag)) }
}

pub(crate) fn claude_question(call: &HookCall, text: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": call.event, "permissionDecision": "ask", "permissionDecisionReason": text}})
}

pub(crate) fn claude_answer(call: &HookCall, via: Via, text: &str) -> HookOutput {
    HookOutput::Json(match via {
        Via::Refusal => {
            json!({"hookSpecificOutput": {"hookEventName": call.event, "permissionDecision": "deny", "permissionDecisionReason": text}})
        }
        Via::Return => json!({"decision": "block", "reason": text}),
        _ => json!({"hookSpecificOutput": {"hookEventName": call.event, "additionalContext": text}}),
    })
}

pub(crate) fn claude_start(folder: &str) -> Value {
    json!({"hook_event_name": "SessionStart", "session_id": "trial", "cwd": folder})
}

pub(crate) fn plugin_start(folder: &str) -> Value {
    json!({"sessionID": "trial", "directory": folder})
}

/// Reads the events that our own plugins pass on.
pub(crate) fn plugin_call(input: &Value, event: &str, tool: impl Fn(&Path) -> ToolUse) -> Option<HookCall> {
    let parent = input.get("rootID").filter(|root| **root != input["sessionID"]);
    let call = HookCall::new(event, parent.unwrap_or(&input["sessionID"]), &input["directory"], |folder| {
        Some(match event {
            // The plugin holds the start's text, and asks only when it has none.
            "start" => Moment::Start(Opening::WithoutStart),
            "prompt" => Moment::Prompt { is_notice: input["isSynthetic"] == true },
            "before" => Moment::Before(tool(folder)),
            "after" => {
                Moment::After(tool(folder).with_result(&input["output"]).ended(input["hasFailed"] == true, false))
            }
            "compacted" => Moment::Compacted,
            "stop" => Moment::Stop,
            "pause" => Moment::Pause,
            "went-on" => Moment::WentOn,
            "idle" => Moment::Idle,
            _ => return None,
        })
    })?;
    Some(HookCall { agent: parent.and(input["sessionID"].as_str()).map(String::from), ..call })
}

/// Our plugins count the turns.
pub(crate) fn plugin_turn(input: &Value, _: &HookCall, _: &mut Bookmark) -> ObservedHistory {
    ObservedHistory {
        turn: input["turn"].as_u64().map_or(TurnSign::Unknown, TurnSign::Key),
        ..ObservedHistory::default()
    }
}

/// For a host that shows nothing of its turns.
pub(crate) fn unknown_turn(_: &Value, _: &HookCall, _: &mut Bookmark) -> ObservedHistory {
    ObservedHistory { turn: TurnSign::Unknown, ..ObservedHistory::default() }
}

/// A tool's arguments, with the usual names in place of a host's own.
pub(crate) fn renamed(arguments: &Value, names: &[(&str, &str)]) -> Value {
    let usual =
        |key: &String| names.iter().find(|(own, _)| own == key).map_or(key.clone(), |(_, usual)| (*usual).into());
    match arguments {
        Value::Object(map) => map.iter().map(|(key, value)| (usual(key), renamed(value, names))).collect(),
        Value::Array(items) => items.iter().map(|item| renamed(item, names)).collect(),
        other => other.clone(),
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
            "PostToolUse" | "PostToolUseFailure" => {
                // A command that times out is moved to the background.
                let tool = tool()?;
                let response = &input["tool_response"];
                let has_failed = event == "PostToolUseFailure" || response["interrupted"] == true;
                Moment::After(tool.ended(has_failed, response["backgroundTaskId"].is_string()))
            }
            "UserPromptSubmit" => prompt(input),
            "PostToolBatch" => Moment::TurnEnded,
            "PreCompact" | "PostCompact" => Moment::Compacted,
            "Stop" | "SubagentStop" => Moment::Stop,
            _ => return None,
        })
    })?;
    Some(HookCall { agent: input["agent_id"].as_str().map(String::from), ..call })
}
