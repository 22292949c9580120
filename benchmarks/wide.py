"""Times every command on inputs of many shapes, to show where one is out of line with the rest.

    python -m benchmarks.wide SETS [--only NAME...]

SETS is the folder of all the data sets. Commands are timed from a cold process, and calls in a warm one.
"""

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import embedder
import recsys
from benchmarks.datasets import shelfvec, timed
from benchmarks.varied import varied


def catalogs(sets: Path) -> dict[str, Callable[[], pd.DataFrame]]:
    def drawn(name: str, count: int, query: str = "title == title") -> pd.DataFrame:
        products = pd.read_parquet(sets / name / "products.parquet").query(query)
        return varied(products[["id", "title", "group"]], count, seed=0)

    def regrouped(groups: int) -> pd.DataFrame:
        products = drawn("amazon-in", 50_000).sort_values(["group", "title"])
        return products.assign(group=(np.arange(len(products)) * groups // len(products)).astype(str))

    def lengthened() -> pd.DataFrame:
        products = drawn("amazon-in", 200_000).sort_values("group")
        return products[::10].assign(title=list(map(" ".join, products["title"].to_numpy().reshape(-1, 10))))

    return {
        "100-products": partial(drawn, "myntra", 100),
        "3-groups": partial(regrouped, 3),
        "500-groups": partial(regrouped, 500),
        "long-titles": lengthened,
        "chinese": partial(drawn, "hk-pricewatch", 50_000, "language == 'zh'"),
        "1.5M-products": partial(drawn, "amazon-in", 1_500_000),
    }


def logs(sets: Path) -> dict[str, Callable[[], pd.DataFrame]]:
    def copied(name: str, count: int) -> pd.DataFrame:
        """Each copy has its own users, and four share their items."""
        one = pd.read_parquet(sets / name / "train.parquet")
        copies = range(-(-count // len(one)))
        parts = (one.assign(user_id=one["user_id"] + f"-{n}", item_id=one["item_id"] + f"-{n // 4}") for n in copies)
        return pd.concat(parts).sort_values("user_id")[:count]

    kinds, sizes = {"ratings": "ml-1m", "purchases": "retail-next"}, {"10k": 10_000, "1M": 10**6, "10M": 10**7}
    return {f"{size}-{kind}": partial(copied, kinds[kind], sizes[size]) for size in sizes for kind in kinds}


def command(name: str, *words: object) -> str:
    cost = shelfvec(*words)
    return f"{name} {cost.seconds:.2f} s" + f" ({cost.gigabytes:.1f} GB)" * (name == "train")


def milliseconds(name: str, call: Callable[..., object], values: pd.Series, keyword: str) -> str:
    seconds = [timed(partial(call, **{keyword: value}))[0] for value in values[:100]]
    return f"{name} {1_000 * statistics.median(seconds):.2f} ms"


def time_catalog(products: pd.DataFrame, scratch: Path) -> list[str]:
    file, change, folder = scratch / "products.csv", scratch / "change.csv", scratch / "model"
    products.to_csv(file, index=False)
    varied(products, 100, seed=1, id_prefix="new").to_csv(change, index=False)
    figures = [
        command("train", "train", file, "--out", folder),
        command("embed", "embed", folder, file, "--out", scratch / "vectors.parquet"),
        command("export", "export", folder, "--out", scratch / "vectors"),
        command("--id", "similar", folder, "--id", products["id"].iloc[0]),
        command("--text", "similar", folder, "--text", products["title"].iloc[0]),
    ]
    model, titles = embedder.load(folder), products["title"].sample(frac=1, random_state=0)
    figures.append(milliseconds("one text", model.similar, titles, "text"))
    figures.append(f"{len(titles) / timed(partial(model.embed, titles.tolist()))[0]:,.0f} titles/s")
    queries = products["id"][:10_000].tolist()
    figures.append(f"{len(queries) / timed(partial(model.similar, id=queries))[0]:,.0f} searches/s")
    return [*figures, command("update", "update", folder, "--upsert", change)]


def time_log(events: pd.DataFrame, scratch: Path) -> list[str]:
    file, folder, out = scratch / "events.csv", scratch / "rec", scratch / "out.parquet"
    events.to_csv(file, index=False)
    return [
        command("train", "rec", "train", file, "--out", folder),
        command("predict", "rec", "predict", folder, file, "--out", out),
        command(f"--all ({events['user_id'].nunique():,})", "rec", "recommend", folder, "--all", "--out", out),
        command("--user", "rec", "recommend", folder, "--user", events["user_id"].iloc[0]),
        command("export", "rec", "export", folder, "--out", scratch / "vectors"),
        milliseconds("one user", recsys.load(folder).recommend, events["user_id"].drop_duplicates(), "user"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", choices=[*catalogs(Path()), *logs(Path())])
    arguments = parser.parse_args()
    print(command("--help", "--help"))
    for cases, time_case in ((catalogs(arguments.sets), time_catalog), (logs(arguments.sets), time_log)):
        for name in filter(cases.__contains__, arguments.only or cases):
            with TemporaryDirectory() as scratch:
                print(f"{name}: {'; '.join(time_case(cases[name](), Path(scratch)))}", flush=True)


if __name__ == "__main__":
    main()
