//! Cursor. Its hooks are written from published descriptions, and have not been run in it.

use serde_json::{Value, json};

use super::call::{HookCall, HookOutput, Moment, Opening, prompt, unknown_turn};
use super::facts::{FLAT, Facts, Files, Hooks, MCP_SERVERS, SettingsLayout, SharedFile, TIMEOUT_SECONDS, on, room};
use super::tool_use::{NATIVE_SHELL, ToolKind, ToolUse};
use crate::machine::briefing::Via;
use crate::os;

const MAX_ROOTS: usize = 64;

pub(crate) static FACTS: Facts = Facts {
    name: "cursor",
    program: "cursor",
    clients: &["cursor"],
    marks: &[".cursor", ".cursorrules"],
    server_file: Files { project: &[".cursor/mcp.json"], user: |home| home.join(".cursor/mcp.json") },
    reads_agents_md: true,
    skill_folders: &[".cursor/skills"],
    borrows_project_file: false,
    shape: MCP_SERVERS,
    page_bytes: None,
    loads_at_start: |rule| {
        rule.is_at_top()
            && (rule.is("AGENTS.md")
                || (rule.is(".cursor/rules") && rule.is_always() && rule.rule.path.ends_with(".mdc")))
    },
    hooks: Some(Hooks {
        is_tried: false,
        file: Files { project: &[".cursor/hooks.json"], user: |home| home.join(".cursor/hooks.json") },
        other_settings: &[],
        switches: &[],
        layout: SettingsLayout::Shared(SharedFile {
            is_versioned: true,
            entry: |it| json!({"command": it.native, "timeout": TIMEOUT_SECONDS}),
            ..FLAT
        }),
        managed_settings: || None,
        names_event: false,
        refuses_by_status: false,
        first_input: |folder| json!({"hook_event_name": "sessionStart", "conversation_id": "trial", "workspace_roots": [folder]}),
        brings_bash: false,
        approved: |_| usize::MAX,
        events: &[
            on("sessionStart", ""),
            on("beforeSubmitPrompt", ""),
            on("preToolUse", ""),
            on("postToolUse", ""),
            on("postToolUseFailure", ""),
            on("preCompact", ""),
            on("stop", ""),
        ],
        read,
        find_agent: |_| None,
        observe: unknown_turn,
        loads_at_read: |_, _, _| false,
        // Its limits are not published, so these are the least that any other host has.
        room: |via| match via {
            Via::Refusal => room(36_000),
            Via::Prompt => room(0),
            _ => room(9_500),
        },
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        garbles_at_start: |_| false,
        takes_context_before: false,
        notice_key: None,
        ends_subagents: false,
        prompts_with_returns: true,
        ask: None,
        answer: |_, via, text| {
            HookOutput::Json(match via {
                // Its documentation says that the model gets the first, and its users say that it gets the second.
                Via::Refusal => json!({"permission": "deny", "agent_message": text, "user_message": text}),
                Via::Return => json!({"followup_message": text}),
                _ => json!({"additional_context": text}),
            })
        },
    }),
    approval: ["Trust the folder, and enable the server `guide` in its settings.", ""],
};

fn read(input: &Value, _: &str) -> Option<HookCall> {
    let event = input["hook_event_name"].as_str()?;
    let call = HookCall::new(event, &input["conversation_id"], &input["workspace_roots"][0], |folder| {
        let kind = match input["tool_name"].as_str() {
            Some("Read") => ToolKind::Read,
            Some("Write" | "Edit" | "StrReplace") => ToolKind::Write,
            Some("ApplyPatch") => ToolKind::Patch,
            Some("Delete") => ToolKind::Delete,
            Some("Shell") => NATIVE_SHELL,
            name => ToolKind::of_server(name.and_then(|name| name.strip_prefix("MCP:"))),
        };
        let tool = || ToolUse::new(kind, &input["tool_input"], &folder.join(input["cwd"].as_str().unwrap_or_default()));
        Some(match event {
            "sessionStart" => Moment::Start(Opening::Whole),
            "preToolUse" => Moment::Before(tool()),
            "beforeSubmitPrompt" => prompt(input),
            "postToolUse" | "postToolUseFailure" => {
                let tool = tool().with_result(&input["tool_output"]);
                let has_failed = event == "postToolUseFailure" || tool.result_has_status("\"exitCode\":");
                Moment::After(tool.ended(has_failed, false))
            }
            "preCompact" => Moment::Compacted,
            // A run that the person stopped must stay stopped.
            "stop" if input["status"] == "completed" => Moment::Stop,
            _ => return None,
        })
    })?;
    let roots = input["workspace_roots"].as_array()?.iter().skip(1).take(MAX_ROOTS).filter_map(Value::as_str);
    let roots = roots.map(|root| std::path::PathBuf::from(&*os::native(root))).filter(|root| root.is_absolute());
    Some(HookCall { other_roots: roots.collect(), ..call })
}
