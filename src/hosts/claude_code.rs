//! Claude Code.

use serde_json::Value;

use super::call::{HookCall, ObservedHistory, ToolKind, claude_answer, claude_call};
use super::facts::{Facts, Files, Hooks, MCP_SERVERS, SettingsLayout, on, room, variable};
use super::loading::Loading;
use crate::machine::briefing::Via;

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
    borrows_project_file: false,
    shape: MCP_SERVERS,
    page_bytes: Some(40_000),
    loads_at_start,
    hooks: Some(Hooks {
        is_tried: true,
        file: Files {
            project: &[".claude/settings.json"],
            user: |home| variable("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")).join("settings.json"),
        },
        layout: SettingsLayout::Grouped { per_second: 1 },
        brings_bash: true,
        approved: |_| usize::MAX,
        events: &[
            on("SessionStart", ""),
            on("SubagentStart", ""),
            on("PreToolUse", "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell"),
            on("PostToolUse", "Read|Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell"),
            on("PostToolBatch", ""),
            // A subagent's compaction has no start event.
            on("PreCompact", ""),
            on("Stop", ""),
            on("SubagentStop", ""),
        ],
        read,
        find_agent: |_| None,
        observe: |_, _, _| ObservedHistory::default(),
        loads_at_read,
        room: |via| match via {
            Via::Refusal => room(36_000),
            // It shows the model this text twice.
            Via::Return => room(16_000),
            _ => room(10_000),
        },
        may_lose_refusals: false,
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
        "Bash" | "PowerShell" => ToolKind::Shell,
        _ => ToolKind::Other,
    };
    claude_call(input, kind_of).filter(|_| !is_another_host)
}

fn is_memory(rule: &Loading<'_>) -> bool {
    MEMORY.iter().any(|place| rule.is_or_imports(place)) || (rule.is("AGENTS.md") && !rule.has_any(&MEMORY))
}

fn loads_at_start(rule: &Loading<'_>) -> bool {
    rule.is_on_the_way() && (is_memory(rule) || (rule.is(".claude/rules") && rule.is_always()))
}

fn loads_at_read(rule: &Loading<'_>, call: &HookCall, path: &str) -> bool {
    let is_plain_cat =
        |command: &str| matches!(Vec::from_iter(command.split(' '))[..], ["cat", file] if path.ends_with(file));
    let is_read = call.tool().is_some_and(|tool| tool.kind == ToolKind::Read || is_plain_cat(&tool.text));
    let is_nested = !rule.is_on_the_way() && (rule.is("CLAUDE.md") || rule.is("AGENTS.md")) && is_memory(rule);
    is_read && rule.started_in.is_empty() && (is_nested || (rule.is(".claude/rules") && rule.matches_as_written(path)))
}
