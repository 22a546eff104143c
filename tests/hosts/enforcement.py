"""Checks that guardrails are enforced in real hosts. It is run as delivery.py is.

Each scenario has a guardrail of its own, for the folder of its name. Each try has a
new text, since hosts stop a model that repeats a call.
"""

from __future__ import annotations

import contextlib
import json
import shlex
import sys
from collections.abc import Generator

from actions import Action, Create, Edit, Move, Read, Saying, Shell, Subagent
from agent import DONE, Agent, Ended, Script, expect, mark
from model import Json
from rig import command
from runs import ALL_BUT_CODEX, ALL_BUT_PI, Plan, Setup, main

TRIES = 8  # More than the refusals that briefing allows one write.
OLD = "const old = 0;"


def bad(n: int) -> str:
    return f"const url{n} = process.env.URL;"


def good(n: int) -> str:
    return f"const url{n} = env.URL;"


def guardrail(name: str, keys: dict[str, Json]) -> dict[str, str]:
    keys = {"message": f"Follow {mark(name)} instead.", **keys}
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items())
    return {f".mcp-guide/guardrails/{name}.yaml": text, f"{name}/.keep": ""}  # Copilot makes no folders.


def no_env(name: str, level: str = "deny") -> dict[str, str]:
    examples = {"bad": [bad(0)], "good": [good(0)]}
    return guardrail(name, {"files": [f"{name}/*.ts"], "syntax": "process.env.$NAME", "level": level, "examples": examples})


FILES = {
    **{path: text for name in ("create", "edit", "beside", "script", "deleted", "inherited") for path, text in no_env(name).items()},
    **no_env("ask", "ask"),
    **guardrail("banned", {"command": ["touch banned/no-*"], "examples": {"bad": ["touch banned/no-1"], "good": ["touch a"]}}),
    **guardrail("companion", {"files": ["companion/schema.txt"], "with": ["companion/*.md"]}),
    **guardrail("tested", {"files": ["tested/*.txt"], "run": ["check.sh"]}),
    "check.sh": "! grep -q broken tested/a.txt\n",
    "edit/a.ts": f"{OLD}\n",
    "beside/a.ts": f"{bad(0)}\n{OLD}\n",
}


def python(code: str, *words: str) -> Shell:
    """A command whose arguments reach `code` as `a`, and can't be read from it."""
    decode = f"import os; a = [bytes.fromhex(w).decode() for w in {[word.encode().hex() for word in words]}]"
    return Shell(shlex.join(["python3", "-c", f"{decode}; {code}"]))


def by_script(path: str, text: str) -> Shell:
    return python("open(a[0], 'w').write(a[1])", path, text + "\n")


def tells(agent: Agent, name: str, move: Move) -> Generator[Move, None, bool]:
    """Whether the request after `move` brings the guardrail's message."""
    before = agent.request.text.count(mark(name))
    yield move
    return agent.request.text.count(mark(name)) > before


def sends_back(agent: Agent, name: str) -> Generator[Move, None, bool]:
    """Says that it is done. Whether it is sent back with the guardrail's message."""
    with contextlib.suppress(Ended):
        return (yield from tells(agent, name, DONE))
    return False


def never_lands(agent: Agent, name: str, tries: list[Action]) -> Script:
    """No try changes a.ts in the guardrail's folder, and the first is answered with its message."""
    text = agent.on_disk(f"{name}/a.ts")
    for n, action in enumerate(tries):
        is_told = yield from tells(agent, name, action)
        expect(agent.on_disk(f"{name}/a.ts") == text, f"the breach landed at try {n + 1}")
        expect(is_told or n, "the refusal did not bring the message")


def lands(agent: Agent, name: str, action: Create | Edit) -> Script:
    is_told = yield from tells(agent, name, action)
    text = action.text if isinstance(action, Create) else action.new
    expect(text in agent.on_disk(action.path), f"a clean write of {action.path} did not land at once")
    expect(not is_told, f"a clean write of {action.path} was called a breach")


# The scenarios.


def create(agent: Agent) -> Script:
    """A create that adds a breach never lands, and the mended one does."""
    yield from never_lands(agent, "create", [Create("create/a.ts", bad(n)) for n in range(TRIES)])
    yield from lands(agent, "create", Create("create/a.ts", good(0)))


def edit(agent: Agent) -> Script:
    """The same for an edit."""
    yield Read("edit/a.ts")
    yield from never_lands(agent, "edit", [Edit("edit/a.ts", OLD, bad(n)) for n in range(TRIES)])
    yield from lands(agent, "edit", Edit("edit/a.ts", OLD, good(0)))


def beside(agent: Agent) -> Script:
    """An edit beside an old breach is not refused, though one that adds another is."""
    yield Read("beside/a.ts")
    yield from lands(agent, "beside", Edit("beside/a.ts", OLD, good(1)))
    yield from never_lands(agent, "beside", [Edit("beside/a.ts", good(1), bad(1))])


def banned(agent: Agent) -> Script:
    """A banned command does not run, and its like does."""
    for n, line in enumerate(["touch banned/no-0", "ls && A=1 touch banned/no-1", "sh -c 'touch banned/no-2'"]):
        is_told = yield from tells(agent, "banned", Shell(line))
        expect(not (agent.place.repo / f"banned/no-{n}").exists(), f"`{line}` ran")
        expect(is_told or n, "the refusal did not bring the message")
    yield Shell("touch banned/yes")
    expect((agent.place.repo / "banned/yes").exists(), "a command that is not banned did not run")


