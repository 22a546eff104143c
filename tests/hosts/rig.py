"""Runs a real agent host against the mock model: see `run`.

RIG_PREFIX is the folder that install.sh filled, RIG_WORK holds the runs, and
RIG_GUIDE is the mcp-guide binary.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from actions import MAIN_PROMPT, Overflow, Saying, Step
from hosts import HOSTS, Host, Place
from model import MockModel, Reply, Request

HERE = Path(__file__).resolve().parent
PREFIX = Path(os.environ.get("RIG_PREFIX", HERE / "../../target/ci/hosts")).resolve()
WORK = Path(os.environ.get("RIG_WORK", tempfile.gettempdir()))
GUIDE = Path(os.environ.get("RIG_GUIDE") or shutil.which("mcp-guide") or "mcp-guide").absolute()
COMPACTING = re.compile(
    r"CONTEXT CHECKPOINT COMPACTION|(detailed|anchored) summary|<state_snapshot>|summary of the conversation|PREFIX of a turn",
    re.IGNORECASE,
)


def isolate() -> None:
    """Restarts this program in a network namespace that has only loopback."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        unshare = ["unshare", "-n"] if os.getuid() == 0 else ["unshare", "-rn"]
        os.execvp("unshare", [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *sys.orig_argv])


def new_place(label: str, files: Mapping[str, str]) -> Place:
    """Makes a fresh home, and a git repository that holds `files`."""
    WORK.mkdir(parents=True, exist_ok=True)
    top = Path(tempfile.mkdtemp(prefix=f"{label}-", dir=WORK))
    place = Place(top / "repo", top / "home")
    for folder in (place.repo, place.home, top / "tmp"):
        folder.mkdir()
    for name, text in files.items():
        (place.repo / name).parent.mkdir(parents=True, exist_ok=True)
        (place.repo / name).write_text(text)
    command(place, ["git", "init", "-q"])
    return place


def environment(place: Place) -> dict[str, str]:
    """All that a host inherits."""
    path = [PREFIX / "node_modules/.bin", PREFIX / "node/bin", GUIDE.parent, "/usr/local/bin", "/usr/bin", "/bin"]
    return {
        "HOME": str(place.home),
        "PWD": str(place.repo),
        "TMPDIR": str(place.home.parent / "tmp"),
        "XDG_CACHE_HOME": str(PREFIX / "cache"),  # Copilot unpacks 200 MB there.
        "NODE_COMPILE_CACHE": str(PREFIX / "cache/node"),
        "PATH": os.pathsep.join(map(str, path)),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "NO_COLOR": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }


def command(
    place: Place, argv: Sequence[str], env: Mapping[str, str] = {}, timeout: float = 120, cwd: str = "."
) -> tuple[int, str]:
    """Runs a program in the repository; returns its status and output."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError("call isolate() first")
    folder = (place.repo / cwd).resolve()
    variables = environment(place) | {"PWD": str(folder)} | dict(env)
    with tempfile.TemporaryFile("w+", errors="replace") as out:
        child = subprocess.Popen(
            argv, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=out, stderr=out, start_new_session=True
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(timeout)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        status = child.wait()
        out.seek(0)
        return status, out.read()


def trust_folder(host: str, place: Place) -> None:
    """Trusts the repository, once: a host may rewrite the file that records it."""
    done = place.home.parent / f"trusted-by-{HOSTS[host].program}"
    if not done.exists():
        HOSTS[host]().trust(place)
        done.touch()


class Player:
    """The mock's brain: sorts requests into lanes, and plays each lane's script."""

    def __init__(self, host: Host, place: Place, script: Sequence[Step], sub_script: Sequence[Step]) -> None:
        self.host, self.place = host, place
        self.steps = {"main": list(script), "sub": list(sub_script)}

    def __call__(self, request: Request) -> Reply:
        request.lane = lane(request)
        if request.lane == "compact":
            # Qwen Code keeps its history unless the summary's request was as large as that.
            tokens = 190_000 if self.host.name == "qwen" else 100
            return Reply("<summary><state_snapshot>RIG-SUMMARY</state_snapshot></summary>", (), tokens)
        if not self.steps.get(request.lane):
            return Reply("Done.")
        step, tokens = self.steps[request.lane].pop(0), 100
        move = step(request) if callable(step) else step
        if isinstance(move, Overflow):
            tokens, move = move.tokens, move.action
        if isinstance(move, Saying):
            return Reply(move.text, (self.host.call(move.action, self.place.repo),))
        actions = move if isinstance(move, list) else [move]
        calls = tuple(self.host.call(a, self.place.repo) for a in actions)
        return Reply("" if calls else "Done.", calls, tokens)


def lane(request: Request) -> str:
    asked = [p.text for p in request.parts if p.role == "user"]
    if asked and COMPACTING.search(asked[-1]) and "RIG-SUMMARY" not in asked[-1]:
        return "compact"
    if not request.tools:
        return "side"
    if any("RIG-SUB" in text for text in asked) and not any("RIG-MAIN" in text for text in asked):
        return "sub"
    return "main"


@dataclass
class Run:
    requests: list[Request]
    status: int
    output: str
    seconds: float


def run(
    host: str,
    place: Place,
    script: Sequence[Step] = (),
    *,
    sub_script: Sequence[Step] = (),
    trust: bool = True,
    approve: bool = True,
    prompt: str = MAIN_PROMPT,
    resume: bool = False,
    args: Sequence[str] = (),
    env: Mapping[str, str] = {},
    cwd: str = ".",
    timeout: float = 120,
) -> Run:
    """Runs `host` headless in `place`, with a model that plays `script`, one step a turn."""
    driver = HOSTS[host]()
    with MockModel(Player(driver, place, script, sub_script)) as model:
        variables = driver.prepare(place, model.url) | dict(env)
        if trust:
            trust_folder(host, place)
        argv = [driver.program, *driver.arguments(prompt, resume), *(driver.approve if approve else ()), *args]
        start = time.time()
        status, output = command(place, argv, variables, timeout, cwd)
    return Run(model.requests, status, output, time.time() - start)
