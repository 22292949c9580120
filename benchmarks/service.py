"""The service's latency on loopback at a fixed rate of requests, while updates arrive."""

import argparse
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import pandas as pd

from benchmarks.datasets import shelfvec
from benchmarks.varied import large_model, varied

CONNECTIONS, CHANGE, PAUSE_SECONDS = 8, 1_000, 5


def load(port: int, requests: list[tuple[str, str]], rate: float) -> pd.DataFrame:
    """A request's time counts from when it was due, so a stall also counts against those that wait behind it."""
    start = time.perf_counter()

    def client(first: int) -> list[tuple[str, float, bool]]:
        connection, outcomes = HTTPConnection("127.0.0.1", port, timeout=60), []
        for number in range(first, len(requests), CONNECTIONS):
            due, (kind, query) = start + number / rate, requests[number]
            time.sleep(max(0, due - time.perf_counter()))
            try:
                connection.request("GET", f"/similar?{query}")
                failed = connection.getresponse().read().count(b'"rank":') != 10
            except (OSError, HTTPException):
                connection.close()
                failed = True
            outcomes.append((kind, 1_000 * (time.perf_counter() - due), failed))
        return outcomes

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return pd.DataFrame(
            [o for own in pool.map(client, range(CONNECTIONS)) for o in own], columns=["kind", "ms", "failed"]
        )


def report(name: str, outcomes: pd.DataFrame) -> None:
    for kind, own in [*outcomes.groupby("kind"), ("all", outcomes)]:
        p50, p99 = own["ms"].quantile([0.5, 0.99])
        print(
            f"{name}, {kind}: {len(own):,} requests, {own['failed'].sum()} failed, p50 {p50:.1f} ms, p99 {p99:.1f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path, help="trained here if it does not exist, and never changed")
    parser.add_argument("--products", type=int, default=1_000_000)
    parser.add_argument("--where", default="price<500", help="for a third of the requests")
    parser.add_argument("--rate", type=int, default=100, help="requests a second")
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    catalog = large_model(arguments.data, arguments.model, arguments.products)
    further, each = pd.read_parquet(arguments.data / "queries.parquet"), arguments.rate * arguments.seconds // 3
    titles = varied(further, 2 * each, seed=1)["title"].to_numpy().reshape(2, -1)
    requests = [
        (kind, urlencode(query))
        for one, plain, filtered in zip(catalog["id"].sample(each, random_state=0), *titles, strict=True)
        for kind, query in (
            ("id", {"id": one}),
            ("text", {"text": plain}),
            ("filtered text", {"text": filtered, "where": arguments.where}),
        )
    ]
    with TemporaryDirectory() as scratch:
        folder, stop = shutil.copytree(arguments.model, Path(scratch, "model")), threading.Event()

        def keep_updating() -> int:
            count = 0
            while not stop.is_set():
                count += 1
                varied(further, CHANGE, count, f"new-{count}-").to_parquet(path := Path(scratch, "change.parquet"))
                shelfvec("update", folder, "--upsert", path)
                stop.wait(PAUSE_SECONDS)
            return count

        command = [sys.executable, "-m", "jobs.cli", "serve", str(folder), "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(1) as pool:
            try:
                assert server.stderr is not None
                port = int(re.findall(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[0])
                load(port, requests[:30], 10)
                report("quiet", load(port, requests, arguments.rate))
                updates = pool.submit(keep_updating)
                report("with updates", load(port, requests, arguments.rate))
            finally:
                stop.set()
                server.terminate()
            print(f"{updates.result()} updates of {CHANGE:,} products")


if __name__ == "__main__":
    main()
