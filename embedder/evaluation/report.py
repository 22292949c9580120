"""One self-contained HTML page about a model."""

from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa
from sklearn.manifold import TSNE

from embedder.evaluation.comparison import Comparison
from embedder.revision import Revision
from embedder.search.neighbours import Queries, vectors_of
from embedder.search.selection import Where
from embedder.spaces import DEFAULT_SPACE
from embedder.training.batching import capped

_MAPPED, _SAMPLES, _NEIGHBOURS = 2_000, 6, 4
_COLOURS = ("#4269d0", "#efb118", "#ff725c", "#6cc5b0", "#3ca951", "#ff8ab7", "#a463f2", "#97bbf5", "#9c6b4e")
_OTHER = "#9498a0"


def report_html(revision: Revision, comparisons: list[Comparison], labelled: pa.Table, space: str, seed: int) -> str:
    random, has_catalog = np.random.default_rng(seed), bool(revision.manifest.products)
    rows = capped(np.flatnonzero(revision.stock.live) if has_catalog else np.arange(len(labelled)), _MAPPED, random)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string((files(__package__) / "report.html").read_text(encoding="utf-8")).render(
        manifest=revision.manifest,
        space=space,
        space_ids=sorted(set(revision.space(space).ids)),
        comparisons=comparisons,
        tasks=_tasks(revision),
        map=_map(revision, revision.products(rows) if has_catalog else labelled.take(rows), space, seed),
        neighbours=_neighbours(revision, capped(rows, _SAMPLES, random)) if has_catalog else [],
    )


def _tasks(revision: Revision) -> list[dict[str, Any]]:
    shelves, rows = revision.manifest.architecture.shelves, []
    for number, encoder in enumerate(revision.manifest.training.encoders):
        groups = [s.group + (f" ({s.language})" if s.language else "") for s in shelves if s.encoder == number]
        for task, metrics in encoder.tasks.items():
            if metric := next((name for name in ("accuracy", "r2") if name in metrics), None):
                facts = {"groups": groups, "products": encoder.products, "task": task.partition("/")[2]}
                rows.append(
                    facts | {"metric": metric, "score": metrics[metric], "trivial": metrics.get("majority", 0.0)}
                )
    return rows


def _map(revision: Revision, products: pa.Table, space: str, seed: int) -> dict[str, Any] | None:
    vectors, shelves = revision.vectoriser.all(products, space)
    if len(np.unique(vectors, axis=0)) < 5:
        return None
    places = TSNE(perplexity=min(30, len(vectors) / 4), max_iter=500, random_state=seed).fit_transform(vectors)
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    groups = revision.labels.of(shelves)["group"].to_pylist()
    names, counts = np.unique(groups, return_counts=True)
    colours = dict(zip(names[np.argsort(-counts, kind="stable")].tolist(), _COLOURS, strict=False))
    points = zip(places.tolist(), products["title"].to_pylist(), groups, strict=True)
    return {
        "points": [(x, y, title, colours.get(group, _OTHER)) for (x, y), title, group in points],
        "legend": [*colours.items(), *[("other groups", _OTHER)] * (len(names) > len(colours))],
    }


def _neighbours(revision: Revision, rows: np.ndarray) -> list[tuple[str, list[tuple[float, str]]]]:
    """In `global`, which is the space that is always indexed."""
    stock, searcher = revision.stock, revision.searcher(DEFAULT_SPACE, Where())
    hits = searcher.nearest(Queries(vectors_of(searcher.indexes, rows), stock.shelves[rows], rows), _NEIGHBOURS, None)
    found = list(zip(hits.queries, hits.scores.tolist(), stock.titles(hits.rows).to_pylist(), strict=True))
    return [
        (title, [(score, other) for query, score, other in found if query == number])
        for number, title in enumerate(stock.titles(rows).to_pylist())
    ]
