"""Search and updates on a large catalog, beside bare FAISS."""

import argparse
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import faiss
import numpy as np
import pandas as pd

import embedder
from benchmarks.datasets import shelfvec, timed
from benchmarks.varied import large_model, varied
from embedder.revision import Revision
from embedder.search.index import NO_ROW
from embedder.search.neighbours import Queries, vectors_of
from embedder.search.selection import Where
from embedder.search.tuning import build_index
from embedder.store.manifest import MODEL
from embedder.store.reading import StoredModel
from embedder.tables.conditions import parse_conditions
from embedder.tables.queries import products_from_texts

K, QUERIES, CHANGE, UPDATES = 10, 2_000, 1_000, 20


def seconds(action: Callable[[], object]) -> float:
    return timed(action)[0]


def median_ms(action: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    return 1_000 * float(np.median([seconds(partial(action, one)) for one in inputs]))


class Bench:
    """A model's own search from vectors to rows, and exact FAISS search of the same products."""

    def __init__(self, folder: Path, titles: list[str], *where: str) -> None:
        self.revision = revision = Revision(StoredModel(folder, MODEL), "cpu")
        filters = Where(parse_conditions(where))
        self.searcher, self.rows = (
            revision.searcher("global", filters),
            np.flatnonzero(revision.selection(filters).allowed),
        )
        self.exact = faiss.IndexFlatIP(revision.space("global").size)
        self.exact.add(vectors_of(self.searcher.indexes, self.rows))
        self.queries = self.embedded(titles)

    def embedded(self, titles: list[str]) -> Queries:
        products = products_from_texts(titles, None, None)
        return Queries(*self.revision.vectoriser.all(products, "global"), np.full(len(titles), NO_ROW))

    def recall(self, queries: Queries) -> float:
        scores = self.searcher.nearest(queries, K, None).scores.reshape(-1, K)
        return float(np.mean(scores >= self.exact.search(queries.vectors, K)[0][:, -1:] - 1e-5))

    def report(self, name: str) -> None:
        singles = [Queries(*(part[n : n + 1] for part in self.queries)) for n in range(500)]
        ours = median_ms(lambda query: self.searcher.nearest(query, K, None), singles)
        exact = median_ms(lambda query: self.exact.search(query.vectors, K), singles[:50])
        print(
            f"{name}: {len(self.rows):,} products, recall@10 {self.recall(self.queries):.3f}, "
            f"one query {ours:.2f} ms, exact {exact:.2f} ms, {exact / ours:.0f} times",
            flush=True,
        )


def time_search(folder: Path, titles: list[str]) -> None:
    bench, model = Bench(folder, titles), embedder.load(folder, device="cpu")
    print(model.info()["index"])
    bench.report("no filter")
    print(f"recall@10 for three words: {bench.recall(bench.embedded([' '.join(t.split()[-3:]) for t in titles])):.3f}")

    bare, rows = (
        faiss.read_index(str(folder / "files" / model.info()["files"]["global"]["name"])),
        np.random.default_rng(0).choice(bench.rows, QUERIES, replace=False),
    )
    ids, own = bench.revision.stock.ids(rows).to_pylist(), vectors_of(bench.searcher.indexes, rows)
    batches: dict[str, Callable[[], object]] = {
        "bare FAISS, new queries": lambda: bare.search(bench.queries.vectors, K),
        "shelfvec, new queries": lambda: bench.searcher.nearest(bench.queries, K, None),
        "bare FAISS, own products": lambda: bare.search(own, K),
        "shelfvec, ids to a DataFrame": lambda: model.similar(id=ids),
    }
    turns = np.median([[seconds(batch) for batch in batches.values()] for _ in range(9)], axis=0)
    for name, taken in zip(batches, turns, strict=True):
        print(f"batch of {QUERIES:,}, {name}: {1_000 * taken:.0f} ms")
    print(f"one id to an Arrow table: {median_ms(lambda one: next(model.iter_similar(id=one)), ids[:500]):.2f} ms")
    print(
        f"one text to an Arrow table: {median_ms(lambda one: next(model.iter_similar(text=one)), titles[:500]):.2f} ms"
    )
    print(
        f"similar --id, cold: {np.median([shelfvec('similar', folder, '--id', one).seconds for one in ids[:5]]):.2f} s"
    )


def time_updates(folder: Path, catalog: pd.DataFrame, further: pd.DataFrame, titles: list[str]) -> None:
    model, random = embedder.load(folder, device="cpu"), np.random.default_rng(0)
    rebuild = seconds(
        lambda: build_index(model.embed(catalog), Revision(StoredModel(folder, MODEL), "cpu").manifest.index_settings)
    )
    print(f"embedding and indexing the catalog again, in a warm process and without saving: {rebuild:.0f} s")
    warm, cold = [], []
    for number, old in enumerate(random.choice(catalog["id"], (UPDATES, CHANGE), replace=False)):
        # Half of each update is new products, and half new titles for old ones.
        change = varied(further, CHANGE, seed=2 + number, id_prefix=f"new-{number}-")
        change.loc[: CHANGE // 2 - 1, "id"] = old[: CHANGE // 2]
        change.to_parquet(path := folder.with_name("change.parquet"))
        if number % 4:
            warm.append(seconds(partial(model.update, upsert=path)))
        else:
            cold.append(shelfvec("update", folder, "--upsert", path).seconds)
    for name, taken in (("in a warm process", np.median(warm)), ("from a cold process", np.median(cold))):
        print(f"an update of {CHANGE:,}, {name}: {taken:.2f} s, 1/{rebuild / taken:.0f} of that")
    Bench(folder, titles).report(f"after {UPDATES} updates, {model.info()['recent']:,} not yet merged")
    print(f"compaction: {seconds(lambda: model.update(compact=True)):.1f} s")
    Bench(folder, titles).report("after compaction")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path, help="trained here if it does not exist, and never changed")
    parser.add_argument("--products", type=int, default=1_000_000)
    parser.add_argument("--where", action="append", default=[], help="a filter to measure as well")
    arguments = parser.parse_args()
    catalog = large_model(arguments.data, arguments.model, arguments.products)
    # The queries and the updates come from different products, and neither from the catalog's.
    further = pd.read_parquet(arguments.data / "queries.parquet").sample(frac=1, random_state=0)
    titles = varied(further[:QUERIES], QUERIES, seed=1)["title"].tolist()
    time_search(arguments.model, titles)
    for where in arguments.where:
        Bench(arguments.model, titles, where).report(where)
    with TemporaryDirectory() as scratch:
        time_updates(shutil.copytree(arguments.model, Path(scratch, "model")), catalog, further[QUERIES:], titles)


if __name__ == "__main__":
    main()
