"""Runs a command and notes what it cost."""

import json
import os
import subprocess
import sys
import time
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

from benchmarks.cluster import NOW, Shape

SCRATCH = Path(".bench")
_OUTPUT = SCRATCH / "output"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.2f} s CPU, {self.wall:.2f} s wall, {self.megabytes:,.0f} MB"


def measure(*command: object, repeats: int = 1) -> Cost:
    """The run with the least CPU time. Exit 1 is for findings, and counts as success."""
    costs = []
    for _ in range(repeats):
        with _OUTPUT.open("w") as out:
            started = time.perf_counter()
            # A child's peak memory starts from its parent's, so a small process stands between the two.
            subprocess.run([sys.executable, "-S", "-c", _WATCHER, *map(str, command)], stdout=out, check=True)
        cpu, kilobytes = json.loads((SCRATCH / "cost").read_text())
        costs.append(Cost(cpu, time.perf_counter() - started, kilobytes / 1024))
    return min(costs)


_WATCHER = f"""
import os, sys
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
open({os.fspath(SCRATCH / "cost")!r}, "w").write(str([used.ru_utime + used.ru_stime, used.ru_maxrss]))
sys.exit(os.waitstatus_to_exitcode(status) not in (0, 1))
"""


def output() -> str:
    """Of the last command."""
    return _OUTPUT.read_text()


def python(code: str, *arguments: object, repeats: int = 1) -> Cost:
    return measure(sys.executable, "-c", code, *arguments, repeats=repeats)


def scalegate(*arguments: object, repeats: int = 1) -> Cost:
    cost = measure(sys.executable, "-m", "scalegate", *arguments, repeats=repeats)
    if not _OUTPUT.stat().st_size:
        raise SystemExit(f"scalegate {arguments[0]} printed nothing")
    return cost


def as_json(verb: str, *arguments: object) -> Cost:
    return scalegate(verb, *arguments, "--now", NOW, "--output", "json")


def dump(shape: Shape, suffix: str = "json") -> Path:
    path = SCRATCH / f"{shape.name}.{suffix}"
    if not path.exists():
        draft = path.with_stem("draft")
        subprocess.run([sys.executable, "-m", "benchmarks.cluster", json.dumps(astuple(shape)), draft], check=True)
        draft.rename(path)
    return path
