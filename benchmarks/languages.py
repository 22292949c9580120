"""Scores the multilingual space, with all of a set's pairs and with most of them unlinked."""

import argparse
import json
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import embedder
from benchmarks.datasets import run_scorer, shelfvec, task_flags


def linked(products: pd.DataFrame, share: float) -> pd.DataFrame:
    ids = np.random.default_rng(0).permutation(products["id"].unique())
    return products.assign(pair=products["id"].where(products["id"].isin(ids[: round(share * len(ids))])))


def trained(products: pd.DataFrame, scratch: Path, *words: str) -> embedder.Model:
    products.to_parquet(scratch / "catalog.parquet")
    shelfvec(
        "train", scratch / "catalog.parquet", "--out", scratch / "model", "--pair-by", "pair", "--align-to", "", *words
    )
    return embedder.load(scratch / "model")


def transfer(products: pd.DataFrame, label: str, share: float, scratch: Path, overrides: list[str]) -> dict[str, float]:
    """Accuracy on products that the model never saw, of a label that it never learned, from the title alone."""
    is_test = linked(products, 0.2)["pair"].notna().to_numpy()
    model = trained(linked(products[~is_test], share), scratch, *overrides)
    vectors, languages = model.embed(products["title"], "multilingual"), products["language"].to_numpy()
    labels, figures = products[label].to_numpy(), {}
    for source, target in permutations(np.unique(languages), 2):
        fitted = ~is_test & (languages == source)
        classifier = LogisticRegression(C=30, max_iter=1_000).fit(vectors[fitted], labels[fitted])
        for language in (source, target):
            tested = is_test & (languages == language)
            figures[f"{source} to {language}"] = round(classifier.score(vectors[tested], labels[tested]), 3)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a set in which a product has one id in every language")
    parser.add_argument("scorer", type=Path, help="a script that takes DATA and a feature file, and prints JSON")
    arguments, overrides = parser.parse_known_args()
    data = arguments.data
    products, label = (
        pd.read_parquet(data / "products.parquet"),
        json.loads((data / "task.json").read_text())["classify"][0],
    )
    for share in (1.0, 0.2):
        with TemporaryDirectory() as folder:
            scratch = Path(folder)
            model = trained(linked(products, share), scratch, *task_flags(data), *overrides)
            queries, figures = pd.read_parquet(data / "queries.parquet"), {}
            model.embed_file(queries, scratch / "vectors.parquet", "multilingual")
            figures["language given"] = run_scorer(arguments.scorer, data, scratch / "vectors.parquet")["hit_at_1"]
            queries.assign(embedding=list(model.embed(queries["title"], "multilingual"))).to_parquet(
                scratch / "v.parquet"
            )
            figures["language predicted"] = run_scorer(arguments.scorer, data, scratch / "v.parquet")["hit_at_1"]
            figures |= transfer(products, label, share, scratch, overrides)
            print(data.name, f"{share:.0%} of pairs", *overrides, json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
