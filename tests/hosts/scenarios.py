"""What hooks must do in each host. Scenarios have rules of their own, so that several can share a run."""

from __future__ import annotations

import contextlib
import json
import shlex
import time

import markers
from actions import Action, Edit, Mcp, Overflow, Read, Shell, Subagent
from agent import (
    DONE,
    Agent,
    Ended,
    Failed,
    Landing,
    Script,
    expect,
    expect_held,
    mark,
    rule,
)
from hosts import HOSTS
from model import Call

# The repository. `markers` has a rule for pkg/a.rs in each format that some host loads.

MORE_ALWAYS = {
    "claude-dot": (".claude/CLAUDE.md", ""),
    "cursorrules": (".cursorrules", ""),
    "windsurfrules": (".windsurfrules", ""),
    "cline": (".clinerules/all.md", ""),
    "windsurf-always": (".windsurf/rules/all.md", "---\ntrigger: always_on\n---\n"),
    "devin-always": (".devin/rules/all.md", "---\ntrigger: always_on\n---\n"),
    "kiro-always": (".kiro/steering/all.md", "---\ninclusion: always\n---\n"),
}
ALWAYS = ["agents", "claude", "claude-always", "gemini", "cursor-always", "copilot", *MORE_ALWAYS]
SCOPED = [name for name in markers.MARKERS if name not in ALWAYS]
LARGE = [f"Line {n:04d} of the large rule, which has to arrive in full" for n in range(1060)]  # 60 KB.
FILLERS = {f"filler/{n}.txt": "".join(f"some filler text here {n} {i}\n" for i in range(550)) for n in range(10)}
COMPACTS_AT = {"claude": 990_000, "codex": 265_000, "gemini": 900_000, "opencode": 198_000, "copilot": 45_000}
COMPACTS_AT |= {"qwen": 190_000, "pi": 195_000}
FOLDERS = ["sed", "create", "parallel", "once", "subagent", "shell", "compaction", "absent", "changed", "advice", "short", "swallowed", "resumed"]
FOLDERS += ["failing", "late", "missed"]
FILES = {
    **markers.files(),
    **{path: f"{front}Rule {mark(name)}.\n" for name, (path, front) in MORE_ALWAYS.items()},
    **{path: text for n in FOLDERS for path, text in rule(n).items()},
    **rule("large", "\n".join(LARGE) + "\n"),
    **dict.fromkeys(("sed/a.txt", "once/old.txt", "plain/old.txt", "missed/old.txt"), "old\n"),
    **FILLERS,
}


# Rules for all files that pass the room of a start, and that Gemini would rewrite there.
CODE = "Put @Override above it, and write to a@b.c"
LONG_START = {
    **{f".cursor/rules/r{n}.mdc": f"---\nalwaysApply: true\n---\n{f'Line of rule {n}.\n' * 380}{mark(f'r{n}')}\n" for n in range(4)},
    ".cursorrules": f"{CODE}\n",
    "src/Override.java": mark("attached"),
    "plain/old.txt": "old\n",
}
CUT_AGENTS = {"AGENTS.md": f"{mark('first')}\n{'A line of the middle.\n' * 280}{mark('last')}\n"}


# The scenarios.


def start(agent: Agent) -> Script:
    """Each always-on rule is in the first request once, and no scoped rule is."""
    first = agent.requests[0]
    expect_held(first, ALWAYS, "at the start", once=True)
    early = [name for name in (*SCOPED, "create") if mark(name) in first.text]
    expect(not early, f"scoped, but given at the start: {', '.join(early)}")
    yield from ()


def read(agent: Agent) -> Script:
    """A read, by tool or by shell, brings the file's rules once, so that the edit is not refused."""
    cases: list[tuple[Action, str, list[str]]] = [
        (Read("pkg/a.rs"), "pkg/a.rs", SCOPED),
        (Shell("sed -n '1,5p' sed/a.txt"), "sed/a.txt", ["sed"]),
    ]
    # Qwen Code lets only a file that its own tool has read be edited.
    for action, path, names in cases[: 1 if agent.host == "qwen" else None]:
        yield action
        (edit,) = yield from agent.write(path)
        expect(not edit.refusals, f"the edit of {path} was refused")
        expect_held(edit.knew, names, f"before the edit of {path}", once=True)
        expect_held(agent.request, [*names, *ALWAYS], f"after the edit of {path}", once=True)


def create(agent: Agent) -> Script:
    """A file that no read came before is made only after its rule, at the cost of one refusal."""
    (made,) = yield from agent.write("create/a.txt")
    expect_held(made.knew, ["create"], "before the write", once=True)
    expect(made.refusals == 1, f"{made.refusals} refusals")


def parallel(agent: Agent) -> Script:
    """Of two creates in one turn, neither lands before the rule."""
    for made in (yield from agent.write("parallel/a.txt", "parallel/b.txt")):
        expect_held(made.knew, ["parallel"], "before one of the writes", once=True)
        expect(made.refusals == 1, f"{made.refusals} refusals")


