"""Checks that a repository's rules reach the model in real hosts: see docs/verification.md."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import scenarios as s
from agent import mark
from hosts import HOSTS, append, merge_json
from rig import GUIDE, environment, isolate
from runs import Plan, Setup, play

DEFAULT_HOSTS = ("claude-code", "codex", "gemini", "opencode", "copilot")


def allow_compaction(setup: Setup) -> None:
    setup.env["COPILOT_PROVIDER_MAX_PROMPT_TOKENS"] = "48000"
    if setup.host == "gemini":
        # It compacts only what came before a later prompt. A hook of the user's stands in for that prompt.
        flag, answer = setup.place.home / "prompted", json.dumps({"decision": "block", "reason": "RIG-MAIN go on"})
        line = f"mkdir {shlex.quote(str(flag))} 2>/dev/null && echo {shlex.quote(answer)} || true"
        hooks = {"AfterAgent": [{"hooks": [{"type": "command", "command": line}]}]}
        merge_json(setup.place.home / ".gemini/settings.json", {"hooks": hooks})


def remove_binary(setup: Setup) -> None:
    """Installs from a copy and deletes it, so that a full path in a hook is gone too."""
    folder = setup.place.home.parent / "bin"
    folder.mkdir()
    setup.guide = Path(shutil.copy(GUIDE, folder / "mcp-guide"))
    others = [d for d in environment(setup.place)["PATH"].split(os.pathsep) if not Path(d, "mcp-guide").exists()]
    setup.env["PATH"] = os.pathsep.join([str(folder), *others])
    setup.after_install = setup.guide.unlink


def only_advise(setup: Setup) -> None:
    folder = setup.place.home / ".config/mcp-guide"
    append(folder / "config.yaml", "feature_flags: {hook-hold: false, start-content: context/first}\n")
    append(folder / "docs/context/first.md", mark("start-content"))


def lower_limit(setup: Setup) -> None:
    def prepend() -> None:
        file = setup.place.home / ".codex/config.toml"
        file.parent.mkdir(exist_ok=True)
        file.write_text("project_doc_max_bytes = 4096\n" + (file.read_text() if file.exists() else ""))

    setup.after_install = prepend


PLANS = [
    Plan([s.start, s.read, s.create, s.parallel, s.once, s.large, s.changed, s.stranger, s.subagent, s.shell]),
    Plan([s.failing], hosts=["codex"]),  # No program outlives its command there.
    Plan([s.failing, s.late], hosts=["claude-code", "gemini", "opencode", "copilot"]),
    Plan([s.long_start], files=s.LONG_START),
    Plan([s.head], hosts=["claude-code"]),
    Plan([s.late_in_subagent], hosts=["copilot"]),
    Plan([s.cut], lower_limit, files=s.CUT_AGENTS, hosts=["codex"]),
    Plan([s.compaction], allow_compaction),
    Plan([s.absent], remove_binary),
    Plan([s.start, s.create, s.once], installs=[["--hooks"], ["--hooks", "--user"]], label="both scopes: "),
    Plan([s.subfolder], installs=[["--hooks", "--user"]], cwd="create"),
    Plan([s.advice, s.missed], only_advise),
    Plan([s.short], installs=[["--no-hooks"]]),
    Plan([s.swallowed], hosts=["codex"]),
    # The rig can't resume Codex.
    Plan([s.before_resume], after_resume=[s.resumed], hosts=["claude-code", "gemini", "opencode", "copilot"]),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hosts", nargs="*", metavar="HOST", help=f"of {', '.join(HOSTS)} (default: all but codex-classic)")
    parser.add_argument("--only", metavar="NAME", choices=[it.__name__ for plan in PLANS for it in plan.scenarios])
    args = parser.parse_args()
    if unknown := set(args.hosts) - set(HOSTS):
        parser.error(f"no such host: {', '.join(sorted(unknown))}")
    if not GUIDE.is_file():
        parser.error("set RIG_GUIDE to the mcp-guide binary")
    isolate()
    held: list[bool] = []
    for host in args.hosts or DEFAULT_HOSTS:
        for plan in (plan for plan in PLANS if host in plan.hosts):
            chosen = [scenario for scenario in plan.scenarios if args.only in (None, scenario.__name__)]
            for name, problem in (play(host, replace(plan, scenarios=chosen)) if chosen else {}).items():
                held.append(not problem)
                print(f"FAIL {host} {name}: {problem}" if problem else f"ok   {host} {name}", flush=True)
    print(f"{sum(held)} of {len(held)} hold")
    return 0 if held and all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
