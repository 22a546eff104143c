"""The plugin for Claude Code, Codex and Copilot, and the Gemini extension.

Each brings the binary, the server, the hooks and the drafting skill. A test keeps `hooks/` in step with `install`.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from archives import Files, as_json, mode

NAME = "mcp-guide"
HERE = Path(__file__).resolve().parent
SKILL = "draft-guardrails/SKILL.md"
# As `init` registers it.
SERVER_OPTIONS = ["--inline-instructions", "--fit-host", "--tools", "reader"]


def hooks(host: str, program: str) -> bytes:
    """The host's hooks, with the plugin's own program in each command."""
    # On Windows only Claude Code brings bash. The others run PowerShell, which calls a quoted path with `&`.
    is_powershell = program.endswith(".exe") and host != "claude-code"

    def with_program(entry: dict[str, object]) -> dict[str, object]:
        for key, call in {"bash": "", "powershell": "& ", "command": "& " if is_powershell else ""}.items():
            if isinstance(line := entry.get(key), str):
                entry[key] = line.replace(NAME, f'{call}"{program}"', 1)
        return entry

    return as_json(json.loads((HERE / f"hooks/{host}.json").read_bytes(), object_hook=with_program))


def server(program: str, **more: str) -> dict[str, object]:
    return {"mcpServers": {"guide": {"command": program, "args": SERVER_OPTIONS, **more}}}


def skills() -> Files:
    return {f"skills/{SKILL}": (HERE / "../../src/library/_skills" / SKILL).read_bytes()}


def plugin(program: str, about: dict[str, str]) -> Files:
    """Claude's layout. Codex and Copilot each prefer a manifest of their own, which names hooks in their dialect."""
    manifest = {"name": NAME, **about, "author": {"name": f"The {NAME} project"}}
    entry = {"name": NAME, "source": "./", "description": about["description"]}
    claudes, others = f"${{CLAUDE_PLUGIN_ROOT}}/bin/{program}", f"${{PLUGIN_ROOT}}/bin/{program}"
    return {
        ".claude-plugin/marketplace.json": as_json({"name": NAME, "owner": manifest["author"], "plugins": [entry]}),
        ".claude-plugin/plugin.json": as_json(manifest),
        ".mcp.json": as_json(server(claudes)),
        "hooks/hooks.json": hooks("claude-code", claudes),
        ".codex-plugin/plugin.json": as_json(manifest | {"hooks": "./codex/hooks.json", "mcpServers": "./codex/mcp.json"}),
        # Codex expands no variable for a server, but takes its folder from the plugin's.
        "codex/mcp.json": as_json(server(f"./bin/{program}", cwd=".")),
        "codex/hooks.json": hooks("codex", others),
        ".github/plugin/plugin.json": as_json(manifest | {"hooks": "copilot/hooks.json"}),
        "copilot/hooks.json": hooks("copilot", others),
        **skills(),
    }


def gemini(program: str, about: dict[str, str]) -> Files:
    path = f"${{extensionPath}}/bin/{program}"
    manifest = {"name": NAME, "version": about["version"], "description": about["description"], **server(path)}
    return {"gemini-extension.json": as_json(manifest), "hooks/hooks.json": hooks("gemini", path), **skills()}


KINDS = {"plugin": plugin, "gemini": gemini}

if __name__ == "__main__":
    # For the host rig, which tries a build that is no release: plugins.py KIND BINARY FOLDER
    kind, binary, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    files = KINDS[kind](binary.name, {"version": "0.0.0", "description": "A trial"})
    for name, content in (files | {f"bin/{binary.name}": binary.read_bytes()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(mode(name))
