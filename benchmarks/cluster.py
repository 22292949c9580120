"""On a private Ray on this machine: two workers beside one, and the memory that embedding takes as a catalog grows."""

import argparse
import json
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

import embedder
from embedder.progress import silent
from jobs.generated_catalog import generate_catalog
from jobs.runners import runner_for
from jobs.settings import RunnerSettings

SHARD_ROWS = 100_000


class Stopwatch:
    """A progress callback that notes when each kind of work began and ended."""

    def __init__(self) -> None:
        self._times: dict[str, list[float]] = defaultdict(list)

    def __call__(self, work: str, done: int, total: int) -> None:
        kind = {"match": "words", "router": "autoencoder"}.get(work, work.partition("-")[0])
        self._times[kind].append(time.perf_counter())

    def seconds(self) -> dict[str, float]:
        return {kind: times[-1] - times[0] for kind, times in self._times.items()}


def time_workers(data: Path, scratch: Path) -> None:
    task = json.loads((data / "task.json").read_text())
    catalog, tasks = data / "products.parquet", {kind: task.get(kind) for kind in ("classify", "regress")}
    with runner_for(RunnerSettings("ray"), "cpu") as runner:
        # Start-up aside: after this, both workers have imported everything.
        embedder.train(pd.read_parquet(catalog).sample(8_000, random_state=0), scratch / "warm", runner=runner)
        timings = {}
        for workers in (1, 2):
            watch, started = Stopwatch(), time.perf_counter()
            with runner_for(RunnerSettings("ray", workers=workers), "cpu", watch) as limited:
                embedder.train(catalog, scratch / f"model-{workers}", runner=limited, progress=watch, **tasks)
            timings[workers] = watch.seconds() | {"the whole training": time.perf_counter() - started}
    for kind, one in timings[1].items():
        print(
            f"{kind}: one worker {one:.1f} s, two {timings[2][kind]:.1f} s, {one / timings[2][kind]:.2f} times",
            flush=True,
        )


def write_generated(folder: Path, products: int) -> None:
    """Each product gets a model number of its own, so that no two titles are the same."""
    base = generate_catalog(SHARD_ROWS // 5)
    shard = pd.concat([base] * 5, ignore_index=True)
    folder.mkdir()
    for start in range(0, products, SHARD_ROWS):
        ids = pd.Series(np.arange(start, start + SHARD_ROWS)).astype(str)
        shard.assign(id=ids, title=shard["title"] + " M" + ids).to_parquet(folder / f"{start:010}.parquet")


def watch_memory(stop: threading.Event, peaks: dict[str, float]) -> None:
    """By proportional set size, so that what processes share is counted once."""
    while not stop.wait(1):
        sizes = {}
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
            with suppress(psutil.Error):
                sizes[process.pid] = process.memory_full_info().pss / 1e9
        now = {"the driver": sizes[psutil.Process().pid], "all processes": sum(sizes.values())}
        peaks |= {name: max(size, peaks.get(name, 0)) for name, size in now.items()}


def measure_memory(scratch: Path, sizes: list[int]) -> None:
    embedder.train(generate_catalog(6_000), scratch / "generated")
    with runner_for(RunnerSettings("ray"), "cpu", silent) as runner:
        for products in sizes:
            write_generated(source := scratch / f"in-{products}", products)
            stop, peaks, started = threading.Event(), dict[str, float](), time.perf_counter()
            threading.Thread(target=watch_memory, args=(stop, peaks), daemon=True).start()
            rows = embedder.load(scratch / "generated").embed_file(source, scratch / "out", runner=runner)
            taken = time.perf_counter() - started
            stop.set()
            memory = ", ".join(f"{name} {size:.2f} GB" for name, size in peaks.items())
            print(
                f"{rows:,} products: {taken:.0f} s, {rows / taken:,.0f} a second; peak memory of {memory}", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("workers", "memory"))
    parser.add_argument("data", type=Path, nargs="?", help="a data set, for workers")
    parser.add_argument("--products", type=int, nargs="+", default=[1_000_000, 5_000_000], help="for memory")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if arguments.what == "workers":
            time_workers(arguments.data, Path(scratch))
        else:
            measure_memory(Path(scratch), arguments.products)


if __name__ == "__main__":
    main()
