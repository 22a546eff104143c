"""One class for each agent host: how to start it, trust a folder and name its tools."""

from __future__ import annotations

import json
import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from actions import SUB_PROMPT, Action, Create, Edit, Mcp, Read, Shell, Subagent
from model import Call, Json

KEY = "dummy-key"


@dataclass(frozen=True)
class Place:
    """The folders of one run."""

    repo: Path
    home: Path


def merge_json(path: Path, change: dict[str, Json]) -> None:
    def merge(old: Json, new: Json) -> Json:
        if isinstance(old, dict) and isinstance(new, dict):
            return old | {key: merge(old.get(key), value) for key, value in new.items()}
        return new

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(merge(json.loads(path.read_text()) if path.exists() else {}, change), indent=1))


def append(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)


class Host(ABC):
    name: str
    program: str
    approve: tuple[str, ...] = ()  # Arguments that let a headless run use its tools.

    @abstractmethod
    def prepare(self, place: Place, url: str) -> dict[str, str]:
        """Points the host at the mock model, and returns its variables."""

    @abstractmethod
    def arguments(self, prompt: str, resume: bool) -> list[str]: ...

    @abstractmethod
    def call(self, action: Action, repo: Path) -> Call: ...

    def trust(self, place: Place) -> None:
        """Records what a user's "trust this folder" would."""


class Claude(Host):
    name = "claude-code"
    program = "claude"
    approve = ("--permission-mode", "default", "--allowedTools", "Read,Edit,Write,Bash,Agent,mcp__guide,mcp__plugin_mcp-guide_guide")

    def prepare(self, place: Place, url: str) -> dict[str, str]:
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "ENABLE_TOOL_SEARCH": "true",  # The default, but for a custom base URL.
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["-p", prompt, *(["--continue"] if resume else [])]

    def trust(self, place: Place) -> None:
        merge_json(place.home / ".claude.json", {"projects": {str(place.repo): {"hasTrustDialogAccepted": True}}})

    def call(self, action: Action, repo: Path) -> Call:
        match action:
            case Read(path):
                return Call("Read", {"file_path": str(repo / path)})
            case Edit(path, old, new):
                return Call("Edit", {"file_path": str(repo / path), "old_string": old, "new_string": new})
            case Create(path, text):
                return Call("Write", {"file_path": str(repo / path), "content": text})
            case Shell(command):
                return Call("Bash", {"command": command})
            case Mcp(tool, args):
                return Call(f"mcp__guide__{tool}", args)
            case Subagent():
                return Call(
                    "Agent",
                    {
                        "description": "subtask",
                        "prompt": SUB_PROMPT,
                        "subagent_type": "general-purpose",
                        "run_in_background": False,
                    },
                )
        return action


def has_plugins(place: Place) -> bool:
    """Codex's plugins stay off unless one is installed, since it would try to fetch a catalogue."""
    return (place.home / ".codex/plugins").exists()


class CodexClassic(Host):
    """Codex with a model that calls each tool directly."""

    name = "codex-classic"
    program = "codex"
    approve = ("--sandbox", "workspace-write")
    model: tuple[str, ...] = ("--model", "gpt-5.5")

    def prepare(self, place: Place, url: str) -> dict[str, str]:
        (place.home / ".codex").mkdir(exist_ok=True)
        self.url, self.has_plugins = url, has_plugins(place)
        return {"MOCK_KEY": KEY}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        settings = [
            'model_provider="mock"',
            f'model_providers.mock={{name="mock",base_url="{self.url}/v1",env_key="MOCK_KEY",wire_api="responses"}}',
            "check_for_update_on_startup=false",
            "analytics.enabled=false",
            f"features.plugins={json.dumps(self.has_plugins)}",
        ]
        return ["exec", *self.model, *(word for s in settings for word in ("-c", s)), prompt]

    def trust(self, place: Place) -> None:
        append(place.home / ".codex/config.toml", f'\n[projects."{place.repo}"]\ntrust_level = "trusted"\n')

    def call(self, action: Action, repo: Path) -> Call:
        match action:
            case Read(path):
                return Call("exec_command", {"cmd": f"cat {shlex.quote(path)}"})
            case Edit(path, old, new):
                return Call("apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n")
            case Create(path, text):
                return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n")
            case Shell(command):
                return Call("exec_command", {"cmd": command})
            case Mcp(tool, args):
                return Call(tool, args, namespace="mcp__guide")
            case Subagent():
                return Call("spawn_agent", {"message": SUB_PROMPT}, namespace="multi_agent_v1")
        return action


class Codex(CodexClassic):
    """Codex with its default model, which calls tools from JavaScript."""

    name = "codex"
    model = ()

    def call(self, action: Action, repo: Path) -> Call:
        if isinstance(action, Call):
            return action
        if isinstance(action, Subagent):
            return Call(
                "spawn_agent", {"task_name": "sub", "message": SUB_PROMPT, "fork_turns": "none"}, namespace="collaboration"
            )
        inner = super().call(action, repo)
        name = f"{inner.namespace}__{inner.name}" if inner.namespace else inner.name
        return Call("exec", f"text(await tools.{name}({json.dumps(inner.args)}));")


