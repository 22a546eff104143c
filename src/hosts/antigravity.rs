//! Google Antigravity. Its hooks are written from its documentation, and have not been run in it.
//!
//! Before a tool it is reported to take any output but none for a refusal, so nothing is ever told to the person.

use serde_json::{Value, json};

use super::call::{HookCall, HookOutput, Moment, Opening, renamed, unknown_turn};
use super::facts::{Facts, Files, GROUPED, Hooks, SettingsLayout, SharedFile, on, room};
use super::others::server_only;
use super::tool_use::{NATIVE_SHELL, ToolKind, ToolUse};
use crate::machine::briefing::Via;

const TOOLS: &str = "write_to_file|replace_file_content|multi_replace_file_content|run_command|call_mcp_tool|mcp_.*";
const ARGUMENTS: [(&str, &str); 8] = [
    ("TargetFile", "file_path"),
    ("CodeContent", "content"),
    ("TargetContent", "old_string"),
    ("ReplacementContent", "new_string"),
    ("AllowMultiple", "replace_all"),
    ("ReplacementChunks", "edits"),
    ("CommandLine", "command"),
    ("Cwd", "cwd"),
];

pub(crate) static FACTS: Facts = Facts {
    program: "agy",
    skill_folders: &[".agents/skills"],
    loads_at_start: |rule| rule.is_at_top() && (rule.is("AGENTS.md") || rule.is("GEMINI.md")),
    hooks: Some(Hooks {
        is_tried: false,
        file: Files { project: &[".agents/hooks.json"], user: |home| home.join(".gemini/config/hooks.json") },
        other_settings: &[],
        switches: &[],
        layout: SettingsLayout::Shared(SharedFile {
            under: "mcp-guide",
            is_grouped: |event| !event.tools.is_empty(),
            ..GROUPED
        }),
        managed_settings: || None,
        names_event: true,
        refuses_by_status: false,
        first_input: |folder| json!({"conversationId": "trial", "workspacePaths": [folder]}),
        brings_bash: false,
        approved: |_| usize::MAX,
        events: &[
            on("SessionStart", ""),
            on("PreInvocation", ""),
            on("PreToolUse", TOOLS),
            on("PostToolUse", TOOLS),
            on("Stop", ""),
        ],
        read,
        find_agent: |_| None,
        observe: unknown_turn,
        loads_at_read: |_, _, _| false,
        // Its limits are not published, so these are the least that any other host has.
        room: |via| room(if via == Via::Read { 0 } else { 9_500 }),
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: false,
        notice_key: None,
        ends_subagents: false,
        prompts_with_returns: true,
        // Plain `ask` would pass what the person has set to "always allow".
        ask: Some(|_, text| json!({"decision": "force_ask", "reason": text})),
        answer: |_, via, text| match via {
            Via::Refusal => json!({"decision": "deny", "reason": text}).into(),
            Via::Return => json!({"decision": "continue", "reason": text}).into(),
            Via::Read => HookOutput::Later,
            _ => json!({"injectSteps": [{"systemMessage": {"systemMessage": text}}]}).into(),
        },
    }),
    ..server_only(
        "antigravity",
        &["antigravity"],
        &[".agents/hooks.json", ".agents/mcp_config.json"],
        Files { project: &[".agents/mcp_config.json"], user: |home| home.join(".gemini/config/mcp_config.json") },
    )
};

fn read(input: &Value, event: &str) -> Option<HookCall> {
    HookCall::new(event, &input["conversationId"], &input["workspacePaths"][0], |folder| {
        let kind = match input["toolCall"]["name"].as_str() {
            Some("write_to_file" | "replace_file_content" | "multi_replace_file_content") => ToolKind::Write,
            Some("run_command") => NATIVE_SHELL,
            Some("call_mcp_tool") if input["toolCall"]["args"]["ServerName"] != "guide" => ToolKind::Opaque,
            name => ToolKind::of_server(name.and_then(|name| name.strip_prefix("mcp_"))),
        };
        let tool = || ToolUse::new(kind, &renamed(&input["toolCall"]["args"], &ARGUMENTS), folder);
        Some(match event {
            "SessionStart" => Moment::Start(Opening::Whole),
            "PreInvocation" if input["invocationNum"].as_u64().unwrap_or(0) == 0 => Moment::Prompt { is_notice: false },
            "PreInvocation" => Moment::TurnEnded,
            "PreToolUse" => Moment::Before(tool()),
            "PostToolUse" => {
                Moment::After(tool().ended(input["error"].as_str().is_some_and(|it| !it.is_empty()), false))
            }
            // A run that the person stopped must stay stopped.
            "Stop" if matches!(input["terminationReason"].as_str(), Some("NO_TOOL_CALL" | "model_stop")) => {
                Moment::Stop
            }
            _ => return None,
        })
    })
}
