"""Each recommender's quality, and what the items' text adds to it.

    python -m benchmarks.recommenders DATA... --scorer SCORER [--only NAME...] [--shuffled]

A data set is a folder of Parquet files: train, items and queries, and perhaps valid and users.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

import recsys
from benchmarks.datasets import run_scorer
from recsys.settings import RECOMMENDERS, named_recommender

_NEEDS_A_GPU = "char_dcnn_mf_full"


def train_on(data: Path, name: str, out: Path, shuffled: bool = False) -> recsys.Recommender:
    items = pd.read_parquet(data / "items.parquet")
    if shuffled:
        items["item_id"] = np.random.default_rng(0).permutation(items["item_id"].to_numpy())
    files: dict[str, Any] = {role: path for role in ("valid", "users") if (path := data / f"{role}.parquet").exists()}
    return recsys.train(data / "train.parquet", out, items=items, recommender=name, **files)


def figures(data: Path, name: str, scorer: Path, shuffled: bool) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        started, queries, result = time.perf_counter(), data / "queries.parquet", Path(scratch, "result.parquet")
        rec = train_on(data, name, Path(scratch, "rec"), shuffled)
        facts = {"seconds": time.perf_counter() - started}
        facts |= {key: value for key, value in rec.info()["training"].items() if key != "tuned"}
        (rec.predict(queries) if rec.info()["scale"] else rec.recommend(queries=queries, k=20)).to_parquet(result)
        return run_scorer(scorer, data, result) | facts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--scorer", type=Path, required=True)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--shuffled", action="store_true", help="also train with the catalog's rows dealt at random")
    arguments = parser.parse_args()
    for data in arguments.data:
        has_ratings = "item_id" in pq.read_schema(data / "queries.parquet").names
        suited = [name for name, make in RECOMMENDERS.items() if (make().scorer == "ratings") == has_ratings]
        for name in arguments.only or [name for name in suited if name != _NEEDS_A_GPU]:
            reads_text = named_recommender(name).has_network or name in ("bayes_mf", "next_item")
            for shuffled in (False, True)[: 1 + (arguments.shuffled and reads_text)]:
                shown = {key: round(value, 4) for key, value in figures(data, name, arguments.scorer, shuffled).items()}
                print(data.name, name, "shuffled" * shuffled, shown, flush=True)


if __name__ == "__main__":
    main()
