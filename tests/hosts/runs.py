"""Installs mcp-guide in a fresh repository, and runs a host there with some scenarios."""

from __future__ import annotations

import argparse
import contextlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent import Agent, Ended, Failed, Scenario, Script
from hosts import HOSTS, Place
from rig import GUIDE, command, isolate, new_place, run
from scenarios import FILES
from trust import trust_all

DEFAULT_HOSTS = ("claude-code", "codex", "gemini", "opencode", "copilot", "qwen", "pi")
ALL_BUT_CODEX = tuple(host for host in HOSTS if not host.startswith("codex"))
ALL_BUT_PI = tuple(host for host in HOSTS if host != "pi")  # It has no subagents, and no MCP client.
MAX_TURNS = 200  # Of one run.


@dataclass
class Setup:
    """What a run starts from. A `Plan` may change it before the install."""

    host: str
    place: Place
    guide: Path = GUIDE
    env: dict[str, str] = field(default_factory=dict)
    after_install: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Plan:
    """One session of a host."""

    scenarios: Sequence[Scenario]
    prepare: Callable[[Setup], None] = lambda setup: None
    installs: Sequence[Sequence[str]] = (["--hooks"],)  # The options of each `mcp-guide install`.
    files: Mapping[str, str] = field(default_factory=lambda: FILES)
    hosts: Sequence[str] = tuple(HOSTS)
    cwd: str = "."
    after_resume: Sequence[Scenario] = ()
    label: str = ""


def play(host: str, plan: Plan) -> dict[str, str]:
    """Returns each scenario's problem, which is empty if it holds. A run that fails keeps its folder."""
    setup = Setup(host, new_place(host, plan.files))
    plan.prepare(setup)
    for options in plan.installs:
        argv = [str(setup.guide), "install", host.removesuffix("-classic"), *options]
        status, output = command(setup.place, argv, setup.env)
        if status:
            return {"install": output}
    setup.after_install()
    trust_all(host, setup.place)
    problems = one_run(setup, plan.scenarios, plan.cwd, resume=False)
    if plan.after_resume:
        problems |= one_run(setup, plan.after_resume, plan.cwd, resume=True)
    folder = setup.place.repo.parent
    if not any(problems.values()):
        shutil.rmtree(folder, ignore_errors=True)
    return {plan.label + name: problem and f"{problem}; see {folder}" for name, problem in problems.items()}


def one_run(setup: Setup, scenarios: Sequence[Scenario], cwd: str, *, resume: bool) -> dict[str, str]:
    host, place = setup.host, setup.place
    sub = Agent(host, place)
    agent = Agent(host, place, sub=sub)
    problems = {scenario.__name__: "the run ended too early" for scenario in scenarios}

    def in_turn() -> Script:
        for scenario in scenarios:
            try:
                yield from scenario(agent)
                problems[scenario.__name__] = ""
            except Failed as failure:
                problems[scenario.__name__] = str(failure)

    agent.script = in_turn()
    result = run(
        host, place, [agent] * MAX_TURNS, sub_script=[sub] * MAX_TURNS, env=setup.env, cwd=cwd, resume=resume, timeout=300
    )
    with contextlib.suppress(Ended, StopIteration):
        agent.script.throw(Ended())
    last = scenarios[-1].__name__
    if result.status and not problems[last]:
        problems[last] = f"the host exited with {result.status}"
    if any(problems.values()):
        (place.repo.parent / "output.txt").write_text(result.output)
        for n, request in enumerate(result.requests):
            (place.repo.parent / f"request-{n:03d}-{request.lane}.txt").write_text(request.text)
    return problems


def main(plans: Sequence[Plan]) -> int:
    parser = argparse.ArgumentParser(description="Runs scenarios in real hosts.")
    parser.add_argument("hosts", nargs="*", metavar="HOST", help=f"of {', '.join(HOSTS)} (default: all but codex-classic)")
    parser.add_argument("--only", metavar="NAME", choices=[it.__name__ for plan in plans for it in plan.scenarios])
    args = parser.parse_args()
    if unknown := set(args.hosts) - set(HOSTS):
        parser.error(f"no such host: {', '.join(sorted(unknown))}")
    if not GUIDE.is_file():
        parser.error("set RIG_GUIDE to the mcp-guide binary")
    isolate()
    held: list[bool] = []
    for host in args.hosts or DEFAULT_HOSTS:
        for plan in (plan for plan in plans if host in plan.hosts):
            chosen = [scenario for scenario in plan.scenarios if args.only in (None, scenario.__name__)]
            for name, problem in (play(host, replace(plan, scenarios=chosen)) if chosen else {}).items():
                held.append(not problem)
                print(f"FAIL {host} {name}: {problem}" if problem else f"ok   {host} {name}", flush=True)
    print(f"{sum(held)} of {len(held)} hold")
    return 0 if held and all(held) else 1
