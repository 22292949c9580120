"""Nearest products, among those that a filter allows and whose vectors are comparable with the query's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from embedder.search.index import Found, Index
from embedder.search.subset import Subset
from embedder.text.ragged import Ragged

# Equal vectors can score a hair under 1, and a minimum of 1 should still find them.
_ROUNDING = 1e-6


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


def vectors_of(indexes: Sequence[Index], rows: np.ndarray) -> np.ndarray:
    """Rows are numbered through one index after another."""
    vectors, start = np.empty((len(rows), indexes[0].shape[1]), np.float32), 0
    for index in indexes:
        own = (rows >= start) & (rows < start + index.shape[0])
        if own.all():
            return index.vectors(rows - start)
        vectors[own] = index.vectors(rows[own] - start)
        start += index.shape[0]
    return vectors


class Searcher:
    """One space under one filter. Rows with different space ids share an index, but never meet in a search."""

    def __init__(
        self, indexes: Sequence[Index], space_ids: list[str], shelves: np.ndarray, allowed: np.ndarray, device: str
    ) -> None:
        self.indexes, self._shelves, self._allowed, self._device = indexes, shelves, allowed, device
        self._starts = np.cumsum([0, *(index.shape[0] for index in indexes)]).tolist()
        self._part_of_shelf = np.unique(space_ids, return_inverse=True)[1]
        self._subsets: dict[int, list[tuple[int, Subset]]] = {}

    def nearest(self, queries: Queries, k: int, min_score: float | None) -> Hits:
        parts, found = self._part_of_shelf[queries.shelves], []
        for part in set(parts.tolist()):
            asking = np.flatnonzero(parts == part)
            scores, rows = self._search(part, queries.vectors[asking], k + 1)
            kept = rows != queries.rows[asking, None]
            if min_score is not None:
                kept &= scores >= min_score - _ROUNDING
            ranks = kept.cumsum(axis=1)
            kept &= ranks <= k
            found.append(
                Hits(asking[kept.nonzero()[0]], ranks[kept], rows[kept], scores[kept].clip(min_score or -1, 1))
            )
        if len(found) == 1:
            return found[0]
        hits = [np.concatenate(column) for column in zip(*found, strict=True)]
        order = np.argsort(hits[0], kind="stable")
        return Hits(*(column[order] for column in hits))

    def led_by(self, hits: Hits, leaders: Ragged, queries: Queries, k: int, min_score: float | None) -> Hits:
        """The hits, with each query's `leaders` moved or added to the front, where a search may return them."""
        asking, rows = leaders.owners, leaders.values
        scores = np.einsum("ij,ij->i", vectors_of(self.indexes, rows), queries.vectors[asking]).clip(-1, 1)
        kept = self._allowed[rows] & (scores >= (-1 if min_score is None else min_score))
        kept &= self._part_of_shelf[self._shelves[rows]] == self._part_of_shelf[queries.shelves[asking]]
        follows = np.arange(kept.sum() + len(hits.rows)) >= kept.sum()
        asking, rows, scores = (
            np.concatenate([leading[kept], found])
            for leading, found in ((asking, hits.queries), (rows, hits.rows), (scores, hits.scores))
        )
        _, once = np.unique(asking * len(self._allowed) + rows, return_index=True)
        order = once[np.lexsort((-scores[once], follows[once], asking[once]))]
        ranks = np.arange(1, len(order) + 1) - np.searchsorted(asking[order], asking[order])
        order, ranks = order[ranks <= k], ranks[ranks <= k]
        return Hits(asking[order], ranks, rows[order], scores[order])

    def can_answer(self, shelves: np.ndarray) -> np.ndarray:
        """Whether any allowed product is comparable with a query from each shelf."""
        parts = self._part_of_shelf[shelves].tolist()
        return np.array([bool(self._subsets_of(part)) for part in parts])

    def _search(self, part: int, vectors: np.ndarray, k: int) -> Found:
        scores, rows = [np.empty((len(vectors), 0), np.float32)], [np.empty((len(vectors), 0), np.int64)]
        for start, subset in self._subsets_of(part):
            found = subset.search(vectors, k)
            scores.append(found.scores)
            rows.append(found.rows + start)
        if len(scores) <= 2:
            return Found(scores[-1], rows[-1])
        best = np.argsort(-np.hstack(scores), axis=1, kind="stable")[:, :k]
        return Found(*(np.take_along_axis(np.hstack(parts), best, axis=1) for parts in (scores, rows)))

    def _subsets_of(self, part: int) -> list[tuple[int, Subset]]:
        if part not in self._subsets:
            allowed = self._allowed
            if self._part_of_shelf.any():
                allowed = allowed & (self._part_of_shelf == part)[self._shelves]
            subsets = (
                (start, Subset(index, allowed[start:end], self._device))
                for index, start, end in zip(self.indexes, self._starts, self._starts[1:], strict=False)
            )
            self._subsets[part] = [(start, subset) for start, subset in subsets if subset.size]
        return self._subsets[part]
