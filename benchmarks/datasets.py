"""A data set is a folder with products.parquet, queries.parquet, and a task.json that names the task columns."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def task_flags(folder: Path) -> list[str]:
    task = json.loads((folder / "task.json").read_text())
    return [word for kind in ("classify", "regress") for column in task.get(kind, []) for word in (f"--{kind}", column)]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    outcome = work()
    return time.perf_counter() - started, outcome


def measure(*command: object, quiet: bool = True) -> Cost:
    """The wall time and peak memory of a command in a new process."""
    started = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL if quiet else None)
    _, status, usage = os.wait4(process.pid, 0)
    if process.wait() or status:
        sys.exit(f"Failed: {command}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def shelfvec(*words: object, quiet: bool = True) -> Cost:
    return measure(sys.executable, "-m", "jobs.cli", *words, quiet=quiet)


def run_scorer(scorer: Path, data: Path, vectors: Path) -> dict[str, float]:
    return json.loads(subprocess.check_output([sys.executable, "-B", scorer, data, vectors]))
