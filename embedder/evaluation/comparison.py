"""A model's vectors beside TF-IDF and an SVD of it, label by label."""

import logging
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from embedder.errors import InputError, quoted
from embedder.evaluation.labelled import Target
from embedder.evaluation.probes import FOLDS, Score, folds_of, probe
from embedder.progress import Progress
from embedder.revision import Revision
from embedder.tables.cells import codes, joined, whole
from embedder.text.tfidf import presence, tfidf
from embedder.text.tokeniser import tokenise
from embedder.training.batching import capped

log = logging.getLogger(__name__)

OURS = "shelfvec"
FEWEST_ROWS = 25
_CATALOG_SAMPLE = 30_000


class Comparison(NamedTuple):
    label: str
    trained_as: str | None
    rows: int
    classes: int | None
    trivial: float
    """The score of always giving the commonest class, or the mean."""
    scores: list[Score]


def compare(
    revision: Revision, products: pa.Table, targets: list[Target], space: str, most: int, seed: int, progress: Progress
) -> list[Comparison]:
    random = np.random.default_rng(seed)
    order = random.permutation(len(products))
    # One order for every label, so that they share as many rows as they can.
    drawn = np.unique(np.concatenate([order[~np.isnan(target.values[order])][:most] for target in targets]))
    products = products.take(drawn)
    vectors, shelves = revision.vectoriser.all(products, space, progress)
    space_ids = np.array(revision.space(space).ids)[shelves]
    names, counts = np.unique(space_ids, return_counts=True)
    comparable = space_ids == names[counts.argmax()] if len(names) else np.zeros(0, bool)
    if not comparable.all():
        log.warning(
            f"The {space} space has several ids, so only the {counts.max():,} rows with the commonest are used."
        )

    titles = tokenise(products["title"])
    words, spelled = (
        presence(titles.titles, len(titles.words)),
        pa.array([" ".join(title) for title in titles.spelled_out()], pa.string()),
    )
    features = {OURS: vectors} | _baselines(revision, products, vectors.shape[1], random)
    comparisons = []
    for target in targets:
        values = target.values[drawn]
        rows = capped(np.flatnonzero(comparable & ~np.isnan(values)), most, random)
        if not target.is_number:
            rows = rows[np.bincount(values[rows].astype(int))[values[rows].astype(int)] >= FOLDS]
        sizes, distinct = np.unique(values[rows], return_counts=True)[1], codes(spelled.take(rows))
        if len(np.unique(distinct)) < FEWEST_ROWS or len(sizes) < 2:
            log.warning(f"Column {quoted(target.name)} is left out: it needs {FEWEST_ROWS} titles and two values.")
            continue
        own = {name: matrix[rows] for name, matrix in features.items()}
        scores = probe(
            own, values[rows], target.is_number, folds_of(distinct, seed), words[rows], target.name, progress
        )
        classes, trivial = (None, 0.0) if target.is_number else (len(sizes), float(sizes.max() / len(rows)))
        comparisons.append(Comparison(target.name, target.trained_as, len(rows), classes, trivial, scores))
    if not comparisons:
        raise InputError(
            f"No label has enough rows to evaluate. Give at least {FEWEST_ROWS} products, and {FOLDS} of each class."
        )
    return comparisons


def _baselines(revision: Revision, products: pa.Table, size: int, random: np.random.Generator) -> dict:
    """They get what the model got: the group beside the title, and the catalog's other titles to learn from."""
    tables = [products]
    if revision.manifest.products:
        tables.append(revision.products(capped(np.flatnonzero(revision.stock.live), _CATALOG_SAMPLE, random)))
    texts = [
        joined([whole(table[part]).cast(pa.large_string()) for part in ("title", "group")], " ") for table in tables
    ]
    tokens = tokenise(pa.concat_arrays(texts))
    everything = tfidf(tokens.titles, len(tokens.words), len(tokens.words)).vectors
    _, _, directions = randomized_svd(everything, min(size, *everything.shape), n_iter=4, random_state=0)
    labelled = everything[: len(products)]
    terms = labelled[:, np.unique(labelled.indices)]
    terms.indices, terms.indptr = terms.indices.astype(np.int32), terms.indptr.astype(np.int32)
    return {"TF-IDF": terms, "SVD": normalize(labelled @ directions.T)}
