//! Gemini CLI. Its events show neither turns, compactions nor subagents, but its transcripts do.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::call::{
    Bookmark, HookCall, Moment, ObservedHistory, Opening, TurnSign, claude_answer, claude_start, opening, prompt,
};
use super::facts::{
    Facts, Files, GROUPED, Hooks, MCP_SERVERS, Room, SettingsLayout, SharedFile, TIMEOUT_SECONDS, managed_folder, on,
    room, variable,
};
use super::tool_use::{NATIVE_SHELL, ToolKind, ToolUse};
use super::transcript::{added, last_line};
use crate::machine::briefing::Via;
use crate::root::{is_name, sha256_u64};

/// It cuts a longer result, and its own rules stand at the end of one.
const MAX_RESULT_BYTES: usize = 36_000;
/// Of the subagents whose transcripts changed last.
const MAX_AGENTS: usize = 16;
const SETTINGS: Files = Files {
    project: &[".gemini/settings.json"],
    user: |home| variable("GEMINI_CLI_HOME").unwrap_or(home.into()).join(".gemini/settings.json"),
};

pub(crate) static FACTS: Facts = Facts {
    name: "gemini",
    program: "gemini",
    clients: &["gemini"],
    marks: &[".gemini", "GEMINI.md"],
    server_file: SETTINGS,
    reads_agents_md: false,
    skill_folders: &[".agents/skills"],
    borrows_project_file: false,
    shape: MCP_SERVERS,
    page_bytes: Some(32_000),
    loads_at_start: |rule| rule.is_or_imports("GEMINI.md") && rule.is_on_the_way(),
    hooks: Some(Hooks {
        is_tried: true,
        file: SETTINGS,
        other_settings: &[],
        switches: &[],
        layout: SettingsLayout::Shared(SharedFile {
            entry: |it| json!({"type": "command", "command": it.native, "timeout": 1000 * TIMEOUT_SECONDS}),
            ..GROUPED
        }),
        managed_settings: || {
            managed_folder("gemini-cli", "GeminiCli", "ProgramData").map(|it| it.join("settings.json"))
        },
        names_event: false,
        refuses_by_status: false,
        first_input: claude_start,
        brings_bash: false,
        approved: |_| usize::MAX,
        events: &[
            on("SessionStart", ""),
            on("BeforeAgent", ""),
            on("BeforeTool", "write_file|replace|run_shell_command|invoke_agent|mcp_.*"),
            on("AfterTool", "read_file|write_file|replace|run_shell_command|invoke_agent|mcp_.*"),
            on("AfterAgent", ""),
        ],
        read,
        find_agent,
        observe,
        loads_at_read: |rule, call, _| {
            rule.is_or_imports("GEMINI.md")
                && call
                    .tool()
                    .is_some_and(|tool| tool.result.len() <= MAX_RESULT_BYTES && tool.result.contains(&rule.text.body))
        },
        room: |via| match via {
            Via::Refusal => room(64_000),
            Via::Return => room(30_000),
            _ => Room { bytes: 30_000, is_escaped: true },
        },
        may_lose_refusals: false,
        loads_in_part: |_| 0,
        // It takes `@word` for a file to attach, and puts that file's path in its place.
        garbles_at_start: |text| text.contains('@'),
        takes_context_before: false,
        notice_key: Some("systemMessage"),
        ends_subagents: false,
        prompts_with_returns: true,
        // Given `ask`, a headless run ends or hangs.
        ask: None,
        answer: |call, via, text| match via {
            Via::Refusal => json!({"decision": "deny", "reason": text}).into(),
            _ => claude_answer(call, via, text),
        },
    }),
    approval: [
        "Start it in the project's root: from a subfolder it skips the project's server and hooks. Trust the folder.",
        "Trust each folder that you work in: elsewhere it starts no server.",
    ],
};

