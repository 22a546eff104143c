//! VS Code. Its hooks are written from its documentation, and have not been run in it.

use serde_json::{Value, json};

use super::call::{
    HookCall, HookOutput, Moment, Opening, claude_answer, claude_call, claude_question, claude_start, unknown_turn,
};
use super::facts::{
    FLAT, Facts, Files, Hooks, SettingsLayout, Shape, SharedFile, TIMEOUT_SECONDS, desktop_settings, on, room,
};
use super::tool_use::{NATIVE_SHELL, ToolKind, ToolUse};
use crate::machine::briefing::Via;

/// Where the editor keeps its settings for a folder.
pub(crate) const FOLDER: &str = ".vscode";

pub(crate) static FACTS: Facts = Facts {
    name: "vscode",
    program: "code",
    clients: &["visual studio code"],
    marks: &[".vscode/mcp.json"],
    server_file: Files {
        project: &[".vscode/mcp.json"],
        user: |home| desktop_settings(home).join("Code/User/mcp.json"),
    },
    reads_agents_md: false,
    skill_folders: &[".github/skills", ".claude/skills"],
    borrows_project_file: false,
    shape: Shape::Json { servers: "servers", kind: Some("stdio") },
    page_bytes: Some(6_000),
    loads_at_start: |rule| rule.is_at_top() && rule.is(".github/copilot-instructions.md"),
    hooks: Some(Hooks {
        is_tried: false,
        file: Files {
            project: &[".github/hooks/mcp-guide-vscode.json"],
            user: |home| home.join(".copilot/hooks/mcp-guide-vscode.json"),
        },
        other_settings: &[],
        switches: &[],
        layout: SettingsLayout::Shared(SharedFile {
            entry: |it| json!({"type": "command", "command": it.posix, "windows": it.powershell, "timeout": TIMEOUT_SECONDS}),
            ..FLAT
        }),
        managed_settings: || None,
        names_event: false,
        refuses_by_status: false,
        first_input: claude_start,
        brings_bash: false,
        approved: |_| usize::MAX,
        events: &[
            on("SessionStart", ""),
            on("SubagentStart", ""),
            on("UserPromptSubmit", ""),
            on("PreToolUse", ""),
            on("PostToolUse", ""),
            on("PreCompact", ""),
            on("Stop", ""),
            on("SubagentStop", ""),
        ],
        read,
        find_agent: |_| None,
        observe: unknown_turn,
        loads_at_read: |_, _, _| false,
        // It swaps a part of more than 8,192 characters for the path of a file.
        room: |via| room(if via == Via::Prompt { 0 } else { 8_000 }),
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: true,
        notice_key: Some("systemMessage"),
        may_lose_refusals: false,
        ends_subagents: false,
        prompts_with_returns: false,
        ask: Some(claude_question),
        answer,
    }),
    approval: ["Trust the workspace, and start the server `guide` when it asks.", ""],
};

fn read(input: &Value, _: &str) -> Option<HookCall> {
    let kind_of = |tool: &str| match tool {
        "read_file" => ToolKind::Read,
        "create_file"
        | "replace_string_in_file"
        | "multi_replace_string_in_file"
        | "insert_edit_into_file"
        | "edit_notebook_file"
        | "editFiles" => ToolKind::Write,
        "apply_patch" => ToolKind::Patch,
        "run_in_terminal" => NATIVE_SHELL,
        _ => ToolKind::of_server(tool.strip_prefix("mcp_")),
    };
    // Copilot CLI reads the same folders, and has hooks of its own.
    let call = claude_call(input, kind_of).filter(|_| std::env::var_os("COPILOT_CLI").is_none())?;
    // A tool's event does not say which agent called it. So parent and subagent share one context,
    // which starts afresh each time that the other takes over.
    let moment = match (call.event.as_str(), call.moment) {
        ("SubagentStart", _) => Moment::Start(Opening::Cleared),
        ("SubagentStop", _) => Moment::Compacted,
        (_, Moment::After(tool)) => {
            let tool = tool.with_result(&input["tool_response"]);
            Moment::After(ToolUse { has_failed: tool.result_has_status("exited with code"), ..tool })
        }
        (_, moment) => moment,
    };
    Some(HookCall { agent: None, moment, ..call })
}

fn answer(call: &HookCall, via: Via, text: &str) -> HookOutput {
    match via {
        // A refusal's reason is for the user; the context is for the model.
        Via::Refusal => json!({"hookSpecificOutput": {
            "hookEventName": call.event,
            "permissionDecision": "deny",
            "permissionDecisionReason": text.lines().next(),
            "additionalContext": text,
        }})
        .into(),
        Via::Return => {
            json!({"hookSpecificOutput": {"hookEventName": call.event, "decision": "block", "reason": text}}).into()
        }
        _ => claude_answer(call, via, text),
    }
}
