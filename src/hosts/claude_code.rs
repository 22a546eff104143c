//! Claude Code.

use std::path::Path;

use serde_json::Value;

use super::call::{Bookmark, HookCall, ObservedHistory, claude_answer, claude_call, claude_question, claude_start};
use super::facts::{Facts, Files, GROUPED, Hooks, SettingsLayout, Shape, managed_folder, on, room, variable};
use super::loading::Loading;
use super::tool_use::ToolKind;
use super::transcript::{added, tail};
use crate::machine::briefing::Via;

/// Of the prompts that have come since the last hook.
const MAX_PROMPTS: usize = 16;
const MEMORY: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];

pub(crate) static FACTS: Facts = Facts {
    name: "claude-code",
    program: "claude",
    clients: &["claude-code"],
    marks: &[".claude", "CLAUDE.md"],
    server_file: Files {
        project: &[".mcp.json"],
        user: |home| variable("CLAUDE_CONFIG_DIR").unwrap_or(home.into()).join(".claude.json"),
    },
    reads_agents_md: false,
    skill_folders: &[".claude/skills"],
    borrows_project_file: false,
    shape: Shape::JsonOrBare,
    page_bytes: Some(40_000),
    loads_at_start,
    hooks: Some(Hooks {
        is_tried: true,
        file: Files {
            project: &[".claude/settings.json"],
            user: |home| variable("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")).join("settings.json"),
        },
        other_settings: &[".claude/settings.local.json"],
        switches: &[(&["allowManagedHooksOnly"], "true")],
        layout: SettingsLayout::Shared(GROUPED),
        managed_settings: || {
            managed_folder("claude-code", "ClaudeCode", "ProgramFiles").map(|it| it.join("managed-settings.json"))
        },
        names_event: false,
        refuses_by_status: false,
        first_input: claude_start,
        brings_bash: true,
        approved: |_| usize::MAX,
        events: &[
            on("SessionStart", ""),
            on("SubagentStart", ""),
            on("UserPromptSubmit", ""),
            on("PreToolUse", "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor|mcp__.*"),
            on("PostToolUse", "Read|Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor|mcp__.*"),
            on("PostToolUseFailure", "Bash|PowerShell|Monitor|mcp__.*"),
            on("PostToolBatch", ""),
            // A subagent's compaction has no start event.
            on("PreCompact", ""),
            on("Stop", ""),
            on("SubagentStop", ""),
        ],
        read,
        find_agent: |_| None,
        observe,
        loads_at_read,
        room: |via| match via {
            Via::Refusal => room(36_000),
            // It shows the model this text twice.
            Via::Return => room(16_000),
            _ => room(10_000),
        },
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: true,
        notice_key: Some("systemMessage"),
        ends_subagents: true,
        prompts_with_returns: false,
        ask: Some(claude_question),
        answer: claude_answer,
    }),
    approval: [
        "Start it in the project's root: from a subfolder it skips the project's hooks. Trust the folder, and approve the server `guide` when it asks.",
        "Allow the tools of `guide` when it asks.",
    ],
};

fn read(input: &Value, _: &str) -> Option<HookCall> {
    // Copilot, VS Code and Cursor run these hooks too, and add these keys. Each has hooks of its own.
    let is_another_host = ["timestamp", "conversation_id", "cursor_version"].iter().any(|key| input.get(key).is_some());
    let kind_of = |tool: &str| match tool {
        "Read" => ToolKind::Read,
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => ToolKind::Write,
        "Bash" => ToolKind::Shell,
        "PowerShell" => ToolKind::PowerShell,
        "Monitor" => ToolKind::Watch,
        _ => ToolKind::of_server(tool.strip_prefix("mcp__")),
    };
    claude_call(input, kind_of).filter(|_| !is_another_host)
}

/// A record of the transcript, if it is a prompt in the main history.
fn prompt(line: &str) -> Option<Value> {
    let record: Value = serde_json::from_str(Some(line).filter(|line| line.contains(r#""user""#))?).ok()?;
    let is_result =
        record["message"]["content"].as_array().into_iter().flatten().any(|part| part["type"] == "tool_result");
    (record["type"] == "user" && record["isSidechain"] != true && record["isMeta"] != true && !is_result)
        .then_some(record)
}

/// A rewind has no event. The next prompt then follows a record from before the previous prompt.
fn observe(input: &Value, call: &HookCall, bookmark: &mut Bookmark) -> ObservedHistory {
    let path = Path::new(input["transcript_path"].as_str().filter(|_| call.agent.is_none()).unwrap_or_default());
    let prompts = Vec::from_iter(added(path, &mut bookmark.offset).unwrap_or_default().lines().filter_map(prompt));
    let history = if prompts.is_empty() { String::new() } else { tail(path) };
    let is_record = |line: &str, id: &Value| {
        id.as_str().is_some_and(|text| line.contains(text))
            && serde_json::from_str::<Value>(line).is_ok_and(|record| record["uuid"] == *id)
    };
    let skips_a_prompt = |new: &Value| {
        let earlier = history.lines().rev().skip_while(|line| !is_record(line, &new["uuid"])).skip(1);
        earlier.take_while(|line| !is_record(line, &new["parentUuid"])).any(|line| prompt(line).is_some())
    };
    ObservedHistory {
        is_rewound: prompts.iter().rev().take(MAX_PROMPTS).any(skips_a_prompt),
        ..ObservedHistory::default()
    }
}

fn is_memory(rule: &Loading<'_>) -> bool {
    MEMORY.iter().any(|place| rule.is_or_imports(place)) || (rule.is("AGENTS.md") && !rule.has_any(&MEMORY))
}

fn loads_at_start(rule: &Loading<'_>) -> bool {
    rule.is_on_the_way() && (is_memory(rule) || (rule.is(".claude/rules") && rule.is_always()))
}

fn loads_at_read(rule: &Loading<'_>, call: &HookCall, path: &str) -> bool {
    let is_plain_read = |command: &str| matches!(Vec::from_iter(command.split(' '))[..], ["cat" | "head", file] if path.ends_with(file));
    let is_read = call.tool().is_some_and(|tool| tool.kind == ToolKind::Read || is_plain_read(&tool.command));
    let is_nested =
        !rule.is_on_the_way() && (rule.is_or_imports("CLAUDE.md") || rule.is("AGENTS.md")) && is_memory(rule);
    is_read && rule.started_in.is_empty() && (is_nested || (rule.is(".claude/rules") && rule.matches_as_written(path)))
}
