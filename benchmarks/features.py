"""What other teams ask: the cost of smaller vectors, the effect of a retrain, and the comparison with TF-IDF."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import embedder
from benchmarks.datasets import run_scorer, shelfvec, task_flags


def smaller_vectors(data: Path, scorer: Path, scratch: Path) -> None:
    shelfvec("train", data / "products.parquet", "--out", scratch / "model", *task_flags(data))
    for flags in (["--float16"], *(["--dimensions", size] for size in ("128", "64", "32"))):
        shelfvec("embed", scratch / "model", data / "queries.parquet", "--out", scratch / "v.parquet", *flags)
        print(*flags, run_scorer(scorer, data, scratch / "v.parquet"), flush=True)


def retraining(data: Path, labels: list[str], scratch: Path) -> None:
    """Neither model trains on a label. The new products are the ones that the alignment cannot have used."""
    products = pd.read_parquet(data / "products.parquet").sample(frac=1, random_state=0)
    old_products, new_products = products[: len(products) * 4 // 5], products[len(products) * 4 // 5 :]
    old = embedder.train(old_products, scratch / "old")
    new = embedder.train(products, scratch / "new", seed=1, align_to=scratch / "old")
    print(new.info()["alignment"])
    for label in labels:
        fitted, tested = (part.dropna(subset=label) for part in (old_products[:8_000], new_products))
        classifier = LogisticRegression(C=30, max_iter=1_000).fit(old.embed(fitted), fitted[label])
        before, after = (np.mean(classifier.predict(model.embed(tested)) == tested[label]) for model in (old, new))
        print(
            f"{label}: {before:.4f} on the old vectors, {after:.4f} on the new, {after / before:.1%} kept", flush=True
        )


def papers_table(data: Path, flags: list[str], scratch: Path) -> None:
    """`flags` name the labels. Each model trains on the set's other tasks."""
    tasks = task_flags(data)
    others = [word for pair in zip(tasks[::2], tasks[1::2], strict=True) if pair[1] not in flags for word in pair]
    for recipe in ("default", "paper"):
        shelfvec("train", data / "products.parquet", "--out", scratch / recipe, *others, f"recipe={recipe}")
        print(recipe, flush=True)
        labels = ("--labels", data / "products.parquet", *flags)
        cost = shelfvec("evaluate", scratch / recipe, *labels, "--out", scratch / "report.html", quiet=False)
        print(f"evaluate: {cost.seconds:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("smaller", "retrain", "table"))
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, help="the scorer; label columns; or --classify COL and the like"
    )
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if arguments.what == "smaller":
            smaller_vectors(arguments.data, Path(*arguments.words), Path(scratch))
        else:
            (retraining if arguments.what == "retrain" else papers_table)(
                arguments.data, arguments.words, Path(scratch)
            )


if __name__ == "__main__":
    main()
