"""Scores the default model and its ablations on a data set, through the command line and an outside scorer."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import embedder
from benchmarks.datasets import run_scorer, shelfvec, task_flags
from jobs.reports import validation_figures

VARIANTS = {
    "default": [],
    "fast": ["recipe=fast"],
    "no_bilstm": ["recipe=no_bilstm"],
    "no_labels": [],
    "one_encoder": ["recipe=one_encoder"],
    "paper": ["recipe=paper"],
}


def score(data: Path, scorer: Path, variant: str, overrides: list[str]) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        model, vectors = Path(scratch, "model"), Path(scratch, "vectors.parquet")
        tasks = [] if variant == "no_labels" else task_flags(data)
        shelfvec("train", data / "products.parquet", "--out", model, *tasks, *VARIANTS[variant], *overrides)
        shelfvec("embed", model, data / "queries.parquet", "--out", vectors)
        figures = run_scorer(scorer, data, vectors)
        figures |= {name: round(value, 4) for name, value in validation_figures(embedder.load(model).info()).items()}
        queries = pd.read_parquet(data / "queries.parquet")
        if "group" in queries:
            embedder.load(model).embed_file(queries.drop(columns="group"), vectors)
            figures["router"] = round(float((pd.read_parquet(vectors)["group"] == queries["group"]).mean()), 4)
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scorer", type=Path, help="a script that takes DATA and a feature file, and prints JSON")
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="default: all")
    arguments, overrides = parser.parse_known_args()
    for variant in arguments.variant or VARIANTS:
        figures = score(arguments.data, arguments.scorer, variant, overrides)
        print(arguments.data.name, variant, *overrides, json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