fn read(input: &Value, _: &str) -> Option<HookCall> {
    let event = input["hook_event_name"].as_str()?;
    HookCall::new(event, &input["session_id"], &input["cwd"], |folder| {
        let kind = match input["tool_name"].as_str() {
            Some("read_file") => ToolKind::Read,
            Some("write_file" | "replace") => ToolKind::Write,
            Some("run_shell_command") => NATIVE_SHELL,
            // A subagent has no stop event, so its parent's stands in.
            Some("invoke_agent") => ToolKind::Opaque,
            name => ToolKind::of_server(name.and_then(|name| name.strip_prefix("mcp_"))),
        };
        let tool = || ToolUse::new(kind, &input["tool_input"], folder);
        Some(match event {
            "SessionStart" => Moment::Start(opening(input, Opening::WithoutStart)),
            "BeforeTool" => Moment::Before(tool()),
            "BeforeAgent" => prompt(input),
            "AfterTool" => {
                let (tool, has_error) = (
                    tool().with_result(&input["tool_response"]["llmContent"]),
                    !input["tool_response"]["error"].is_null(),
                );
                let has_failed = has_error
                    || tool.result_has_status("Exit Code:")
                    || tool.result.contains("Command was automatically cancelled");
                Moment::After(ToolUse { takes_no_context: has_error, ..tool.ended(has_failed, false) })
            }
            "AfterAgent" => Moment::Stop,
            _ => return None,
        })
    })
}

fn transcript(input: &Value) -> &Path {
    Path::new(input["transcript_path"].as_str().unwrap_or_default())
}

fn agents_folder(input: &Value) -> Option<PathBuf> {
    Some(transcript(input).with_file_name(input["session_id"].as_str().filter(|id| is_name(id, 100))?))
}

/// The model's last turn. It lists the turn's calls before the first hook runs.
fn last_turn(transcript: &Path) -> Option<Value> {
    let is_turn = |line: &str| line[..line.floor_char_boundary(160)].contains(r#""type":"gemini""#);
    serde_json::from_str(&last_line(transcript, is_turn)??).ok()
}

fn find_agent(input: &Value) -> Option<String> {
    input.get("tool_name")?;
    let files = std::fs::read_dir(agents_folder(input)?).ok()?.flatten();
    let makes_the_call = |transcript: &Path| {
        let is_this = |call: &Value| call["name"] == input["tool_name"] && call["args"] == input["tool_input"];
        last_turn(transcript)
            .is_some_and(|turn| turn["toolCalls"].as_array().is_some_and(|calls| calls.iter().any(is_this)))
    };
    if makes_the_call(transcript(input)) {
        return None;
    }
    let mut files =
        Vec::from_iter(files.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.path()))));
    files.sort();
    let (_, file) = files.iter().rev().take(MAX_AGENTS).find(|(_, file)| makes_the_call(file))?;
    Some(file.file_stem()?.to_str()?.into())
}

fn observe(input: &Value, call: &HookCall, bookmark: &mut Bookmark) -> ObservedHistory {
    let own = call.agent.as_ref().and_then(|agent| Some(agents_folder(input)?.join(format!("{agent}.jsonl"))));
    let path = own.as_deref().unwrap_or(transcript(input));
    let removes = |line: &str| line.starts_with(r#"{"$patch""#) && line.contains(r#""removeIds":["#);
    match call.moment {
        // At a resume it names a new transcript, and then goes on with the old one.
        Moment::Start(Opening::WithoutStart) => {
            return ObservedHistory { turn: TurnSign::Unknown, ..ObservedHistory::default() };
        }
        Moment::Start(_) => bookmark.offset = None,
        _ => {}
    }
    // A resumed session's first patch removes only the start's text, which `Opening::WithoutStart` covers.
    let mut compacts = |line: &str| {
        !std::mem::replace(&mut bookmark.has_resumed, line.starts_with(r#"{"$set":{"sessionId""#)) && removes(line)
    };
    let is_compacted =
        added(path, &mut bookmark.offset).is_none_or(|text| text.lines().filter(|line| compacts(line)).count() > 0);
    let key = last_turn(path).and_then(|turn| Some(sha256_u64(turn["id"].as_str()?.as_bytes())));
    ObservedHistory { turn: key.map_or(TurnSign::Unknown, TurnSign::Key), is_compacted, ..ObservedHistory::default() }
}
