"""Scores the match space, and how many duplicates it finds at each minimum score."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import embedder
from benchmarks.datasets import run_scorer, shelfvec

THRESHOLDS = (0.95, 0.9, 0.8, 0.7, 0.6, 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a set whose queries are its products")
    parser.add_argument("scorer", type=Path, help="a script that takes DATA and a feature file, and prints JSON")
    parser.add_argument("--labels", type=Path, help="judged pairs: a CSV of query, id and same (0 or 1)")
    arguments, overrides = parser.parse_known_args()
    with TemporaryDirectory() as scratch:
        model, vectors = Path(scratch, "model"), Path(scratch, "vectors.parquet")
        shelfvec("train", arguments.data / "products.parquet", "--out", model, *overrides)
        shelfvec("embed", model, arguments.data / "queries.parquet", "--space", "match", "--out", vectors)
        print(arguments.data.name, *overrides, run_scorer(arguments.scorer, arguments.data, vectors), flush=True)
        if arguments.labels is None:
            return
        features, labels = pd.read_parquet(vectors), pd.read_csv(arguments.labels, dtype={"query": str, "id": str})
        nearest = embedder.load(model).similar(all=True, space="match", k=1).set_index("query").loc[features["id"]]
        judged = labels.merge(nearest.reset_index(), on=["query", "id"])
        noise = np.random.default_rng(0).normal(size=(len(features), len(features["embedding"][0]))).astype(np.float32)
        for threshold in THRESHOLDS:
            # A product with no hit at this score gets a random vector, so the scorer counts it as a miss.
            listed = nearest["score"].to_numpy() >= threshold
            kept = np.where(listed[:, None], np.stack(features["embedding"].tolist()), noise)
            features.assign(embedding=list(kept)).to_parquet(vectors)
            recall = run_scorer(arguments.scorer, arguments.data, vectors)["hit_at_1"]
            sample = judged["same"][judged["score"] >= threshold]
            print(
                f"from {threshold}: {listed.mean():.3f} of products listed, recall {recall:.3f}, "
                f"precision {sample.mean():.3f} on {len(sample)} judged pairs",
                flush=True,
            )


if __name__ == "__main__":
    main()
