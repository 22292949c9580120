"""Times training and embedding beside all-MiniLM-L6-v2, on one device and in one run."""

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch

import embedder
from benchmarks.datasets import shelfvec, task_flags, timed
from embedder.devices import choose_device

PEER = "sentence-transformers/all-MiniLM-L6-v2"
ROUNDS = 5
Embed = Callable[[list[str]], object]


def rate(embed: Embed, titles: list[str]) -> float:
    """Titles a second, after a warm-up."""
    embed(titles[:256])
    return len(titles) / timed(partial(embed, titles))[0]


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


def static_peer() -> Embed:
    from model2vec.distill import distill

    return distill(PEER, pca_dims=256).encode


def query_times(model: embedder.Model, minilm: Embed, titles: list[str]) -> tuple[float, float]:
    """From a text to its ten nearest. Both search the model's own index, so MiniLM's vector is cut to its size."""
    index = model.current.indexes("global")[0]
    search = index.among(None)
    calls: list[Callable[[str], object]] = [
        lambda title: list(model.iter_similar(text=title)),
        lambda title: search(np.ascontiguousarray(np.asarray(minilm([title]))[:, : index.shape[1]], np.float32), 10),
    ]
    turns = [[timed(partial(call, title))[0] for title in titles[n::ROUNDS]] for n in range(ROUNDS) for call in calls]
    ours, theirs = (float(np.median(np.concatenate(turns[side::2]))) for side in (0, 1))
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--peer-titles", type=int, default=10_000, help="MiniLM is timed on this many, drawn at random")
    arguments, overrides = parser.parse_known_args()
    data, device = arguments.data, str(choose_device(arguments.device))
    catalog = pd.read_parquet(data / "products.parquet").drop_duplicates("title").sample(frac=1, random_state=0)
    titles = catalog["title"].tolist()
    unseen = pd.read_parquet(data / "queries.parquet")["title"].drop_duplicates().tolist()

    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        flags = (*task_flags(data), f"device={device}", *overrides)
        training = shelfvec("train", data / "products.parquet", "--out", folder, *flags)
        command = shelfvec("embed", folder, data / "products.parquet", "--out", Path(scratch, "v.parquet"))
        look_up = shelfvec("similar", folder, "--id", catalog["id"].iloc[0])
        model = embedder.load(folder, device=device)
        minilm, sample = fastest_peer(titles, device), titles[: arguments.peer_titles]
        # In turns, because a shared machine's speed drifts.
        rounds = [
            (rate(minilm, sample[turn::ROUNDS]), rate(model.embed, titles), rate(model.embed, unseen))
            for turn in range(ROUNDS)
        ]
        static = rate(static_peer(), titles)
        query, peer_query = query_times(model, minilm, unseen[:500])
    peer, *ours = map(statistics.median, zip(*rounds, strict=True))

    print(f"MiniLM: {peer:,.0f} titles/s, so {len(titles) / peer:.0f} s for the catalog's {len(titles):,}")
    for name, speed in zip(("the catalog's titles", "the query titles"), ours, strict=True):
        print(f"embed, {name}: {speed:,.0f} titles/s, {speed / peer:.0f} times MiniLM")
    share = training.seconds * peer / len(titles)
    print(f"train: {training.seconds:.0f} s, {share:.2f} of MiniLM's time, peak memory {training.gigabytes:.2f} GB")
    print(f"model2vec: {static:,.0f} titles/s")
    print(f"one text query: {query * 1000:.2f} ms; MiniLM {peer_query * 1000:.2f} ms; {peer_query / query:.1f} times")
    print(f"from a cold process: embed the catalog {command.seconds:.1f} s, similar --id {look_up.seconds:.2f} s")


if __name__ == "__main__":
    main()
