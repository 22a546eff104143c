//! Codex.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::call::{Bookmark, HookCall, ObservedHistory, ToolKind, TurnSign, claude_answer, claude_call};
use super::facts::{Facts, Files, Hooks, Room, SettingsLayout, Shape, on, room, variable};
use super::loading::Loading;
use super::transcript::{added, last_line};
use crate::machine::briefing::Via;
use crate::os;
use crate::root::sha256_u64;

const OWN_FILES: [&str; 2] = ["AGENTS.md", "AGENTS.override.md"];
/// It cuts its own files at 32 KiB in all.
const MAX_OWN_BYTES: usize = 32_000;

pub(crate) static FACTS: Facts = Facts {
    name: "codex",
    program: "codex",
    clients: &["codex"],
    marks: &[".codex"],
    server_file: Files { project: &[".codex/config.toml"], user: |home| own_folder(home).join("config.toml") },
    borrows_project_file: false,
    shape: Shape::Toml,
    page_bytes: Some(30_000),
    loads_at_start,
    hooks: Some(Hooks {
        is_tried: true,
        file: Files { project: &[".codex/hooks.json"], user: |home| own_folder(home).join("hooks.json") },
        layout: SettingsLayout::Grouped { per_second: 1 },
        brings_bash: false,
        approved,
        events: &[
            on("SessionStart", ""),
            on("SubagentStart", ""),
            on("PreToolUse", "Bash|apply_patch"),
            on("PostToolUse", "Bash|apply_patch"),
            on("PreCompact", ""),
            on("Stop", ""),
            on("SubagentStop", ""),
        ],
        read: |input, _| {
            claude_call(input, |tool| match tool {
                "Bash" => ToolKind::Shell,
                "apply_patch" => ToolKind::Patch,
                _ => ToolKind::Other,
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

fn loads_at_start(rule: &Loading<'_>) -> bool {
    OWN_FILES.iter().any(|place| rule.is(place)) && rule.is_on_the_way() && rule.bytes_in(&OWN_FILES) <= MAX_OWN_BYTES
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
    ObservedHistory { turn: TurnSign::Key(key), lost, is_compacted: false }
}

/// It records each approval under a key that starts with the file's path.
fn approved(file: &Path) -> usize {
    let settings = FACTS.server_file.of_user();
    let settings = settings.and_then(|own| os::read_for_editing(&own).ok()?.0.parse::<toml_edit::DocumentMut>().ok());
    let states = settings.as_ref().and_then(|settings| settings.get("hooks")?.get("state")?.as_table_like());
    let names = [file.to_owned(), os::resolve_links(file)].map(|name| name.to_string_lossy().into_owned());
    let is_approval = |(key, state): &(&str, &toml_edit::Item)| {
        state.get("trusted_hash").is_some() && names.iter().any(|name| key.contains(name))
    };
    states.map_or(0, |states| states.iter().filter(is_approval).count())
}
