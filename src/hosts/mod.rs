//! Where each host keeps its servers, and which options it needs.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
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
}

/// The folder in which desktop programs keep their settings.
fn desktop_settings(home: &Path) -> Option<PathBuf> {
    match std::env::consts::OS {
        "macos" => Some(home.join("Library/Application Support")),
        "windows" => crate::os::default_config_home(),
        _ => Some(xdg_settings(home)),
    }
}

fn xdg_settings(home: &Path) -> PathBuf {
    std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty()).map_or(home.join(".config"), PathBuf::from)
}

fn opencode_file(folder: &Path) -> PathBuf {
    Some(folder.join("opencode.jsonc")).filter(|file| file.exists()).unwrap_or(folder.join("opencode.json"))
}

impl AgentHost {
    pub fn project_file(self, root: &Path) -> Option<PathBuf> {
        Some(root.join(match self {
            Self::ClaudeCode => ".mcp.json",
            Self::ClaudeDesktop => return None,
            Self::Cursor => ".cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Gemini => ".gemini/settings.json",
            Self::Windsurf => ".devin/mcp_config.json",
            Self::Kiro => ".kiro/settings/mcp.json",
            Self::Opencode => return Some(opencode_file(root)),
            Self::Zed => ".zed/settings.json",
        }))
    }

    pub fn user_file(self) -> Option<PathBuf> {
        let home = std::env::home_dir()?;
        Some(match self {
            Self::ClaudeCode => home.join(".claude.json"),
            Self::ClaudeDesktop => desktop_settings(&home)?.join("Claude/claude_desktop_config.json"),
            Self::Vscode => desktop_settings(&home)?.join("Code/User/mcp.json"),
            Self::Windsurf => home.join(".codeium/windsurf/mcp_config.json"),
            Self::Opencode => opencode_file(&xdg_settings(&home).join("opencode")),
            Self::Zed => xdg_settings(&home).join("zed/settings.json"),
            Self::Cursor | Self::Codex | Self::Gemini | Self::Kiro => self.project_file(&home)?,
        })
    }

    pub fn shape(self) -> Shape {
        match self {
            Self::Vscode => Shape::Json { servers: "servers", kind: Some("stdio") },
            Self::Zed => Shape::Json { servers: "context_servers", kind: None },
            Self::Opencode => Shape::Opencode,
            Self::Codex => Shape::Toml,
            Self::ClaudeCode | Self::ClaudeDesktop | Self::Cursor | Self::Gemini | Self::Windsurf | Self::Kiro => {
                Shape::Json { servers: "mcpServers", kind: None }
            }
        }
    }

    /// No host is known to show a result's `_meta` to the model. A page leaves room, under the
    /// size at which the host cuts a result, for the envelope and a queued instruction.
    pub fn options(self) -> &'static [&'static str] {
        match self {
            Self::Vscode | Self::Codex => &["--inline-instructions", "--page-bytes 6000"],
            Self::ClaudeCode | Self::Gemini => &["--inline-instructions", "--page-bytes 32000"],
            Self::ClaudeDesktop | Self::Cursor | Self::Windsurf | Self::Kiro | Self::Opencode | Self::Zed => {
                &["--inline-instructions"]
            }
        }
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    Json {
        servers: &'static str,
        kind: Option<&'static str>,
    },
    /// The command and its arguments are one list.
    Opencode,
    Toml,
}
