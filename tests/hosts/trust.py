"""Does what a person does in a host to approve a folder and its hooks."""

from __future__ import annotations

import json
import subprocess

from hosts import HOSTS, Place, has_plugins
from model import Json
from rig import environment, trust_folder


def trust_codex_hooks(place: Place) -> None:
    """Approves the place's hooks, as `/hooks` does. The folder must be trusted already."""
    argv = ["codex", "app-server", "-c", "analytics.enabled=false", "-c", f"features.plugins={json.dumps(has_plugins(place))}"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=place.repo, env=environment(place), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    ) as server:

        def ask(method: str, params: Json) -> Json:
            assert server.stdin and server.stdout
            print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
            return next(m for m in map(json.loads, server.stdout) if m.get("id") == method)["result"]

        ask("initialize", {"clientInfo": {"name": "rig", "version": "0"}})
        hooks = ask("hooks/list", {"cwds": [str(place.repo)]})["data"][0]["hooks"]
        # Codex must write it itself: it also records the contents of a hook's plugin.
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
        ask("config/batchWrite", {"edits": [{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}]})
        server.terminate()


def trust_all(host: str, place: Place) -> None:
    """Trusts the folder and its hooks. Call it once, after the hooks are installed."""
    trust_folder(host, place)
    if HOSTS[host].program == "codex":
        trust_codex_hooks(place)
