//! GitHub Copilot CLI.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::call::{Bookmark, HookCall, HookOutput, Moment, ObservedHistory, Opening, TurnSign, opening, prompt};
use super::facts::{FLAT, Facts, Files, Hooks, SettingsLayout, Shape, SharedFile, TIMEOUT_SECONDS, on, room, variable};
use super::loading::Loading;
use super::tool_use::{ToolKind, ToolUse};
use super::transcript::added;
use crate::machine::briefing::Via;
use crate::root::is_name;

const OWN_FILES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];

pub(crate) static FACTS: Facts = Facts {
    name: "copilot",
    program: "copilot",
    clients: &["copilot"],
    marks: &[".github/copilot-instructions.md", ".github/instructions", ".github/hooks"],
    server_file: Files { project: &[".mcp.json"], user: |home| own_folder(home).join("mcp-config.json") },
    reads_agents_md: true,
    skill_folders: &[".agents/skills", ".claude/skills"],
    borrows_project_file: true,
    shape: Shape::JsonWithTools,
    page_bytes: Some(17_000),
    loads_at_start,
    hooks: Some(Hooks {
        is_tried: true,
        file: Files {
            project: &[".github/hooks/mcp-guide.json"],
            user: |home| own_folder(home).join("hooks/mcp-guide.json"),
        },
        other_settings: &[".github/copilot/settings.json", ".github/copilot/settings.local.json"],
        switches: &[],
        layout: SettingsLayout::Shared(SharedFile {
            is_versioned: true,
            entry: |it| json!({"type": "command", "bash": it.posix, "powershell": it.powershell, "timeoutSec": TIMEOUT_SECONDS}),
            ..FLAT
        }),
        managed_settings: || None,
        names_event: true,
        refuses_by_status: false,
        first_input: |folder| json!({"sessionId": "trial", "cwd": folder}),
        brings_bash: false,
        approved: |_| usize::MAX,
        events: &[
            on("sessionStart", ""),
            on("subagentStart", ""),
            on("userPromptSubmitted", ""),
            on("preToolUse", ""),
            on("postToolUse", ""),
            on("postToolUseFailure", ""),
            on("preCompact", ""),
            on("agentStop", ""),
            on("subagentStop", ""),
        ],
        read,
        find_agent: |_| None,
        observe,
        loads_at_read,
        room: |via| match via {
            Via::Refusal => room(64_000),
            Via::Read => room(9_500),
            _ => room(30_000),
        },
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: true,
        notice_key: None,
        ends_subagents: true,
        prompts_with_returns: true,
        ask: Some(|_, text| json!({"permissionDecision": "ask", "permissionDecisionReason": text})),
        answer: |_, via, text| {
            HookOutput::Json(match via {
                Via::Refusal => json!({"permissionDecision": "deny", "permissionDecisionReason": text}),
                Via::Return => json!({"decision": "block", "reason": text}),
                _ => json!({"additionalContext": text}),
            })
        },
    }),
    approval: ["Trust the folder: until then it ignores the project's server and hooks.", ""],
};

fn own_folder(home: &Path) -> PathBuf {
    variable("COPILOT_HOME").unwrap_or(home.join(".copilot"))
}

/// Its input does not name the event. VS Code runs these hooks too, and its input does.
fn read(input: &Value, event: &str) -> Option<HookCall> {
    let session = input.get("parentAgentId").unwrap_or(&input["sessionId"]);
    let call = HookCall::new(event, session, &input["cwd"], |folder| {
        let kind = match input["toolName"].as_str() {
            Some("view") => ToolKind::Read,
            Some("edit" | "create") => ToolKind::Write,
            Some("apply_patch") => ToolKind::Patch,
            Some("bash") => ToolKind::Shell,
            Some("powershell") => ToolKind::PowerShell,
            // A dash joins a server's name to its tool's, and none of the host's own tools has one.
            name => ToolKind::of_server(name.filter(|name| name.contains('-'))),
        };
        let tool = || ToolUse::new(kind, &input["toolArgs"], folder);
        Some(match event {
            "sessionStart" | "subagentStart" => Moment::Start(opening(input, Opening::WithoutStart)),
            "preToolUse" => Moment::Before(tool()),
            "userPromptSubmitted" => prompt(input),
            "postToolUse" | "postToolUseFailure" => {
                let tool = tool().with_result(&input["toolResult"]["textResultForLlm"]);
                let goes_on = tool.is_command()
                    && tool.result.lines().next_back().is_some_and(|line| line.contains("still running"));
                let has_failed = event == "postToolUseFailure" || tool.result_has_status("exit code");
                Moment::After(tool.ended(has_failed, goes_on))
            }
            "preCompact" => Moment::Compacted,
            // A subagent has both events, and can be sent back only at the second.
            "agentStop" if input["agentId"].is_null() => Moment::Stop,
            "subagentStop" => Moment::Stop,
            _ => return None,
        })
    })?;
    let is_vscode = input.get("hook_event_name").or(input.get("hookEventName")).is_some();
    (!is_vscode).then(|| HookCall { agent: input["agentId"].as_str().map(String::from), ..call })
}

/// All calls of a turn have one time. It compacts in the background, and drops what came meanwhile too.
fn observe(input: &Value, call: &HookCall, bookmark: &mut Bookmark) -> ObservedHistory {
    let turn = match call.moment {
        Moment::Before(_) => input["timestamp"].as_u64().map_or(TurnSign::Unknown, TurnSign::Key),
        _ => TurnSign::Silent,
    };
    let home = std::env::home_dir().filter(|_| call.agent.is_none() && is_name(&call.session, 100));
    let events = home.map(|home| own_folder(&home).join("session-state").join(&call.session).join("events.jsonl"));
    let completes = |text: String| text.contains(r#""type":"session.compaction_complete""#);
    let is_compacted = events.is_some_and(|events| added(&events, &mut bookmark.offset).is_none_or(completes));
    ObservedHistory { turn, is_compacted, ..ObservedHistory::default() }
}

fn is_own(rule: &Loading<'_>) -> bool {
    OWN_FILES.iter().any(|place| rule.is(place))
}

fn loads_at_start(rule: &Loading<'_>) -> bool {
    let is_always = rule.is(".claude/rules") && rule.is_always();
    rule.is_at_top() && (is_own(rule) || rule.is(".github/copilot-instructions.md") || is_always)
}

fn loads_at_read(rule: &Loading<'_>, call: &HookCall, path: &str) -> bool {
    let is_scoped = (rule.is(".claude/rules") || rule.is(".github/instructions")) && rule.matches_as_written(path);
    call.agent.is_none()
        && call.tool().is_some_and(|tool| tool.kind == ToolKind::Read)
        && (is_scoped || (is_own(rule) && !rule.is_at_top()))
}
