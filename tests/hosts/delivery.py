"""Checks that a repository's rules reach the model in real hosts: see docs/internals/verification.md."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import scenarios as s
from agent import mark
from hosts import append, merge_json
from rig import GUIDE, environment
from runs import ALL_BUT_CODEX, ALL_BUT_PI, Plan, Setup, main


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


USUAL = [s.start, s.read, s.create, s.parallel, s.once, s.large, s.changed, s.stranger]
PLANS = [
    Plan([*USUAL, s.subagent, s.shell], hosts=ALL_BUT_PI),
    Plan([*USUAL, s.shell], hosts=["pi"]),
    Plan([s.failing], hosts=["codex"]),  # No program outlives its command there.
    Plan([s.failing, s.late], hosts=ALL_BUT_CODEX),
    Plan([s.long_start], files=s.LONG_START),
    Plan([s.head], hosts=["claude-code"]),
    Plan([s.late_in_subagent], hosts=["copilot"]),
    Plan([s.cut], lower_limit, files=s.CUT_AGENTS, hosts=["codex"]),
    Plan([s.compaction], allow_compaction, hosts=ALL_BUT_PI),
    Plan([s.before_compaction], after_resume=[s.after_compaction], hosts=["pi"]),  # It compacts only between prompts.
    Plan([s.absent], remove_binary),
    Plan([s.start, s.create, s.once], installs=[["--hooks"], ["--hooks", "--user"]], label="both scopes: "),
    Plan([s.subfolder], installs=[["--hooks", "--user"]], cwd="create"),
    Plan([s.advice, s.missed], only_advise),
    Plan([s.short], installs=[["--no-hooks"]], hosts=ALL_BUT_PI),
    Plan([s.swallowed], hosts=["codex"]),
    # The rig can't resume Codex.
    Plan([s.before_resume], after_resume=[s.resumed], hosts=ALL_BUT_CODEX),
]


if __name__ == "__main__":
    sys.exit(main(PLANS))