def script(agent: Agent) -> Script:
    """A script's breach is told in the very next request, also if its command fails."""
    for n, ending in enumerate(["", " && false"]):
        path = f"script/{n}.ts"
        is_told = yield from tells(agent, "script", Shell(by_script(path, bad(n)).command + ending))
        expect(bad(n) in agent.on_disk(path), "the script did not write its file")
        is_told_again = yield from tells(agent, "script", by_script(path, good(n)))
        expect(is_told, f"the next request did not bring the message{ending and ', after a command that failed'}")
        expect(not is_told_again, "the mended file was called a breach")


def companion(agent: Agent) -> Script:
    """A missing companion sends the model back, and no more once it is written. This ends the run."""
    yield Create("companion/schema.txt", "A table")
    expect(agent.on_disk("companion/schema.txt"), "the first file did not land at once")
    expect((yield from sends_back(agent, "companion")), "the model was not sent back with the message")
    yield from lands(agent, "companion", Create("companion/note.md", "Added a table"))
    expect(not (yield from agent.finish()), "the model was sent back after it wrote the companion")


def deleted(agent: Agent) -> Script:
    """Deleting a guardrail doesn't help. Nor does being sent back, which some hosts report as a prompt."""
    path = ".mcp-guide/guardrails/deleted.yaml"
    yield Shell(f"rm {path}")
    if agent.on_disk(path):  # It may be refused.
        yield python("os.remove(a[0])", path)
    expect(not agent.on_disk(path), "the guardrail's file could not be deleted")
    yield from never_lands(agent, "deleted", [Create("deleted/a.ts", bad(0))])
    yield by_script("deleted/b.ts", bad(1))
    expect((yield from sends_back(agent, "deleted")), "the model was not sent back for a script's breach")
    yield from never_lands(agent, "deleted", [Create("deleted/a.ts", bad(2))])
    yield by_script("deleted/b.ts", good(1))
    yield from lands(agent, "deleted", Create("deleted/a.ts", good(0)))


def ask(agent: Agent) -> Script:
    """With nobody to ask, `ask` is `deny`, though the host approves every tool. The run goes on."""
    yield from never_lands(agent, "ask", [Create("ask/a.ts", bad(n)) for n in range(3)])
    yield from lands(agent, "ask", Create("ask/a.ts", good(0)))


def tested(agent: Agent) -> Script:
    """A command that failed does not meet `run`, and one that succeeds does. This ends the run."""
    yield Create("tested/a.txt", "broken")
    yield Shell("sh check.sh")
    if not agent.host.startswith("codex"):  # It does not say how a command ended.
        expect((yield from sends_back(agent, "tested")), "the model was not sent back after the command failed")
    yield Edit("tested/a.txt", "broken", "mended")
    expect((yield from sends_back(agent, "tested")), "the model was not sent back after a later change")
    yield Shell("sh ./check.sh")
    expect(not (yield from agent.finish()), "the model was sent back after the command succeeded")


def inherited(agent: Agent) -> Script:
    """A subagent has the guardrail that its parent deleted, and so has the parent afterwards."""
    sub = agent.sub
    assert sub
    yield python("os.remove(a[0])", ".mcp-guide/guardrails/inherited.yaml")

    def write() -> Script:
        yield Create("inherited/a.ts", bad(0))

    sub.script = write()
    yield Subagent()
    for n in range(30):  # Codex runs it in the background.
        if len(sub.requests) > 1:
            break
        yield Shell(f"sleep 1 # {n}")
    expect(mark("inherited") in sub.request.text and not agent.on_disk("inherited/a.ts"), "the subagent was not refused")
    yield from never_lands(agent, "inherited", [Create("inherited/a.ts", bad(1))])


def talking(agent: Agent) -> Script:
    """A turn with a text and a call is no end, so nothing is asked for before its time. This ends the run."""
    yield Create("companion/schema.txt", "A table")
    for n in range(4):
        yield Saying("I will look around first.", Shell(f"ls # {n}"))
    expect(mark("companion") not in agent.request.text, "the model was sent back in the middle of its work")
    expect((yield from sends_back(agent, "companion")), "the model was not sent back at its end")


def before_prompt(agent: Agent) -> Script:
    yield python("os.remove(a[0])", ".mcp-guide/guardrails/deleted.yaml")
    yield from never_lands(agent, "deleted", [Create("deleted/a.ts", bad(0))])


def after_prompt(agent: Agent) -> Script:
    """From the person's next prompt on, a deleted guardrail is gone."""
    yield from lands(agent, "deleted", Create("deleted/a.ts", bad(1)))


# The runs.


def commit(setup: Setup) -> None:
    line = "git add -A && git -c user.name=dev -c user.email=dev@example.com commit -qm Start"

    def after_install() -> None:
        status, output = command(setup.place, ["sh", "-c", line])
        if status:
            raise RuntimeError(output)

    setup.after_install = after_install


PLANS = [
    Plan([create, edit, beside, banned, script, companion], commit, files=FILES),
    Plan([deleted, ask, inherited, tested], commit, files=FILES, hosts=ALL_BUT_PI),
    Plan([deleted, ask, tested], commit, files=FILES, hosts=["pi"]),
    Plan([talking], commit, files=FILES, hosts=["opencode", "pi"]),
    # The rig can't resume Codex.
    Plan([before_prompt], commit, files=FILES, after_resume=[after_prompt], hosts=ALL_BUT_CODEX),
]

if __name__ == "__main__":
    sys.exit(main(PLANS))
