"""The scripted model, and the words that scenarios are written in.

A scenario is a generator that plays the model: it yields one turn, and goes on
when the next request has come. It judges only by the requests that the model
gets, and by the files on disk.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field

from actions import Action, Create, Edit, Move
from hosts import Place
from model import Request

MAX_TRIES = 10  # Of one write.
DONE: list[Action] = []

Script = Generator[Move, None, None]


class Failed(Exception):
    """A scenario does not hold."""


class Ended(Exception):
    """Raised in a script that waits for a request when the host exits."""


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise Failed(problem)


def mark(name: str) -> str:
    return f"MARK-{name}-END"


def rule(name: str, text: str = "") -> dict[str, str]:
    """A rule for the folder `name`, in a format that none of the hosts loads."""
    return {
        f".cursor/rules/{name}.mdc": f"---\nglobs: {name}/**\nalwaysApply: false\n---\nRule {mark(name)}.\n{text}",
        f"{name}/.keep": "",  # Copilot makes no folders.
    }


def expect_held(request: Request, names: Iterable[str], when: str, *, once: bool = False) -> None:
    text = request.text
    counts = {name: text.count(mark(name)) for name in names}
    missing = [name for name, count in counts.items() if count == 0]
    repeated = [name for name, count in counts.items() if count > 1]
    expect(not missing, f"missing {when}: {', '.join(missing)}")
    expect(not (once and repeated), f"repeated {when}: {', '.join(repeated)}")


@dataclass(frozen=True)
class Landing:
    """A write that reached the disk."""

    knew: Request  # The request that the model answered with it.
    refusals: int


@dataclass
class Agent:
    """The scripted model of one context."""

    host: str
    place: Place
    script: Script | None = None
    sub: Agent | None = None
    requests: list[Request] = field(default_factory=list)

    def __call__(self, request: Request) -> Move:
        self.requests.append(request)
        return next(self.script, DONE) if self.script else DONE

    @property
    def request(self) -> Request:
        """The request that the next turn answers."""
        return self.requests[-1]

    def on_disk(self, path: str) -> str:
        file = self.place.repo / path
        return file.read_text() if file.exists() else ""

    def write(self, *paths: str, beside: Sequence[Action] = ()) -> Generator[Move, None, list[Landing]]:
        """Writes `paths` in one turn, after `beside`, and retries those that don't land.

        A file that exists is edited, and must hold `old`. Each try has a new text,
        since hosts stop a model that repeats a call.
        """
        landed: dict[str, Landing] = {}
        for refusals in range(MAX_TRIES):
            knew, text = self.request, f"written-{len(self.requests)}"
            left = [path for path in paths if path not in landed]
            writes: list[Action] = [Edit(p, "old", text) if self.on_disk(p) else Create(p, text) for p in left]
            yield [*(() if refusals else beside), *writes]
            landed |= {path: Landing(knew, refusals) for path in left if text in self.on_disk(path)}
            if len(landed) == len(paths):
                return [landed[path] for path in paths]
        raise Failed(f"a write had not landed after {MAX_TRIES} tries")

    def finish(self) -> Generator[Move, None, int]:
        """Says that it is done until the host exits. Returns how often it was sent back."""
        before = len(self.requests)
        with contextlib.suppress(Ended):
            for _ in range(MAX_TRIES):
                yield DONE
        return len(self.requests) - before


Scenario = Callable[[Agent], Script]
