"""An inverted file: each vector is in the list of its nearest centroid, and a search scans a few lists."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from embedder.search.index import NO_ROW, Found, Index, Search, selector_of

# The tuning is for ten neighbours. More of them need a wider search.
_CANDIDATES_PER_NEIGHBOUR = 20
# Under a filter the nearest rows are spread over more lists, and over many more for a query far from all that pass.
_FILTER_MARGIN, _FAR_MARGIN = 2, 12
_SPARE_LISTS = 1.2
_THREADS_SHARE_THE_QUERIES = 3


class ClusteredIndex(Index):
    def __init__(self, index: Any, backing: object = None) -> None:
        super().__init__(index, backing)
        # Where each row is. It is worked out here and never saved, since FAISS would trust a saved one blindly.
        index.make_direct_map()
        index.parallel_mode = _THREADS_SHARE_THE_QUERIES

    def write(self, path: Path) -> None:
        self.faiss.make_direct_map(False)
        try:
            super().write(path)
        finally:
            self.faiss.make_direct_map()

    @staticmethod
    def of(vectors: np.ndarray, centroids: np.ndarray, lists: np.ndarray, probes: int) -> "ClusteredIndex":
        index = faiss.IndexIVFFlat(Index.exact(centroids).faiss, *centroids.shape[::-1], faiss.METRIC_INNER_PRODUCT)
        index.nprobe = probes
        vectors, lists = np.ascontiguousarray(vectors, np.float32), np.ascontiguousarray(lists, np.int64)
        index.add_core(len(vectors), faiss.swig_ptr(vectors), None, faiss.swig_ptr(lists))
        return ClusteredIndex(index)

    @property
    def centroids(self) -> np.ndarray:
        return self.faiss.quantizer.reconstruct_n(0, self.faiss.nlist)

    @cached_property
    def lists(self) -> np.ndarray:
        """Each row's."""
        return faiss.vector_to_array(self.faiss.direct_map.array) >> 32

    @cached_property
    def list_sizes(self) -> np.ndarray:
        return np.array([self.faiss.invlists.list_size(number) for number in range(self.faiss.nlist)])

    def among(self, allowed: np.ndarray | None) -> Search:
        return _Scan(self, allowed)


class _Scan:
    """A list counts toward the tuned number of probes by the share of it that is allowed."""

    def __init__(self, index: ClusteredIndex, allowed: np.ndarray | None) -> None:
        self._index, sizes = index, index.list_sizes
        self._selector = None if allowed is None else selector_of(allowed)
        self._counts = sizes if allowed is None else np.bincount(index.lists[allowed], minlength=len(sizes))
        self._shares, self._share = self._counts / np.maximum(sizes, 1), self._counts.sum() / sizes.sum()
        self._probes = index.faiss.nprobe * min(_FILTER_MARGIN, 1 / self._share)

    def __call__(self, queries: np.ndarray, k: int, width: int | None = None) -> Found:
        """Ranks `width` lists for each query, and more for those that need more."""
        index, total = self._index.faiss, len(self._counts)
        width = min(total, width or math.ceil(_SPARE_LISTS * self._probes / self._share))
        nearness, lists = index.quantizer.search(queries, width)
        covered = self._shares[lists].cumsum(axis=1)
        is_far = covered[:, index.nprobe - 1, None] < index.nprobe * self._share / 2
        enough = covered >= np.where(is_far, _FAR_MARGIN * index.nprobe, self._probes)
        enough &= self._counts[lists].cumsum(axis=1) >= k * _CANDIDATES_PER_NEIGHBOUR
        short = ~enough[:, -1] & (width < total)
        lists[:, 1:][enough[:, :-1]] = lists[short] = NO_ROW
        if self._selector is not None:
            lists[self._counts[lists] == 0] = NO_ROW
        found = Found(np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64))
        options, pointer = faiss.SearchParametersIVF(nprobe=width, sel=self._selector), faiss.swig_ptr
        # FAISS's Python wrapper for this call takes no selector.
        index.search_preassigned_c(
            len(queries), pointer(queries), k, pointer(lists), pointer(nearness), *map(pointer, found), False, options
        )
        if short.any():
            found.scores[short], found.rows[short] = self(queries[short], k, width * 8)
        return found