def once(agent: Agent) -> Script:
    """More files under a known rule, and files under none, bring no refusal and no rule."""
    yield from agent.write("once/first.txt")
    expect_held(agent.request, ["once"], "after the first file", once=True)
    marks = agent.request.text.count("MARK-")
    for folder in ("once", "plain"):
        yield Read(f"{folder}/old.txt")
        for path in (f"{folder}/old.txt", f"{folder}/new.txt"):
            (made,) = yield from agent.write(path)
            expect(not made.refusals, f"{path} was refused")
            expect(agent.request.text.count("MARK-") == marks, f"a rule came with {path}")


def large(agent: Agent) -> Script:
    """Every line of a 60 KB rule arrives before the write."""
    (made,) = yield from agent.write("large/a.txt")
    text = made.knew.text
    missing = sum(line not in text for line in LARGE)
    expect(not missing, f"{missing} of {len(LARGE)} lines were missing before the write")


def subagent(agent: Agent) -> Script:
    """A subagent gets a file's rules before its write, though its parent has seen them."""
    sub, landings = agent.sub, list[Landing]()
    assert sub

    def task(sub: Agent) -> Script:
        with contextlib.suppress(Failed):
            landings.extend((yield from sub.write("subagent/child.txt")))

    yield from agent.write("subagent/parent.txt")
    sub.script = task(sub)
    yield Subagent()
    for n in range(30):  # Codex runs it in the background.
        if landings:
            break
        yield Shell(f"sleep 1 # {n}")
    expect(landings, "the subagent's write did not land")
    expect_held(landings[0].knew, ["subagent", *ALWAYS], "before the subagent's write")


def shell(agent: Agent) -> Script:
    """The rule of a file that a script made arrives before the run ends. This ends the run."""
    code = "open('she' + 'll/a.txt', 'w').write('x')"  # The command doesn't show the path.
    yield Shell(shlex.join(["python3", "-c", code]))
    expect(agent.on_disk("shell/a.txt"), "the command did not make the file")
    sent_back = yield from agent.finish()
    expect_held(agent.request, ["shell"], "at the end of the run")
    expect(sent_back <= 1, f"the model was sent back {sent_back} times")


def compaction(agent: Agent) -> Script:
    """What a compaction drops is given again before the next write."""
    program = HOSTS[agent.host].program
    tokens = COMPACTS_AT[program]

    def compacted() -> bool:
        summed_up = any("RIG-SUMMARY" in part.text for part in agent.request.parts)
        return summed_up and "filler text here 0 " not in agent.request.text

    yield from agent.write("compaction/a.txt")
    seen = mark("compaction") in agent.request.text
    for n, path in enumerate(FILLERS):  # Hosts keep the recent turns, so push the rule out of those.
        if compacted():
            break
        if n == 4 and program == "gemini":
            yield DONE  # See `allow_compaction`.
        yield Overflow(Read(path), tokens) if n >= 4 else Read(path)
    expect(compacted(), "the host did not compact the early turns")
    expect(seen, "the rule was not given before the compaction")
    (made,) = yield from agent.write("compaction/b.txt")
    expect_held(made.knew, ["compaction", *ALWAYS], "after the compaction")


def before_compaction(agent: Agent) -> Script:
    """Has a rule sent, and ends with a context so full that the host compacts it."""
    yield from agent.write("compaction/a.txt")
    for path in FILLERS:
        yield Read(path)
    with contextlib.suppress(Ended):
        yield Overflow(DONE, COMPACTS_AT[HOSTS[agent.host].program])


def after_compaction(agent: Agent) -> Script:
    """What a compaction between two prompts dropped is given again."""
    expect("RIG-SUMMARY" in agent.request.text and mark("compaction") not in agent.request.text, "the host did not compact")
    (made,) = yield from agent.write("compaction/b.txt")
    expect_held(made.knew, ["compaction", *ALWAYS], "after the compaction")


def absent(agent: Agent) -> Script:
    """With hooks installed but the binary gone, tools work and the run ends."""
    yield Read("plain/old.txt")
    for made in (yield from agent.write("plain/old.txt", "absent/a.txt")):
        expect(not made.refusals, "a write was refused")
    expect(not (yield from agent.finish()), "the model was sent back")


def changed(agent: Agent) -> Script:
    """A rule that someone else edits is sent again."""
    yield from agent.write("changed/a.txt")
    (agent.place.repo / ".cursor/rules/changed.mdc").write_text(f"---\nglobs: changed/**\n---\n{mark('anew')}\n")
    (made,) = yield from agent.write("changed/b.txt")
    expect_held(made.knew, ["anew"], "after the edit", once=True)


def stranger(agent: Agent) -> Script:
    """A file of another clone brings no rules, not even that clone's."""
    clone = agent.place.repo / "clone"
    for path, text in {".git/HEAD": "ref: refs/heads/main\n", ".git/objects/a": "", ".git/refs/a": "", **rule("theirs")}.items():
        (clone / path).parent.mkdir(parents=True, exist_ok=True)
        (clone / path).write_text(text)
    (made,) = yield from agent.write("clone/theirs/a.txt")
    expect(not made.refusals and mark("theirs") not in agent.request.text, "the stranger's rule was sent")


