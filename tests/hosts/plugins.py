"""Installs the plugin or the extension in each host that takes one. It is run as delivery.py is."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import enforcement
import scenarios as s
from actions import Edit, Mcp
from agent import Agent, Script, expect, expect_held, mark
from hosts import HOSTS
from model import Call
from rig import GUIDE, HERE, command, environment
from runs import Plan, Setup, main

PLUGIN = "mcp-guide@mcp-guide"
FILES = s.FILES | enforcement.no_env("edit") | {"edit/a.ts": f"{enforcement.OLD}\n"}


def add_plugin(setup: Setup) -> None:
    folder, program = str(setup.place.home.parent / "plugin"), HOSTS[setup.host].program
    kind = "gemini" if program == "gemini" else "plugin"
    subprocess.run([sys.executable, "-B", HERE / "../../.ci/packages/plugins.py", kind, GUIDE, folder], check=True)
    steps = [["plugin", "marketplace", "add", folder], ["plugin", "add" if program == "codex" else "install", PLUGIN]]
    variables = HOSTS[setup.host]().prepare(setup.place, "http://127.0.0.1:9")
    if program == "gemini":
        steps, variables["GEMINI_CLI_TRUST_WORKSPACE"] = [["extensions", "install", folder, "--consent"]], "true"
    for step in steps:
        status, output = command(setup.place, [program, *step], variables)
        if status:
            raise RuntimeError(output)


def add_only_plugin(setup: Setup) -> None:
    """The program is not on the PATH, so it must be the plugin's own that runs."""
    add_plugin(setup)
    folders = environment(setup.place)["PATH"].split(os.pathsep)
    setup.env["PATH"] = os.pathsep.join(folder for folder in folders if not Path(folder, "mcp-guide").exists())


def skill(agent: Agent) -> Script:
    """The model is told of the drafting skill."""
    first = agent.requests[0]
    expect("draft-guardrails" in first.text + str(first.tools), "the skill is not in the first request")
    yield from ()


def server(agent: Agent) -> Script:
    """The plugin's server answers."""
    arguments = {"paths": [str(agent.place.repo / "short/a.txt")]}
    is_prefixed = agent.host == "claude-code"
    yield Call("mcp__plugin_mcp-guide_guide__get_rules", arguments) if is_prefixed else Mcp("get_rules", arguments)
    expect_held(agent.request, ["short"], "after one call", once=True)


def refused_once(agent: Agent) -> Script:
    """A breach is refused, and its message comes once."""
    yield from enforcement.never_lands(agent, "edit", [Edit("edit/a.ts", enforcement.OLD, enforcement.bad(0))])
    expect(agent.request.text.count(mark("edit")) == 1, "the refusal came twice")


TAKERS = ["claude-code", "codex", "gemini", "copilot"]
COMMON = [s.start, s.create, s.once, refused_once]
PLANS = [
    Plan([*COMMON, skill, server], add_only_plugin, installs=[], files=FILES, hosts=TAKERS, label="plugin: "),
    Plan([*COMMON, s.shell], add_plugin, files=FILES, hosts=TAKERS, label="plugin and project: "),
]

if __name__ == "__main__":
    sys.exit(main(PLANS))
