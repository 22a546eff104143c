//! The hosts in which only the server is registered.

use std::path::{Path, PathBuf};

use super::facts::{Facts, Files, MCP_SERVERS, Shape, desktop_settings, variable, xdg_settings};

pub(super) const fn server_only(
    name: &'static str,
    clients: &'static [&'static str],
    marks: &'static [&'static str],
    file: Files,
) -> Facts {
    Facts {
        name,
        program: name,
        clients,
        marks,
        server_file: file,
        reads_agents_md: false,
        skill_folders: &[],
        borrows_project_file: false,
        shape: MCP_SERVERS,
        page_bytes: None,
        loads_at_start: |_| false,
        hooks: None,
        approval: ["", ""],
    }
}

pub(crate) static CLAUDE_DESKTOP: Facts =
    server_only("claude-desktop", &["claude-ai"], &[], Files { project: &[], user: claude_desktop_file });

pub(crate) static ZED: Facts = Facts {
    shape: Shape::Json { servers: "context_servers", kind: None },
    ..server_only("zed", &["zed"], &[".zed"], Files { project: &[".zed/settings.json"], user: zed_file })
};

fn zed_file(home: &Path) -> PathBuf {
    match std::env::consts::OS {
        "windows" => desktop_settings(home).join("Zed/settings.json"),
        "macos" => home.join(".config/zed/settings.json"),
        _ => xdg_settings(home).join("zed/settings.json"),
    }
}

/// Windows gives the MSIX build a roaming folder of its own, inside its package's.
fn claude_desktop_file(home: &Path) -> PathBuf {
    let packages =
        variable("LOCALAPPDATA").filter(|_| cfg!(windows)).and_then(|it| it.join("Packages").read_dir().ok());
    let package =
        packages.into_iter().flatten().flatten().find(|it| it.file_name().to_string_lossy().starts_with("Claude_"));
    let settings = package.map_or_else(|| desktop_settings(home), |package| package.path().join("LocalCache/Roaming"));
    settings.join("Claude/claude_desktop_config.json")
}
