"""Times training and embedding beside all-MiniLM-L6-v2, on one device and in one run."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch

import embedder
from benchmarks.datasets import shelfvec, task_flags
from embedder.devices import choose_device

PEER = "sentence-transformers/all-MiniLM-L6-v2"
ROUNDS = 5
Embed = Callable[[list[str]], object]


def rate(embed: Embed, titles: list[str]) -> float:
    """Titles a second, after a warm-up."""
    embed(titles[:256])
    started = time.perf_counter()
    embed(titles)
    return len(titles) / (time.perf_counter() - started)


def fastest_peer(titles: list[str], device: str) -> Embed:
    """The peer gets the precision and batch size that suit it best, chosen on a few of the titles."""
    from sentence_transformers import SentenceTransformer

    encoders = {}
    for precision in (torch.float32, torch.bfloat16):
        peer = SentenceTransformer(PEER, device=device).to(precision)
        for size in (32, 64) if device == "cpu" else (256, 1024):
            encoders[f"{precision}, batches of {size}"] = partial(peer.encode, batch_size=size)
    best = max(encoders, key=lambda name: rate(encoders[name], titles[: 600 if device == "cpu" else 8_000]))
    print(f"MiniLM is fastest with {best}")
    return encoders[best]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--peer-titles", type=int, default=10_000, help="MiniLM is timed on this many, drawn at random")
    arguments = parser.parse_args()
    data, device = arguments.data, str(choose_device(arguments.device))
    catalog = pd.read_parquet(data / "products.parquet").drop_duplicates("title").sample(frac=1, random_state=0)
    titles = catalog["title"].tolist()
    unseen = pd.read_parquet(data / "queries.parquet")["title"].drop_duplicates().tolist()

    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        training = shelfvec("train", data / "products.parquet", "--out", folder, *task_flags(data), f"device={device}")
        command = shelfvec("embed", folder, data / "products.parquet", "--out", Path(scratch, "v.parquet"))
        look_up = shelfvec("similar", folder, "--id", catalog["id"].iloc[0])
        model = embedder.load(folder, device=device)
        single = 1 / rate(lambda some: [model.embed([title]) for title in some], unseen[:500])
        minilm, sample = fastest_peer(titles, device), titles[: arguments.peer_titles]
        # In turns, because a shared machine's speed drifts.
        rounds = [
            (rate(minilm, sample[turn::ROUNDS]), rate(model.embed, titles), rate(model.embed, unseen))
            for turn in range(ROUNDS)
        ]
    peer, *ours = map(statistics.median, zip(*rounds, strict=True))

    print(f"MiniLM: {peer:,.0f} titles/s, so {len(titles) / peer:.0f} s for the catalog's {len(titles):,}")
    for name, speed in zip(("the catalog's titles", "the query titles"), ours, strict=True):
        print(f"embed, {name}: {speed:,.0f} titles/s, {speed / peer:.0f} times MiniLM")
    share = training.seconds * peer / len(titles)
    print(f"train: {training.seconds:.0f} s, {share:.2f} of MiniLM's time, peak memory {training.gigabytes:.2f} GB")
    print(f"embed, one title: {single * 1000:.2f} ms")
    print(f"from a cold process: embed the catalog {command.seconds:.1f} s, similar --id {look_up.seconds:.2f} s")


if __name__ == "__main__":
    main()
