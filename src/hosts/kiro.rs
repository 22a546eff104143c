//! Kiro. Its hooks are written from its documentation and third parties' notes, and have not been run in it.

use serde_json::{Value, json};

use super::call::{HookCall, HookOutput, Moment, claude_call, claude_start, renamed, unknown_turn};
use super::facts::{Facts, Files, HookEvent, HookLines, Hooks, SettingsLayout, TIMEOUT_SECONDS, on, room};
use super::others::server_only;
use super::tool_use::{ToolKind, ToolUse};
use crate::machine::briefing::Via;

pub(crate) static FACTS: Facts = Facts {
    skill_folders: &[".kiro/skills"],
    loads_at_start: |rule| {
        rule.is_at_top() && (rule.is("AGENTS.md") || (rule.is(".kiro/steering") && rule.is_always()))
    },
    hooks: Some(Hooks {
        is_tried: false,
        file: Files { project: &[".kiro/hooks/mcp-guide.json"], user: |home| home.join(".kiro/hooks/mcp-guide.json") },
        other_settings: &[],
        switches: &[],
        layout: SettingsLayout::Own(settings),
        managed_settings: || None,
        names_event: true,
        refuses_by_status: true,
        first_input: claude_start,
        brings_bash: false,
        approved: |_| usize::MAX,
        events: &[
            on("SessionStart", ""),
            on("UserPromptSubmit", ""),
            on("PreToolUse", ""),
            on("PostToolUse", ""),
            on("Stop", ""),
        ],
        read,
        find_agent: |_| None,
        observe: unknown_turn,
        loads_at_read: |_, _, _| false,
        // Its CLI drops what is printed after a tool, so no rule is entrusted to that.
        room: |via| room(if via == Via::Read { 0 } else { 9_500 }),
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: false,
        notice_key: None,
        ends_subagents: false,
        prompts_with_returns: false,
        ask: None,
        answer: |_, via, text| match via {
            Via::Refusal => HookOutput::Failure(text.into()),
            Via::Return => json!({"decision": "block", "reason": text}).into(),
            _ => HookOutput::Plain(text.into()),
        },
    }),
    ..server_only(
        "kiro",
        &["kiro", "q dev"],
        &[".kiro"],
        Files { project: &[".kiro/settings/mcp.json"], user: |home| home.join(".kiro/settings/mcp.json") },
    )
};

fn settings(hooks: &[(&HookEvent, HookLines)]) -> Value {
    let hook = |(event, lines): &(&HookEvent, HookLines)| {
        let action = json!({"type": "command", "command": lines.native});
        json!({"name": format!("mcp-guide {}", event.name), "trigger": event.name, "action": action, "timeout": TIMEOUT_SECONDS})
    };
    json!({"version": "v1", "hooks": Value::from_iter(hooks.iter().map(hook))})
}

/// Its editions spell an event's name in different cases, so the command line's counts.
fn read(input: &Value, event: &str) -> Option<HookCall> {
    let content = if input["tool_name"] == "fs_write" { "content" } else { "added" };
    let mut input = renamed(input, &[("text", content), ("oldStr", "old_string"), ("newStr", "new_string")]);
    input.as_object_mut()?.insert("hook_event_name".into(), event.into());
    let call = claude_call(&input, |tool| match tool {
        "fs_write" | "fs_append" | "str_replace" => ToolKind::Write,
        "delete_file" => ToolKind::Delete,
        "execute_bash" => ToolKind::Shell,
        "execute_pwsh" => ToolKind::PowerShell,
        _ => ToolKind::of_server(tool.strip_prefix("mcp_")),
    })?;
    let Moment::After(tool) = call.moment else { return Some(call) };
    let tool = tool.with_result(&input["tool_response"]);
    let has_failed = input["tool_response"]["success"] == false || tool.result_has_status("Exit Code:");
    Some(HookCall { moment: Moment::After(ToolUse { has_failed, ..tool }), ..call })
}