class Gemini(Host):
    name = program = "gemini"
    approve = ("--approval-mode", "yolo")

    def prepare(self, place: Place, url: str) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        merge_json(place.home / ".gemini/settings.json", settings)
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_NO_RELAUNCH": "true"}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["--model", "gemini-2.5-pro", "-p", prompt, *(["--resume", "latest"] if resume else [])]

    def trust(self, place: Place) -> None:
        merge_json(place.home / ".gemini/trustedFolders.json", {str(place.repo): "TRUST_FOLDER"})

    def call(self, action: Action, repo: Path) -> Call:
        match action:
            case Read(path):
                return Call("read_file", {"file_path": path})
            case Edit(path, old, new):
                return Call("replace", {"file_path": path, "old_string": old, "new_string": new, "instruction": "edit"})
            case Create(path, text):
                return Call("write_file", {"file_path": path, "content": text})
            case Shell(command):
                return Call("run_shell_command", {"command": command})
            case Mcp(tool, args):
                return Call(f"mcp_guide_{tool}", args)
            case Subagent():
                return Call("invoke_agent", {"agent_name": "generalist", "prompt": SUB_PROMPT})
        return action


class OpenCode(Host):
    name = program = "opencode"

    def prepare(self, place: Place, url: str) -> dict[str, str]:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {"mock": {"limit": {"context": 200_000, "output": 8000}}},
        }
        config = {"provider": {"mock": provider}, "model": "mock/mock", "autoupdate": False, "share": "disabled"}
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"} | {
            f"OPENCODE_DISABLE_{o}": "1" for o in off
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["run", "--title", "rig", prompt, *(["--continue"] if resume else [])]

    def call(self, action: Action, repo: Path) -> Call:
        match action:
            case Read(path):
                return Call("read", {"filePath": str(repo / path)})
            case Edit(path, old, new):
                return Call("edit", {"filePath": str(repo / path), "oldString": old, "newString": new})
            case Create(path, text):
                return Call("write", {"filePath": str(repo / path), "content": text})
            case Shell(command):
                return Call("bash", {"command": command, "description": "run"})
            case Mcp(tool, args):
                return Call(f"guide_{tool}", args)
            case Subagent():
                return Call("task", {"description": "subtask", "prompt": SUB_PROMPT, "subagent_type": "general"})
        return action


class Copilot(Host):
    name = program = "copilot"
    approve = ("--allow-all-tools",)

    def prepare(self, place: Place, url: str) -> dict[str, str]:
        return {
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "claude-sonnet-4.6",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["-p", prompt, *(["--continue"] if resume else [])]

    def trust(self, place: Place) -> None:
        merge_json(place.home / ".copilot/config.json", {"trustedFolders": [str(place.repo)]})

    def call(self, action: Action, repo: Path) -> Call:
        match action:
            case Read(path):
                return Call("view", {"path": str(repo / path)})
            case Edit(path, old, new):
                return Call("edit", {"path": str(repo / path), "old_str": old, "new_str": new})
            case Create(path, text):
                return Call("create", {"path": str(repo / path), "file_text": text})
            case Shell(command):
                return Call("bash", {"command": command, "description": "run"})
            case Mcp(tool, args):
                return Call(f"guide-{tool}", args)
            case Subagent():
                return Call(
                    "task",
                    {
                        "name": "sub",
                        "description": "subtask",
                        "prompt": SUB_PROMPT,
                        "agent_type": "general-purpose",
                        "mode": "sync",
                    },
                )
        return action


class Qwen(Host):
    name = program = "qwen"
    approve = ("--approval-mode", "yolo")

    def prepare(self, place: Place, url: str) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "openai"}, "folderTrust": {"enabled": True}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "model": {"generationConfig": {"contextWindowSize": 200_000}},
            # Their agents would take steps of the script.
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        }
        merge_json(place.home / ".qwen/settings.json", settings)
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "mock", "QWEN_CODE_NO_RELAUNCH": "true"}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["-p", prompt, *(["--continue"] if resume else [])]

    def trust(self, place: Place) -> None:
        merge_json(place.home / ".qwen/trustedFolders.json", {str(place.repo): "TRUST_FOLDER"})

    def call(self, action: Action, repo: Path) -> Call:
        match action:
            case Read(path):
                return Call("read_file", {"file_path": str(repo / path)})
            case Edit(path, old, new):
                return Call("edit", {"file_path": str(repo / path), "old_string": old, "new_string": new})
            case Create(path, text):
                return Call("write_file", {"file_path": str(repo / path), "content": text})
            case Shell(command):
                return Call("run_shell_command", {"command": command})
            case Mcp(tool, args):
                return Call(f"mcp__guide__{tool}", args)
            case Subagent():
                return Call(
                    "agent",
                    {
                        "description": "subtask",
                        "prompt": SUB_PROMPT,
                        "subagent_type": "general-purpose",
                        "run_in_background": False,
                    },
                )
        return action


class Pi(Host):
    """It has no MCP client and no subagents, and asks for neither trust nor approval."""

    name = program = "pi"

    def prepare(self, place: Place, url: str) -> dict[str, str]:
        models = [{"id": "mock", "contextWindow": 200_000, "maxTokens": 8000}]
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": models}
        merge_json(place.home / ".pi/agent/models.json", {"providers": {"mock": provider}})
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["--provider", "mock", "--model", "mock", "-p", prompt, *(["--continue"] if resume else [])]

    def call(self, action: Action, repo: Path) -> Call:
        match action:
            case Read(path):
                return Call("read", {"path": path})
            case Edit(path, old, new):
                return Call("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})
            case Create(path, text):
                return Call("write", {"path": path, "content": text})
            case Shell(command):
                return Call("bash", {"command": command})
            case Mcp() | Subagent():
                raise NotImplementedError(f"pi has no tool for {action}")
        return action


HOSTS: dict[str, type[Host]] = {h.name: h for h in (Claude, Codex, CodexClassic, Gemini, OpenCode, Copilot, Qwen, Pi)}
