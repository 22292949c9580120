"""Nearest products, among those whose vectors are comparable with the query's."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from embedder.search.index import NO_ROW, Index


class Queries(NamedTuple):
    vectors: np.ndarray
    shelves: np.ndarray
    rows: np.ndarray
    """The catalog row that each query is, and so must not find; NO_ROW for a new product."""


class Hits(NamedTuple):
    """One entry per neighbour, by query and then by rank."""

    queries: np.ndarray
    ranks: np.ndarray
    rows: np.ndarray
    scores: np.ndarray


class Searcher:
    """Keeps one index per space id, made when it is first searched, so incomparable vectors never meet."""

    def __init__(self, space_ids: list[str], shelves: np.ndarray, index_of: Callable[[np.ndarray], Index]) -> None:
        self._part_of_shelf = np.unique(space_ids, return_inverse=True)[1]
        self._part_of_row = self._part_of_shelf[shelves]
        self._shelves = shelves
        self._members = cache(lambda part: np.flatnonzero(self._part_of_row == part))
        self._index = cache(lambda part: index_of(self._members(part)))

    def as_queries(self, rows: np.ndarray) -> Queries:
        parts = self._part_of_row[rows]
        vectors = np.empty((len(rows), self._index(int(parts[0])).shape[1]), np.float32)
        for part in np.unique(parts).tolist():
            chosen = parts == part
            vectors[chosen] = self._index(part).vectors(np.searchsorted(self._members(part), rows[chosen]))
        return Queries(vectors, self._shelves[rows], rows)

    def nearest(self, queries: Queries, k: int, min_score: float | None) -> Hits:
        parts, found = self._part_of_shelf[queries.shelves], []
        for part in np.unique(parts).tolist():
            asking = np.flatnonzero(parts == part)
            scores, places = self._index(part).search(queries.vectors[asking], k + 1)
            rows = self._members(part)[places]
            kept = (places != NO_ROW) & (rows != queries.rows[asking, None])
            if min_score is not None:
                kept &= scores >= min_score
            ranks = kept.cumsum(axis=1)
            kept &= ranks <= k
            found.append((asking[kept.nonzero()[0]], ranks[kept], rows[kept], scores[kept].clip(-1, 1)))
        hits = [np.concatenate(column) for column in zip(*found, strict=True)]
        order = np.argsort(hits[0], kind="stable")
        return Hits(*(column[order] for column in hits))
