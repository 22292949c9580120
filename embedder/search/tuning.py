"""Choosing an index for a set of vectors, and tuning it until it finds what exact search finds."""

import math
from typing import NamedTuple

import faiss
import numpy as np

from embedder.progress import Progress, silent
from embedder.search.clustered import ClusteredIndex
from embedder.search.index import Found, Index
from embedder.settings import IndexSettings
from embedder.store.manifest import IndexReport

_NEIGHBOURS, _QUERIES = 10, 500
_LISTS_PER_ROOT, _SAMPLE_PER_LIST, _ITERATIONS = 3, 32, 8
# Scanning more of the lists than this is no faster in a batch than exact search, which is one matrix product.
_MOST_PROBED = 0.15
_ROWS_AT_ONCE = 50_000
_ROUNDING = 1e-5
_WORK = "indexing"


class Clusters(NamedTuple):
    centroids: np.ndarray
    lists: np.ndarray
    """Those of the leading vectors. The rest have yet to be placed."""


def build_index(
    vectors: np.ndarray, settings: IndexSettings, progress: Progress = silent, earlier: Clusters | None = None
) -> tuple[Index, IndexReport]:
    """`earlier` clusters are used again if they still suit the vectors, which saves most of the work."""
    if len(vectors) <= settings.exact_up_to:
        return Index.exact(vectors), IndexReport()
    progress(_WORK, 0, len(vectors))
    random, count = np.random.default_rng(0), round(_LISTS_PER_ROOT * math.sqrt(len(vectors)))
    tuning, checking, others = vectors[random.integers(len(vectors), size=(3, _QUERIES))]
    # A few typed words land between products, where neighbours are harder to find. So do these.
    between = tuning + others
    truth = _exact(np.vstack([tuning, between, checking]), vectors)
    suited = earlier is not None and 0.7 < len(earlier.centroids) / count < 1.4
    for clusters in [earlier] * suited + [None]:
        centroids, placed = clusters or (_centroids(vectors, count, random), np.empty(0, np.int64))
        needed = _probes_needed(np.vstack([tuning, between]), vectors[truth.rows[: 2 * _QUERIES, 1:]], centroids)
        probes = int(np.quantile(needed.reshape(2, -1), settings.recall, axis=1, method="higher").max())
        if probes <= _MOST_PROBED * len(centroids):
            index = ClusteredIndex.of(vectors, centroids, _lists(vectors, centroids, placed, progress), probes)
            scores = index.among(None)(checking, _NEIGHBOURS + 1).scores
            # By score, since either of two equal vectors will do. The first hit is the query itself.
            recall = np.mean(scores[:, 1:] >= truth.scores[2 * _QUERIES :, -1:] - _ROUNDING)
            progress(_WORK, len(vectors), len(vectors))
            return index, IndexReport("ivf", len(centroids), probes, round(float(recall), 4))
    progress(_WORK, len(vectors), len(vectors))
    return Index.exact(vectors), IndexReport()


def _exact(queries: np.ndarray, vectors: np.ndarray, k: int = _NEIGHBOURS + 1) -> Found:
    return Found(*faiss.knn(queries, vectors, k, faiss.METRIC_INNER_PRODUCT))


def _centroids(vectors: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    sample = np.sort(random.choice(len(vectors), min(len(vectors), count * _SAMPLE_PER_LIST), replace=False))
    kmeans = faiss.Kmeans(vectors.shape[1], count, niter=_ITERATIONS, spherical=True, min_points_per_centroid=1)
    kmeans.train(vectors[sample])
    return kmeans.centroids


def _probes_needed(queries: np.ndarray, neighbours: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """For each true neighbour of each query, how many lists a search scans before it has met that neighbour."""
    lists = _exact(neighbours.reshape(-1, centroids.shape[1]), centroids, 1).rows.reshape(len(queries), -1)
    nearness = queries @ centroids.T
    return (nearness[:, None, :] >= np.take_along_axis(nearness, lists, axis=1)[:, :, None]).sum(axis=2)


def _lists(vectors: np.ndarray, centroids: np.ndarray, placed: np.ndarray, progress: Progress) -> np.ndarray:
    parts = [placed]
    for start in range(len(placed), len(vectors), _ROWS_AT_ONCE):
        progress(_WORK, start, len(vectors))
        parts.append(_exact(vectors[start : start + _ROWS_AT_ONCE], centroids, 1).rows[:, 0])
    return np.concatenate(parts)
