//! OpenCode. It has plugins and no command hooks, so `opencode.js` passes its events on.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::call::{HookCall, plugin_call, plugin_start, plugin_turn};
use super::facts::{Facts, Files, Hooks, SettingsLayout, Shape, on, room, variable, xdg_settings};
use super::loading::Loading;
use super::tool_use::{ToolKind, ToolUse};
use crate::machine::briefing::Via;

pub(crate) static FACTS: Facts = Facts {
    name: "opencode",
    program: "opencode",
    clients: &["opencode"],
    marks: &[".opencode", "opencode.json", "opencode.jsonc"],
    server_file: Files { project: &["opencode.jsonc", "opencode.json"], user: user_file },
    reads_agents_md: true,
    skill_folders: &[".agents/skills", ".claude/skills"],
    borrows_project_file: false,
    shape: Shape::CommandList,
    page_bytes: Some(40_000),
    loads_at_start,
    hooks: Some(Hooks {
        is_tried: true,
        file: Files {
            project: &[".opencode/plugins/mcp-guide.js"],
            user: |home| own_folder(home).join("plugins/mcp-guide.js"),
        },
        other_settings: &[],
        switches: &[],
        layout: SettingsLayout::Plugin(include_str!("opencode.js")),
        managed_settings: || None,
        names_event: true,
        refuses_by_status: false,
        first_input: plugin_start,
        brings_bash: false,
        approved: |_| usize::MAX,
        events: &[
            on("start", ""),
            on("prompt", ""),
            on("before", ""),
            on("after", ""),
            on("compacted", ""),
            on("pause", ""),
            on("went-on", ""),
            on("idle", ""),
        ],
        read,
        find_agent: |_| None,
        observe: plugin_turn,
        loads_at_read: |rule, call, _| {
            (rule.is("AGENTS.md") || rule.is("CLAUDE.md"))
                && call.tool().is_some_and(|it| it.result.contains(&rule.text.body))
        },
        room: |via| room(if via == Via::Prompt { 0 } else { 64_000 }),
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: false,
        notice_key: Some("notice"),
        ends_subagents: true,
        prompts_with_returns: false,
        ask: None,
        answer: |_, _, text| json!({"text": text}).into(),
    }),
    approval: ["", ""],
};

fn own_folder(home: &Path) -> PathBuf {
    variable("OPENCODE_CONFIG_DIR").unwrap_or(xdg_settings(home).join("opencode"))
}

fn user_file(home: &Path) -> PathBuf {
    let commented = Some(own_folder(home).join("opencode.jsonc")).filter(|file| file.exists());
    variable("OPENCODE_CONFIG").or(commented).unwrap_or(own_folder(home).join("opencode.json"))
}

fn read(input: &Value, event: &str) -> Option<HookCall> {
    let kind = match input["tool"].as_str() {
        Some("read") => ToolKind::Read,
        Some("edit" | "write" | "multiedit") => ToolKind::Write,
        Some("apply_patch" | "patch") => ToolKind::Patch,
        Some("bash") => ToolKind::Shell,
        // An underscore joins a server's name to its tool's.
        name => ToolKind::of_server(name.filter(|name| name.contains('_'))),
    };
    plugin_call(input, event, |folder| ToolUse::new(kind, &input["args"], folder))
}

fn loads_at_start(rule: &Loading<'_>) -> bool {
    rule.is_on_the_way() && (rule.is("AGENTS.md") || (rule.is("CLAUDE.md") && !rule.has_any(&["AGENTS.md"])))
}
