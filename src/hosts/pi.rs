//! pi. It has extensions, and neither command hooks nor an MCP client, so `pi.js` passes its events on.

use serde_json::{Value, json};

use super::call::{HookCall, plugin_call, plugin_start, plugin_turn, renamed};
use super::facts::{Facts, Files, Hooks, SettingsLayout, Shape, on, room, variable};
use super::tool_use::{ToolKind, ToolUse};

const EXTENSION: Files = Files {
    project: &[".pi/extensions/mcp-guide.js"],
    user: |home| variable("PI_CODING_AGENT_DIR").unwrap_or(home.join(".pi/agent")).join("extensions/mcp-guide.js"),
};

pub(crate) static FACTS: Facts = Facts {
    name: "pi",
    program: "pi",
    clients: &[],
    marks: &[".pi"],
    server_file: EXTENSION,
    reads_agents_md: true,
    skill_folders: &[".agents/skills"],
    borrows_project_file: false,
    shape: Shape::NoServer,
    page_bytes: None,
    loads_at_start: |rule| {
        rule.is_on_the_way() && (rule.is("AGENTS.md") || (rule.is("CLAUDE.md") && !rule.has_any(&["AGENTS.md"])))
    },
    hooks: Some(Hooks {
        is_tried: true,
        file: EXTENSION,
        other_settings: &[],
        switches: &[],
        layout: SettingsLayout::Plugin(include_str!("pi.js")),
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
            on("stop", ""),
        ],
        read,
        find_agent: |_| None,
        observe: plugin_turn,
        loads_at_read: |_, _, _| false,
        room: |_| room(64_000),
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: false,
        notice_key: Some("notice"),
        ends_subagents: false,
        prompts_with_returns: false,
        ask: None,
        answer: |_, _, text| json!({"text": text}).into(),
    }),
    approval: ["Start it in the project's root: from a subfolder it skips the project's extensions.", ""],
};

fn read(input: &Value, event: &str) -> Option<HookCall> {
    let kind = match input["tool"].as_str() {
        Some("read") => ToolKind::Read,
        Some("edit" | "write") => ToolKind::Write,
        Some("bash") => ToolKind::Shell,
        Some("grep" | "find" | "ls") | None => ToolKind::Other,
        // Another extension's.
        Some(_) => ToolKind::Opaque,
    };
    let arguments = renamed(&input["args"], &[("oldText", "old_string"), ("newText", "new_string")]);
    plugin_call(input, event, |folder| ToolUse::new(kind, &arguments, folder))
}
