//! Codex.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::call::{Bookmark, HookCall, ObservedHistory, TurnSign, claude_answer, claude_call, claude_start};
use super::facts::{Facts, Files, GROUPED, Hooks, Room, SettingsLayout, Shape, on, room, variable};
use super::loading::Loading;
use super::tool_use::{NATIVE_SHELL, ToolKind};
use super::transcript::{added, last_line};
use crate::machine::briefing::Via;
use crate::os;
use crate::root::sha256_u64;
use crate::rules::rule::Rule;
use crate::text::paths::{below, down_to};

const OWN_FILES: [&str; 2] = ["AGENTS.md", "AGENTS.override.md"];
/// Where it cuts its own files, unless `project_doc_max_bytes` says otherwise.
const MAX_OWN_BYTES: u64 = 32 << 10;

pub(crate) static FACTS: Facts = Facts {
    name: "codex",
    program: "codex",
    clients: &["codex"],
    marks: &[".codex"],
    server_file: Files { project: &[".codex/config.toml"], user: |home| own_folder(home).join("config.toml") },
    reads_agents_md: true,
    skill_folders: &[".agents/skills"],
    borrows_project_file: false,
    shape: Shape::Toml,
    page_bytes: Some(30_000),
    loads_at_start: |rule| loaded_bytes(rule) >= rule.text.body.len(),
    hooks: Some(Hooks {
        is_tried: true,
        file: Files { project: &[".codex/hooks.json"], user: |home| own_folder(home).join("hooks.json") },
        other_settings: &[],
        switches: &[
            (&["features", "hooks"], "false"),
            (&["features", "codex_hooks"], "false"),
            (&["allow_managed_hooks_only"], "true"),
        ],
        layout: SettingsLayout::Shared(GROUPED),
        managed_settings: || Some("/etc/codex/requirements.toml".into()),
        names_event: false,
        refuses_by_status: false,
        first_input: claude_start,
        brings_bash: false,
        approved,
        events: &[
            on("SessionStart", ""),
            on("SubagentStart", ""),
            on("UserPromptSubmit", ""),
            on("PreToolUse", "Bash|apply_patch|mcp__.*"),
            on("PostToolUse", "Bash|apply_patch|mcp__.*"),
            on("PreCompact", ""),
            on("Stop", ""),
            on("SubagentStop", ""),
        ],
        read: |input, _| {
            claude_call(input, |tool| match tool {
                "Bash" => NATIVE_SHELL,
                "apply_patch" => ToolKind::Patch,
                _ => ToolKind::of_server(tool.strip_prefix("mcp__")),
            })
        },
        find_agent: |_| None,
        observe,
        loads_at_read: |_, _, _| false,
        room: |via| match via {
            Via::Refusal => room(36_000),
            Via::Return => Room { bytes: 9_500, is_escaped: true },
            _ => room(10_000),
        },
        may_lose_refusals: true,
        loads_in_part: loaded_bytes,
        garbles_at_start: |_| false,
        takes_context_before: true,
        notice_key: Some("systemMessage"),
        ends_subagents: true,
        prompts_with_returns: false,
        // Given `ask`, it runs the tool.
        ask: None,
        answer: claude_answer,
    }),
    approval: [
        "Trust the folder. If you installed hooks, approve each of them with /hooks: until then Codex skips them without a word.",
        "If you installed hooks, approve each of them with /hooks: until then Codex skips them without a word.",
    ],
};

fn own_folder(home: &Path) -> PathBuf {
    variable("CODEX_HOME").unwrap_or(home.join(".codex"))
}

fn settings(file: &Path) -> Option<toml_edit::DocumentMut> {
    os::read_for_editing(file).ok()?.0.parse().ok()
}

