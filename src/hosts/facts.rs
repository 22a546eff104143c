//! What is known of a host.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::call::{Bookmark, HookCall, ObservedHistory};
use super::loading::Loading;
use crate::machine::briefing::Via;

pub(crate) struct Facts {
    /// As on the command line.
    pub name: &'static str,
    pub program: &'static str,
    /// Words of its MCP client's name, in lower case.
    pub clients: &'static [&'static str],
    /// What it keeps in a repository where it is used.
    pub marks: &'static [&'static str],
    pub server_file: Files,
    /// Where in a project it finds skills. The first is written to, unless another is anyway.
    pub skill_folders: &'static [&'static str],
    /// Its project file is another host's, so a server there does not show that this host is used.
    pub borrows_project_file: bool,
    pub shape: Shape,
    /// Leaves room, under the size at which it cuts a result, for notes and a queued instruction.
    pub page_bytes: Option<usize>,
    /// Whether it puts this rule in a context's first request.
    pub loads_at_start: fn(&Loading<'_>) -> bool,
    pub hooks: Option<Hooks>,
    /// What the person must still do in the host, for a project's files and for their own.
    pub approval: [&'static str; 2],
}

pub(crate) struct Files {
    /// From the root. Of several, the first that exists, or else the last.
    pub project: &'static [&'static str],
    /// Given the home folder.
    pub user: fn(&Path) -> PathBuf,
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Json {
        servers: &'static str,
        kind: Option<&'static str>,
    },
    /// `mcpServers`; but in the user's file with a type, and a list of tools.
    JsonWithTools,
    /// The command and its arguments are one list.
    CommandList,
    Toml,
}

pub(crate) const MCP_SERVERS: Shape = Shape::Json { servers: "mcpServers", kind: None };

pub(crate) struct Hooks {
    /// Whether they have been run in the host, and not only written from what is published of it.
    pub is_tried: bool,
    pub file: Files,
    /// Its other files in a project that can switch hooks off.
    pub other_settings: &'static [&'static str],
    pub layout: SettingsLayout,
    /// It runs hooks with bash on Windows too.
    pub brings_bash: bool,
    /// How many hooks of this file the person has approved, where the host keeps a record of that.
    pub approved: fn(&Path) -> usize,
    pub events: &'static [HookEvent],
    /// Reads its input. The event's name is given where the command line has it.
    pub read: fn(&Value, &str) -> Option<HookCall>,
    /// The subagent that made a call, where only transcripts tell.
    pub find_agent: fn(&Value) -> Option<String>,
    pub observe: fn(&Value, &HookCall, &mut Bookmark) -> ObservedHistory,
    /// Whether it sends this rule with a read of this path from the root. It is given the read's result.
    pub loads_at_read: fn(&Loading<'_>, &HookCall, &str) -> bool,
    pub room: fn(Via) -> Room,
    /// Whether a refusal can fail to reach the model, which its transcript then shows.
    pub may_lose_refusals: bool,
    /// How many bytes of this rule it loads at a start, where it loads only the first of them.
    pub loads_in_part: fn(&Loading<'_>) -> usize,
    /// Whether it would change this text in a start's context. Then the start's rules come with the prompt.
    pub garbles_at_start: fn(&str) -> bool,
    /// Context that is given before a tool reaches the model with that tool's result.
    pub takes_context_before: bool,
    /// The key of an answer whose text is shown to the person, and not to the model.
    pub notice_key: Option<&'static str>,
    /// It tells when a subagent stops. Otherwise a subagent's breaches are its parent's.
    pub ends_subagents: bool,
    /// It reports a send-back as a prompt.
    pub prompts_with_returns: bool,
    /// The answer that leaves a call to the person, where the host can ask.
    pub ask: Option<fn(&HookCall, &str) -> Value>,
    /// No answer ever grants anything. [HOOK-7]
    pub answer: fn(&HookCall, Via, &str) -> Value,
}

#[derive(Clone, Copy)]
pub(crate) enum SettingsLayout {
    /// Groups with a matcher. The timeout is in units of so many a second.
    Grouped { per_second: u32 },
    /// A versioned file of flat lists. Each hook has a line for each shell, and is told its event's name.
    PerShell,
    /// Flat lists. Each hook has a second line for Windows.
    PerSystem,
    /// A versioned file of flat lists.
    Plain,
    /// The whole file is ours, with the command to put in place of `["mcp-guide"]`.
    Plugin(&'static str),
}

pub(crate) struct HookEvent {
    pub name: &'static str,
    /// The tools that it is for; empty for all.
    pub tools: &'static str,
}

pub(crate) const fn on(name: &'static str, tools: &'static str) -> HookEvent {
    HookEvent { name, tools }
}

/// How much of a message reaches the model whole.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub bytes: usize,
    /// The host turns `<`, `>` and `&` into entities.
    pub is_escaped: bool,
}

pub(crate) const fn room(bytes: usize) -> Room {
    Room { bytes, is_escaped: false }
}

impl Files {
    pub(crate) fn in_project(&self, root: &Path) -> Option<&'static str> {
        self.project.iter().find(|file| root.join(file).symlink_metadata().is_ok()).or(self.project.last()).copied()
    }

    pub(crate) fn of_user(&self) -> Option<PathBuf> {
        Some((self.user)(&std::env::home_dir()?))
    }
}

pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

pub(crate) fn xdg_settings(home: &Path) -> PathBuf {
    variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config"))
}

/// The folder in which desktop programs keep their settings.
pub(crate) fn desktop_settings(home: &Path) -> PathBuf {
    match std::env::consts::OS {
        "macos" => home.join("Library/Application Support"),
        "windows" => variable("APPDATA").unwrap_or(home.join("AppData/Roaming")),
        _ => xdg_settings(home),
    }
}