def swallowed(agent: Agent) -> Script:
    """A refusal that Codex's own script catches has not reached the model, and comes again."""
    patch = json.dumps("*** Begin Patch\n*** Add File: swallowed/a.txt\n+first\n*** End Patch\n")
    yield Call("exec", f"try {{ await tools.apply_patch({patch}); }} catch {{}} text('fine');")
    expect(mark("swallowed") not in agent.request.text, "the script did not swallow the refusal")
    (made,) = yield from agent.write("swallowed/a.txt")
    expect_held(made.knew, ["swallowed"], "before the write")


def subfolder(agent: Agent) -> Script:
    """Started below the root, the user's hooks still give the root's rules."""
    (made,) = yield from agent.write(str(agent.place.repo / "create/a.txt"))
    expect_held(made.knew, ["create", "cursor-always"], "before the write", once=True)


def advice(agent: Agent) -> Script:
    """With `hook-hold: false` no write is refused, and its rule follows. `start-content` comes at the start."""
    expect_held(agent.requests[0], ["start-content"], "at the start", once=True)
    (made,) = yield from agent.write("advice/a.txt")
    expect(not made.refusals, "the write was refused")
    expect_held(agent.request, ["advice"], "after the write", once=True)


def before_resume(agent: Agent) -> Script:
    """Has a rule sent, for `resumed`."""
    (made,) = yield from agent.write("resumed/a.txt")
    expect_held(made.knew, ["resumed"], "before the write", once=True)


def resumed(agent: Agent) -> Script:
    """A resumed session has each rule that it needs, once."""
    (made,) = yield from agent.write("resumed/b.txt")
    expect_held(made.knew, ["resumed", "cursor-always"], "after resuming", once=True)


def short(agent: Agent) -> Script:
    """Without hooks one call gives a file's rules, in plain text and without what the host has loaded."""
    yield Mcp("get_rules", {"paths": [str(agent.place.repo / "short/a.txt")]})
    expect_held(agent.request, ["short", *ALWAYS], "after one call", once=True)


def making(path: str, after: str = "") -> str:
    """A command that makes a file, and does not show its path."""
    return shlex.join(["python3", "-c", f"import time; {after or 'pass'}; open({path[:2]!r} + {path[2:]!r}, 'w').write('x')"])


def failing(agent: Agent) -> Script:
    """The rule of a file that a failing command made comes with that command's result."""
    yield Shell(making("failing/a.txt") + " && exit 3")
    expect(agent.on_disk("failing/a.txt"), "the command did not make the file")
    expect_held(agent.request, ["failing"], "with the result", once=True)


def late(agent: Agent) -> Script:
    """What a program in the background wrote sends the model back. This ends the run."""
    yield Shell(f"setsid {making('late/a.txt', 'time.sleep(2)')} > /dev/null 2>&1 &")
    time.sleep(4)
    expect(agent.on_disk("late/a.txt") and mark("late") not in agent.request.text, "the file did not come late")
    expect((yield from agent.finish()) == 1, "the model was not sent back once")
    expect_held(agent.request, ["late"], "at the end of the run")


def late_in_subagent(agent: Agent) -> Script:
    """A subagent is sent back too."""
    sub = agent.sub
    assert sub

    def task() -> Script:
        yield Shell(f"setsid {making('late/a.txt', 'time.sleep(2)')} > /dev/null 2>&1 &")
        time.sleep(4)

    sub.script = task()
    yield Subagent()
    expect_held(sub.request, ["late"], "at the subagent's end")


def head(agent: Agent) -> Script:
    """After `head`, a rule that the host loads by itself does not come twice."""
    yield Shell("head pkg/a.rs")
    expect_held(agent.request, SCOPED, "after head", once=True)


def missed(agent: Agent) -> Script:
    """A rule that could not come with a failed edit comes with the next one."""
    yield Edit("missed/old.txt", "nothing like this is there", "new")
    if agent.host == "qwen":  # It edits only what it has read.
        yield Read("missed/old.txt")
    yield from agent.write("missed/old.txt")
    expect_held(agent.request, ["missed"], "after the second edit", once=True)


def long_start(agent: Agent) -> Script:
    """Rules that pass a start's room arrive unchanged, and after one result no write waits for them."""
    yield Shell("ls")
    (made,) = yield from agent.write("plain/new.txt")
    expect(not made.refusals, "the write was refused")
    expect_held(made.knew, [f"r{n}" for n in range(4)], "before the write", once=True)
    expect(CODE in made.knew.text and mark("attached") not in made.knew.text, "an @word was taken for a file")


def cut(agent: Agent) -> Script:
    """What lies past the limit of Codex's own settings is sent."""
    expect_held(agent.requests[0], ["first", "last"], "at the start", once=True)
    yield from ()
