"""Does what a person does in a host to approve a folder and its hooks."""

from __future__ import annotations

import json
import subprocess

from hosts import HOSTS, Place, append, has_plugins
from model import Json
from rig import environment, trust_folder


def trust_codex_hooks(place: Place) -> list[Json]:
    """Approves the place's hooks, as `/hooks` does. The folder must be trusted already."""
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "rig", "version": "0"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(place.repo)]}},
    ]
    argv = ["codex", "app-server", "-c", "analytics.enabled=false", "-c", f"features.plugins={json.dumps(has_plugins(place))}"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=place.repo, env=environment(place), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    ) as server:
        assert server.stdin and server.stdout
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        answer = next(m for m in map(json.loads, server.stdout) if m.get("id") == 2)
        server.terminate()
    hooks: list[Json] = answer["result"]["data"][0]["hooks"]
    for hook in hooks:
        append(place.home / ".codex/config.toml", f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    return hooks


def trust_all(host: str, place: Place) -> None:
    """Trusts the folder and its hooks. Call it once, after the hooks are installed."""
    trust_folder(host, place)
    if HOSTS[host].program == "codex":
        trust_codex_hooks(place)
