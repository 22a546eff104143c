//! Qwen Code. It has Claude Code's events, and also fires the prompt event after each round of tools.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::call::{
    HookCall, Moment, ObservedHistory, Opening, TurnSign, claude_answer, claude_call, claude_question, claude_start,
    opening, renamed,
};
use super::facts::{
    Facts, Files, GROUPED, Hooks, MCP_SERVERS, Room, SettingsLayout, managed_folder, on, room, variable,
};
use super::tool_use::ToolKind;
use crate::machine::briefing::Via;

const SETTINGS: Files = Files { project: &[".qwen/settings.json"], user: user_file };

pub(crate) static FACTS: Facts = Facts {
    name: "qwen",
    program: "qwen",
    clients: &["qwen"],
    marks: &[".qwen", "QWEN.md"],
    server_file: SETTINGS,
    reads_agents_md: true,
    skill_folders: &[".agents/skills"],
    borrows_project_file: false,
    shape: MCP_SERVERS,
    page_bytes: Some(20_000),
    loads_at_start: |rule| rule.is("AGENTS.md") && rule.is_on_the_way(),
    hooks: Some(Hooks {
        is_tried: true,
        file: SETTINGS,
        other_settings: &[],
        switches: &[],
        layout: SettingsLayout::Shared(GROUPED),
        managed_settings: || managed_folder("qwen-code", "QwenCode", "ProgramData").map(|it| it.join("settings.json")),
        names_event: false,
        refuses_by_status: false,
        first_input: claude_start,
        brings_bash: false,
        approved: |_| usize::MAX,
        events: &[
            on("SessionStart", ""),
            on("UserPromptSubmit", ""),
            on("PreToolUse", "write_file|edit|run_shell_command|mcp__.*"),
            on("PostToolUse", "read_file|write_file|edit|run_shell_command|mcp__.*"),
            on("PostToolUseFailure", "run_shell_command|mcp__.*"),
            // `PreCompact` fires also when the compaction then fails.
            on("PostCompact", ""),
            on("Stop", ""),
            on("SubagentStop", ""),
        ],
        read,
        find_agent: |_| None,
        // A subagent has no prompt events, so nothing shows its turns.
        observe: |_, call, _| ObservedHistory {
            turn: if call.agent.is_some() { TurnSign::Unknown } else { TurnSign::Silent },
            ..ObservedHistory::default()
        },
        loads_at_read: |_, _, _| false,
        room: |via| match via {
            Via::Refusal | Via::Return => room(64_000),
            // A failed command's output and our text share 28,000 bytes.
            Via::Read => Room { bytes: 10_000, is_escaped: true },
            _ => Room { bytes: 64_000, is_escaped: true },
        },
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: false,
        notice_key: Some("systemMessage"),
        ends_subagents: true,
        prompts_with_returns: true,
        ask: Some(claude_question),
        answer: claude_answer,
    }),
    approval: [
        "Start it in the project's root: from a subfolder it skips the project's server and hooks. Approve the server `guide` when it asks.",
        "",
    ],
};

fn user_file(home: &Path) -> PathBuf {
    variable("QWEN_HOME").unwrap_or(home.join(".qwen")).join("settings.json")
}

fn read(input: &Value, _: &str) -> Option<HookCall> {
    let call = claude_call(&renamed(input, &[("directory", "workdir")]), |tool| match tool {
        "read_file" => ToolKind::Read,
        "write_file" | "edit" | "notebook_edit" => ToolKind::Write,
        "run_shell_command" => ToolKind::Shell,
        _ => ToolKind::of_server(tool.strip_prefix("mcp__")),
    })?;
    let moment = match call.moment {
        Moment::Prompt { .. } if input["prompt"] == "" => Moment::TurnEnded,
        // A start's text is in the system prompt, which a resumed session makes anew.
        Moment::Start(_) => Moment::Start(opening(input, Opening::WithoutStart)),
        moment => moment,
    };
    Some(HookCall { moment, ..call })
}