/// The project's file counts only in a trusted folder, so the smaller limit is the safe one.
fn own_limit(top: &Path) -> u64 {
    let limit_in = |file: PathBuf| u64::try_from(settings(&file)?.get("project_doc_max_bytes")?.as_integer()?).ok();
    let of_user = FACTS.server_file.of_user().and_then(limit_in).unwrap_or(MAX_OWN_BYTES);
    let project_file =
        Some(top.join(".codex/config.toml")).filter(|file| !file.is_symlink() && !top.join(".codex").is_symlink());
    project_file.and_then(limit_in).map_or(of_user, |limit| limit.min(of_user))
}

/// How many bytes of a text it surely loads. It reads its files from the nearest folder with any `.git`
/// down to where it was started, until its limit is used up.
fn loaded_bytes(rule: &Loading<'_>) -> usize {
    if !OWN_FILES.iter().any(|place| rule.is(place)) || !rule.is_on_the_way() {
        return 0;
    }
    let root = down_to(rule.started_in).filter(|folder| rule.top.join(folder).join(".git").exists()).last();
    let is_read = |other: &&Rule| below(&other.package, root.unwrap_or(rule.started_in)).is_some();
    let size =
        |other: &Rule| rule.top.join(&other.package).join(other.format.place).metadata().map_or(0, |it| it.len());
    let files = rule.rules_in(&OWN_FILES).into_iter().filter(is_read);
    let before: u64 = files.filter(|other| other.package.len() < rule.rule.package.len()).map(size).sum();
    let (left, body) = (own_limit(rule.top).saturating_sub(before), rule.text.body.len() as u64);
    // The file may have more bytes than the text, such as carriage returns, and they may all come first.
    let loaded = if left >= size(rule.rule) { body } else { left.saturating_sub(size(rule.rule).saturating_sub(body)) };
    if is_read(&rule.rule) { usize::try_from(loaded).unwrap_or(usize::MAX) } else { 0 }
}

/// A `token_count` record is written when all of a turn's calls have ended.
fn observe(input: &Value, call: &HookCall, bookmark: &mut Bookmark) -> ObservedHistory {
    if call.tool().is_none() {
        return ObservedHistory::default();
    }
    let path = Path::new(input["transcript_path"].as_str().unwrap_or_default());
    let is_count = |line: &str| line[..line.floor_char_boundary(256)].contains(r#""payload":{"type":"token_count""#);
    let Some(record) = last_line(path, is_count) else {
        return ObservedHistory { turn: TurnSign::Unknown, ..ObservedHistory::default() };
    };
    let (key, mut lost) = (sha256_u64(record.unwrap_or_default().as_bytes()), Vec::new());
    if bookmark.awaited.is_empty() {
        bookmark.offset = path.metadata().ok().map(|metadata| metadata.len());
    } else if bookmark.turn != Some(key) {
        // A script can catch a refusal and not print it. Its mark stands at its start and its end.
        let since = added(path, &mut bookmark.offset).unwrap_or_default();
        let is_lost = |mark: &str| !(since.contains(&format!("[{mark}")) && since.contains(&format!("{mark}]")));
        lost = bookmark.awaited.drain(..).filter(|(mark, _)| is_lost(mark)).flat_map(|(_, texts)| texts).collect();
    }
    bookmark.turn = Some(key);
    ObservedHistory { turn: TurnSign::Key(key), lost, ..ObservedHistory::default() }
}

/// It records each approval under a key that starts with the file's path.
fn approved(file: &Path) -> usize {
    let settings = FACTS.server_file.of_user().and_then(|own| settings(&own));
    let states = settings.as_ref().and_then(|settings| settings.get("hooks")?.get("state")?.as_table_like());
    let names = [file.to_owned(), os::resolve_links(file)].map(|name| name.to_string_lossy().into_owned());
    let is_approval = |(key, state): &(&str, &toml_edit::Item)| {
        state.get("trusted_hash").is_some() && names.iter().any(|name| key.contains(name))
    };
    states.map_or(0, |states| states.iter().filter(is_approval).count())
}
