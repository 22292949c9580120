"""Searching some of an index's rows, by whichever way suits how many they are."""

import math
from functools import cached_property

import numpy as np

from embedder.search.clustered import ClusteredIndex
from embedder.search.gpu import gpu_search
from embedder.search.index import NO_ROW, Found, Index, Search

# A copy of this many vectors is searched exactly in about the time that their clusters would take.
_FEW_ROWS = 65_536
# FAISS multiplies matrices for a batch of this size, and only where there is no selector.
_BATCH = 20
_MOST_ROWS = 0.25


class Subset:
    def __init__(self, index: Index, allowed: np.ndarray | None, device: str) -> None:
        self._index, self._device, self._total = index, device, index.shape[0]
        self.size = self._total if allowed is None else int(np.count_nonzero(allowed))
        self._allowed = None if self.size == self._total else allowed
        self._is_copied = self.size <= min(_FEW_ROWS, self._total / 2)

    def search(self, queries: np.ndarray, k: int) -> Found:
        """Always min(k, size) rows for each query."""
        k, queries = min(k, self.size), np.ascontiguousarray(queries, np.float32)
        if len(queries) >= _BATCH and not self._is_copied and self.size >= _MOST_ROWS * self._total:
            wanted = k if self._allowed is None else min(self._total, math.ceil(2 * k * self._total / self.size))
            search_all = gpu_search(self._index, self._device, wanted)
            if search_all is None and self._allowed is not None and not isinstance(self._index, ClusteredIndex):
                search_all = self._index.among(None)
            if search_all is not None:
                return self._sifted(search_all(queries, wanted), queries, k)
        return self._search(queries, k)

    def _sifted(self, found: Found, queries: np.ndarray, k: int) -> Found:
        """The first k allowed rows of a wider search. A query that has too few is searched again, properly."""
        kept = found.rows != NO_ROW
        if self._allowed is not None:
            kept &= self._allowed[found.rows]
        first = np.argsort(~kept, axis=1, kind="stable")[:, :k]
        found = Found(*(np.take_along_axis(part, first, axis=1) for part in found))
        if (short := kept.sum(axis=1) < k).any():
            found.scores[short], found.rows[short] = self._search(queries[short], k)
        return found

    @cached_property
    def _search(self) -> Search:
        if self._allowed is None or not self._is_copied:
            return self._index.among(self._allowed)
        rows = np.flatnonzero(self._allowed)
        search_copy = Index.exact(self._index.vectors(rows)).among(None)

        def search(queries: np.ndarray, k: int) -> Found:
            found = search_copy(queries, k)
            return Found(found.scores, rows[found.rows])

        return search
