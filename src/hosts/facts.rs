//! What is known of a host.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::call::{Bookmark, HookCall, HookOutput, ObservedHistory};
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
    /// An `AGENTS.md` shows that it may be used here, though other hosts read that file too.
    pub reads_agents_md: bool,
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
    /// `mcpServers`; or, in a file that has only servers, no such key.
    JsonOrBare,
    /// As `JsonOrBare`; but in the user's file with a type, and a list of tools.
    JsonWithTools,
    /// The command and its arguments are one list.
    CommandList,
    Toml,
    /// It has no MCP client.
    NoServer,
}

pub(crate) const MCP_SERVERS: Shape = Shape::Json { servers: "mcpServers", kind: None };

pub(crate) struct Hooks {
    /// Whether they have been run in the host, and not only written from what is published of it.
    pub is_tried: bool,
    pub file: Files,
    /// Its other files in a project that can switch hooks off.
    pub other_settings: &'static [&'static str],
    /// Its own settings that do so, beside those that several hosts share: each a path of keys, and the value.
    pub switches: &'static [(&'static [&'static str], &'static str)],
    pub layout: SettingsLayout,
    /// The file in which an administrator can switch hooks off.
    pub managed_settings: fn() -> Option<PathBuf>,
    /// Its input does not name the event, so the command line does.
    pub names_event: bool,
    /// A hook refuses by exiting with 2.
    pub refuses_by_status: bool,
    /// The input of its first event, in a folder. `doctor` plays it.
    pub first_input: fn(&str) -> Value,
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
    pub answer: fn(&HookCall, Via, &str) -> HookOutput,
}

pub(crate) const TIMEOUT_SECONDS: u32 = 10;

/// One hook's command.
pub(crate) struct HookLines {
    pub posix: String,
    pub powershell: String,
    /// For the shell that the host uses on this system.
    pub native: String,
}

#[derive(Clone, Copy)]
pub(crate) enum SettingsLayout {
    /// A JSON file that may hold others' hooks too.
    Shared(SharedFile),
    /// The whole file is ours. It is made of each event with its command.
    Own(fn(&[(&HookEvent, HookLines)]) -> Value),
    /// The whole file is ours, with the command to put in place of `["mcp-guide"]`.
    Plugin(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) struct SharedFile {
    /// The key of the object that has a list for each event.
    pub under: &'static str,
    /// It needs `"version": 1`.
    pub is_versioned: bool,
    /// Whether this event's list holds groups, each with a matcher and its hooks.
    pub is_grouped: fn(&HookEvent) -> bool,
    pub entry: fn(&HookLines) -> Value,
}

pub(crate) const GROUPED: SharedFile = SharedFile {
    under: "hooks",
    is_versioned: false,
    is_grouped: |_| true,
    entry: |lines| json!({"type": "command", "command": lines.native, "timeout": TIMEOUT_SECONDS}),
};
pub(crate) const FLAT: SharedFile = SharedFile { is_grouped: |_| false, ..GROUPED };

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

/// A program's folder of settings for the whole machine. On Windows it lies where `windows` says.
pub(crate) fn managed_folder(unix_name: &str, name: &str, windows: &str) -> Option<PathBuf> {
    managed_folder_on(std::env::consts::OS, unix_name, name, windows)
}

fn managed_folder_on(system: &str, unix_name: &str, name: &str, windows: &str) -> Option<PathBuf> {
    match system {
        "macos" => Some(Path::new("/Library/Application Support").join(name)),
        "windows" => variable(windows).map(|folder| folder.join(name)),
        _ => Some(Path::new("/etc").join(unix_name)),
    }
}

pub(crate) fn xdg_settings(home: &Path) -> PathBuf {
    variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config"))
}

/// The folder in which desktop programs keep their settings.
pub(crate) fn desktop_settings(home: &Path) -> PathBuf {
    desktop_settings_on(std::env::consts::OS, home)
}

fn desktop_settings_on(system: &str, home: &Path) -> PathBuf {
    match system {
        "macos" => home.join("Library/Application Support"),
        "windows" => variable("APPDATA").unwrap_or(home.join("AppData/Roaming")),
        _ => xdg_settings(home),
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
#[test]
fn each_system_has_its_own_folders_of_settings() {
    let managed = |system| managed_folder_on(system, "a-host", "AHost", "CARGO_NO_SUCH_VARIABLE");
    assert_eq!(managed_folder("a-host", "AHost", "ProgramData"), Some("/etc/a-host".into()));
    assert_eq!(["macos", "windows"].map(managed), [Some("/Library/Application Support/AHost".into()), None]);
    let desktop = ["macos", "windows"].map(|system| desktop_settings_on(system, "/me".as_ref()));
    assert_eq!(desktop, ["/me/Library/Application Support", "/me/AppData/Roaming"].map(PathBuf::from));
}
