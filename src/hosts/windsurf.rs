//! Windsurf's Cascade. Its hooks are written from its documentation, and have not been run in it. They
//! can only refuse: nothing adds context, or sends the model back.

use serde_json::{Value, json};

use super::call::{HookCall, HookOutput, Moment, renamed, unknown_turn};
use super::facts::{FLAT, Facts, Files, Hooks, SettingsLayout, SharedFile, on, room};
use super::others::server_only;
use super::tool_use::{NATIVE_SHELL, ToolKind, ToolUse};
use crate::machine::briefing::Via;

pub(crate) static FACTS: Facts = Facts {
    skill_folders: &[".agents/skills"],
    loads_at_start: |rule| {
        let is_always = (rule.is(".windsurf/rules") || rule.is(".devin/rules")) && rule.is_always();
        rule.is_at_top() && (rule.is("AGENTS.md") || rule.is(".windsurfrules") || is_always)
    },
    hooks: Some(Hooks {
        is_tried: false,
        file: Files {
            // The first hides the second, which every version reads.
            project: &[".devin/hooks.json", ".windsurf/hooks.json"],
            user: |home| home.join(".codeium/windsurf/hooks.json"),
        },
        other_settings: &[],
        switches: &[],
        layout: SettingsLayout::Shared(SharedFile {
            entry: |it| json!({"command": it.posix, "powershell": it.powershell}),
            ..FLAT
        }),
        managed_settings: || None,
        names_event: false,
        refuses_by_status: true,
        first_input: |_| json!({"agent_action_name": "pre_user_prompt", "trajectory_id": "trial"}),
        brings_bash: false,
        approved: |_| usize::MAX,
        events: &[
            on("pre_user_prompt", ""),
            on("pre_write_code", ""),
            on("post_write_code", ""),
            on("pre_run_command", ""),
            on("post_run_command", ""),
            on("pre_mcp_tool_use", ""),
            on("post_mcp_tool_use", ""),
            on("post_cascade_response", ""),
        ],
        read,
        find_agent: |_| None,
        observe: unknown_turn,
        loads_at_read: |_, _, _| false,
        room: |via| room(if via == Via::Refusal { 9_500 } else { 0 }),
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: false,
        notice_key: None,
        ends_subagents: false,
        prompts_with_returns: false,
        ask: None,
        answer: |_, _, text| HookOutput::Failure(text.into()),
    }),
    ..server_only(
        "windsurf",
        &["windsurf"],
        &[".windsurf", ".windsurfrules", ".devin"],
        Files { project: &[".devin/mcp_config.json"], user: |home| home.join(".codeium/windsurf/mcp_config.json") },
    )
};

/// Its input names no workspace, but a hook runs there.
fn read(input: &Value, _: &str) -> Option<HookCall> {
    let (event, about) = (input["agent_action_name"].as_str()?, &input["tool_info"]);
    HookCall::new(event, &input["trajectory_id"], &json!(std::env::current_dir().ok()?.to_str()?), |folder| {
        let (when, action) = event.split_once('_')?;
        let tool = match action {
            "user_prompt" => return Some(Moment::Prompt { is_notice: false }),
            "cascade_response" => return Some(Moment::Idle),
            "write_code" => ToolUse::new(ToolKind::Write, about, folder),
            "run_command" => ToolUse::new(NATIVE_SHELL, &renamed(about, &[("command_line", "command")]), folder),
            "mcp_tool_use" if about["mcp_server_name"] != "guide" => {
                ToolUse::new(ToolKind::Opaque, &about["mcp_tool_arguments"], folder)
            }
            _ => return None,
        };
        Some(if when == "pre" { Moment::Before(tool) } else { Moment::After(tool) })
    })
}
