"""Prints the turns and bytes that a ten-file task costs: with no guidance, by hooks, and by get_rules."""

from __future__ import annotations

import re
import sys

from actions import Mcp, Read
from agent import Agent, Script, expect, expect_held, mark, rule
from rig import isolate
from runs import DEFAULT_HOSTS, Plan, play

TEXT = "A line of guidance, of about the usual length for such a file.\n" * 32  # 2 kB.
FOLDERS = ("api", "web", "db")
EDITED = [f"{FOLDERS[n % 2]}/old{n}.txt" for n in range(7)]
CREATED = ["api/new.txt", "db/one.txt", "db/two.txt"]
FILES = {
    ".cursor/rules/all.mdc": f"---\nalwaysApply: true\n---\n{mark('all')}\n{TEXT}",
    **{path: text for name in FOLDERS for path, text in rule(name, TEXT).items()},
    **dict.fromkeys(EDITED, "old\n"),
}
WAYS: dict[str, list[list[str]]] = {"no guidance": [], "hooks": [["--hooks"]], "get_rules": [["--no-hooks"]]}


def measure(host: str, way: str) -> tuple[int, int]:
    """The requests, and the bytes of the last one, which holds all the history. Tool definitions are not counted."""
    figures: list[tuple[int, int]] = []

    def task(agent: Agent) -> Script:
        for path in (*EDITED, *CREATED):
            if way == "get_rules":
                tokens = re.findall(r'have=\W+([\w-]+)', agent.request.text)
                yield Mcp("get_rules", {"paths": [str(agent.place.repo / path)], "have": tokens[-1] if tokens else "none"})
            if path in EDITED:
                yield Read(path)
            yield from agent.write(path)
        if WAYS[way]:
            expect_held(agent.request, ["all", *FOLDERS], "at the end", once=True)
        figures.append((len(agent.requests), len(agent.request.text.encode())))

    problems = play(host, Plan([task], installs=WAYS[way], files=FILES))
    expect(not any(problems.values()), f"{host}, {way}: {problems}")
    return figures[0]


if __name__ == "__main__":
    isolate()
    print("| Host | Turns, unguided | Added by hooks | Added by get_rules |\n|---|--:|--:|--:|")
    for name in sys.argv[1:] or [host for host in DEFAULT_HOSTS if host != "pi"]:  # pi has no MCP client.
        (turns, size), *guided = (measure(name, way) for way in WAYS)
        added = (f"{more - turns} turns, {larger - size:,} bytes" for more, larger in guided)
        print(f"| {name} | {turns} | {' | '.join(added)} |", flush=True)
