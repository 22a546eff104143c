"""Tries cargo-mutants' mutants of the server: docs/internals/verification.md.

cargo-mutants would build once for each, which takes days here. So this builds once, with each mutant behind a switch,
and has each test meet the mutants that it reaches, many at a time.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from switches import SWITCH, Mutant, switched

WORK = Path("target/mutants").resolve()
TREE = WORK / "tree"
CARGO = ["--locked", "--profile=mutants", f"--target-dir={WORK / 'build'}", "--config=profile.mutants.opt-level=1"]
CARGO += ["--config=profile.mutants.debug-assertions=false", "--message-format=json"]
# These read the source, or are too slow to be run thousands of times.
SKIPPED = ("layout::", "::postgres", "replicas::", "databases::", "stalls::", "limits::connections", "a_bulky_file")
# A mutant may allocate without end, and must fail before the machine does.
LIMITED = ["prlimit", f"--data={1 << 30}"]
WORKERS = (os.cpu_count() or 1) + 1  # Tests also wait.
T = TypeVar("T")


def output(*argv: str) -> str:
    return subprocess.run(argv, cwd=TREE, check=False, stdout=subprocess.PIPE, text=True).stdout


def listed(globs: list[str]) -> list[Mutant]:
    def offset(file: str, place: dict[str, int]) -> int:
        lines = (TREE / file).read_text().split("\n")[: place["line"]]
        return len("\n".join([*lines[:-1], lines[-1][: place["column"] - 1]]).encode())

    found = json.loads(output("cargo", "mutants", "--no-config", "--list", "--json", *(f"--file={glob}" for glob in globs)))
    return [
        Mutant(
            number,
            it["name"],
            it["file"],
            it["genre"],
            it["replacement"],
            offset(it["file"], it["span"]["start"]),
            offset(it["file"], it["span"]["end"]),
        )
        for number, it in enumerate(found, 1)
    ]


def compiling(mutants: list[Mutant]) -> list[Mutant]:
    """Writes the switches, and takes out each mutant that the compiler objects to."""
    sources = {it.file: (TREE / it.file).read_bytes() for it in mutants}
    with (TREE / "src/lib.rs").open("a") as lib:
        lib.write(SWITCH)
    while True:
        places = {}
        for file, source in sources.items():
            text, places[file] = switched(source, (it for it in mutants if it.file == file))
            (TREE / file).write_bytes(text)
        mutants = [mutant for own in places.values() for *_, mutant in own]
        messages = [json.loads(line).get("message") for line in output("cargo", "check", "--lib", *CARGO).splitlines()]
        errors = [it for it in messages if it and it["level"] == "error" and it["spans"]]
        if not errors:
            return mutants
        blamed = set()
        for error in errors:
            spans = []
            for span in sorted(error["spans"], key=lambda it: not it["is_primary"]):
                while span["expansion"]:
                    span = span["expansion"]["span"]
                spans += [(span["byte_start"], place) for place in places.get(span["file_name"], [])]
            inserted = [mutant for at, (own, _, mutant) in spans if at in own]
            spanning = sorted(((len(whole), mutant) for at, (_, whole, mutant) in spans if at in whole), key=lambda it: it[0])
            blamed.update(inserted[:1] or [mutant for _, mutant in spanning[:1]])
        if not blamed:
            raise SystemExit("".join(it["rendered"] for it in errors))
        mutants = [it for it in mutants if it not in blamed]


class Bench:
    """Each worker has a folder with the programs, and the file that tells them their mutants."""

    def __init__(self) -> None:
        built = map(json.loads, output("cargo", "test", "--no-run", "--lib", "--test=server", *CARGO).splitlines())
        programs = {it["target"]["name"]: it["executable"] for it in built if it.get("executable")}
        self.folders: queue.Queue[Path] = queue.Queue()
        for folder in (WORK / f"worker{number}" for number in range(WORKERS)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for name, program in programs.items():
                os.link(program, folder / name)
            self.folders.put(folder)
        lines = [(name, line) for name in ("server", "mcp_guide") for line in output(programs[name], "--list").splitlines()]
        tests = [f"{name} {line.removesuffix(': test')}" for name, line in lines if line.endswith(": test")]
        self.tests = [it for it in tests if not any(word in it for word in SKIPPED) and not it.startswith("mcp_guide simulation")]

    def run(self, numbers: list[int], test: str, timeout: float) -> tuple[bool, float, set[int]]:
        """Whether the test passes, its seconds, and the mutants that it reached."""
        folder, (program, name) = self.folders.get(), test.split()
        (folder / "mutants").write_text(" ".join(map(str, numbers)))
        (folder / "reached").write_text("")
        # Outside the checkout, which a mutant of `setup` could otherwise take for its repository and write to.
        scratch = tempfile.mkdtemp()
        Path(scratch).chmod(0o755)  # Under root, some tests run a program as another user.
        variables = os.environ | {"TESTED_BINARY": str(folder / "mcp-guide"), "INSTA_UPDATE": "no", "RUST_BACKTRACE": "0"}
        variables |= {"INSTA_WORKSPACE_ROOT": str(TREE), "TMPDIR": scratch}
        argv = [*LIMITED, str(folder / program), "--include-ignored", "--exact", name]
        start, null = time.time(), subprocess.DEVNULL
        child = subprocess.Popen(argv, cwd=scratch, env=variables, stdin=null, stdout=null, stderr=null, start_new_session=True)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(timeout)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        outcome = child.wait() == 0, time.time() - start, set(map(int, (folder / "reached").read_text().split()))
        shutil.rmtree(scratch, ignore_errors=True)
        self.folders.put(folder)
        return outcome


def in_parallel(work: Callable[[T], None], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(work, items))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("globs", nargs="+", help="the files to mutate")
    parser.add_argument("--seconds", type=float, default=30, help="a test that takes longer is left out")
    parser.add_argument("--group", type=int, default=48, help="more at a time saves runs, but they may hide each other")
    parser.add_argument("--again", action="store_true", help="only what survived the last run, if no mutated file has changed")
    options = parser.parse_args()
    shutil.rmtree(TREE, ignore_errors=True)
    for name in subprocess.check_output(["git", "ls-files", "-coz", "--exclude-standard"], text=True).split("\0")[:-1]:
        (TREE / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(name, TREE / name)
    everything, record = listed(options.globs), WORK / "outcomes.json"
    known: dict[str, str] = json.loads(record.read_text()) if options.again else {}
    outcomes = {it.name: known.get(it.name, "survived") for it in everything}
    wanted = [it for it in everything if outcomes[it.name] == "survived"]
    mutants, bench = compiling(wanted), Bench()
    outcomes |= {it.name: "unviable" for it in set(wanted) - set(mutants)}
    seconds, reached_by, alive = dict[str, float](), dict[str, set[int]](), {it.number: it for it in mutants}

    def survey(test: str) -> None:
        passes, took, reached = bench.run([], test, options.seconds)
        if passes:
            seconds[test], reached_by[test] = took, reached
        else:
            print(f"{test} fails or is too slow with no mutant, and is left out", flush=True)

    def sift(test: str, numbers: list[int], is_suspect: bool = False) -> bool:
        """Finds those that the test catches, and tells whether it passed with all. Only a run of one alone catches it."""
        if not (numbers := [it for it in numbers if it in alive]):
            return False
        if len(numbers) == 1 or not is_suspect:
            passes, _, reached = bench.run(numbers, test, 3 + 4 * seconds[test])
            if passes:
                # One switch may have kept the program from another.
                hidden = [it for it in numbers if it not in reached]
                return len(hidden) in (0, len(numbers)) or sift(test, hidden)
        if len(numbers) > 1:
            sift(test, numbers[len(numbers) // 2 :], is_suspect=sift(test, numbers[: len(numbers) // 2]))
        elif caught := alive.pop(numbers[0], None):
            outcomes[caught.name] = "caught"
        return False

    def judge(test: str) -> None:
        numbers = sorted(reached_by[test] & set(alive))
        groups = -(-len(numbers) // options.group)
        # Neighbours go to different groups, since they may share an expression.
        for first in range(groups):
            sift(test, numbers[first::groups])
        print(f"{len(alive)} left after {test}", file=sys.stderr, flush=True)

    in_parallel(survey, bench.tests)
    print(f"{len(mutants)} of {len(wanted)} mutants compile, and meet {len(seconds)} tests", flush=True)
    try:
        in_parallel(judge, sorted(seconds, key=seconds.__getitem__))
    finally:
        record.write_text(json.dumps(outcomes, indent=1))
    for number, mutant in sorted(alive.items()):
        print(f"{'survived' if any(number in it for it in reached_by.values()) else 'not reached'}: {mutant.name}")
    for folder in sorted({it.file.split("/")[1] for it in everything}):
        print(folder, dict(Counter(outcomes[it.name] for it in everything if it.file.split("/")[1] == folder)))


if __name__ == "__main__":
    main()
