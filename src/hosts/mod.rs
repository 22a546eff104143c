//! One file a host: where it registers a server, what it loads by itself, its limits, and its hook
//! dialect. A host's file only translates; the rules are in `machine::briefing`.

pub(crate) mod agent;
pub(crate) mod antigravity;
pub(crate) mod call;
pub(crate) mod claude_code;
pub(crate) mod codex;
pub(crate) mod copilot;
pub(crate) mod cursor;
pub(crate) mod facts;
pub(crate) mod gemini;
pub(crate) mod kiro;
pub(crate) mod loading;
pub(crate) mod opencode;
pub(crate) mod others;
pub(crate) mod pi;
pub(crate) mod qwen;
pub(crate) mod tool_use;
pub(crate) mod transcript;
pub(crate) mod vscode;
pub(crate) mod windsurf;

use clap::ValueEnum;

use facts::Facts;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum AgentHost {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Gemini,
    Windsurf,
    Kiro,
    Opencode,
    Zed,
    Copilot,
    Qwen,
    Pi,
    Antigravity,
}

impl AgentHost {
    /// For messages that show how a host is named.
    pub const EXAMPLE: &str = "claude-code";

    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub(crate) fn facts(self) -> &'static Facts {
        match self {
            Self::ClaudeCode => &claude_code::FACTS,
            Self::ClaudeDesktop => &others::CLAUDE_DESKTOP,
            Self::Cursor => &cursor::FACTS,
            Self::Vscode => &vscode::FACTS,
            Self::Codex => &codex::FACTS,
            Self::Gemini => &gemini::FACTS,
            Self::Windsurf => &windsurf::FACTS,
            Self::Kiro => &kiro::FACTS,
            Self::Opencode => &opencode::FACTS,
            Self::Zed => &others::ZED,
            Self::Copilot => &copilot::FACTS,
            Self::Qwen => &qwen::FACTS,
            Self::Pi => &pi::FACTS,
            Self::Antigravity => &antigravity::FACTS,
        }
    }

    /// By whole words of the name that its MCP client gives: `customized` is not Zed. [SEND-8]
    pub(crate) fn of_client(name: &str) -> Option<Self> {
        let spaced = |name: &str| format!(" {} ", name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
        let name = spaced(name);
        Self::all().find(|host| host.facts().clients.iter().any(|words| name.contains(&spaced(words))))
    }
}

/// The files that a hook's input says are read and written, in each dialect that takes it. For the
/// fuzzer; it touches no file.
pub fn files_in_hook_input(input: &[u8]) -> Vec<std::path::PathBuf> {
    let input = serde_json::from_slice(input).unwrap_or_default();
    let dialects = AgentHost::all().filter_map(|host| host.facts().hooks.as_ref());
    let events = dialects.flat_map(|hooks| hooks.events.iter().filter_map(|event| (hooks.read)(&input, event.name)));
    let tools = events.filter_map(|call| call.moment.into_tool());
    tools.flat_map(|tool| tool.reads.into_iter().chain(tool.writes.into_iter().map(|write| write.path))).collect()
}

#[cfg(test)]
#[cfg(unix)]
#[test]
fn the_fuzzer_is_given_the_files_of_an_event() {
    let event = br#"{"sessionID": "s", "directory": "/shop", "tool": "write", "args": {"path": "a.rs"}}"#;
    assert_eq!(files_in_hook_input(event).first(), Some(&"/shop/a.rs".into()));
}
