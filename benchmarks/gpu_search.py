"""A batch of queries on a GPU, beside the same index on the CPU."""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np

import embedder
from benchmarks.search import seconds
from benchmarks.varied import large_model

QUERIES = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--products", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if not faiss.get_num_gpus():
        print("FAISS finds no GPU, so search is not measured. `make gpu` installs its GPU build.")
        return
    with TemporaryDirectory() as scratch:
        ids = large_model(arguments.data, Path(scratch, "model"), arguments.products)["id"][:QUERIES].tolist()
        for device in ("cpu", "cuda"):
            search = partial(embedder.load(Path(scratch, "model"), device=device).similar, id=ids)
            mean_score = search()["score"].mean()
            taken = np.median([seconds(search) for _ in range(5)])
            print(f"{device}: {len(ids):,} queries in {taken:.2f} s, mean score {mean_score:.4f}")


if __name__ == "__main__":
    main()
