"""An inverted file: each vector is in the list of its nearest centroid, and a search scans a few lists."""

from functools import cached_property
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from embedder.search.index import NO_ROW, Found, Index, Search, selector_of

# The tuning is for ten neighbours. More of them need a wider search.
_CANDIDATES_PER_NEIGHBOUR = 20
# Under a filter, a query may lie far from every row that passes, and then its nearest are spread over more lists.
_FILTER_MARGIN = 4.0


class ClusteredIndex(Index):
    def __init__(self, index: Any, backing: object = None) -> None:
        super().__init__(index, backing)
        # Where each row is. It is worked out here and never saved, since FAISS would trust a saved one blindly.
        index.make_direct_map()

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
    def _list_sizes(self) -> np.ndarray:
        return np.array([self.faiss.invlists.list_size(number) for number in range(self.faiss.nlist)])

    def among(self, allowed: np.ndarray | None) -> Search:
        """A list counts toward the tuned number of probes by the share of it that is allowed."""
        index, sizes = self.faiss, self._list_sizes
        counts = sizes if allowed is None else np.bincount(self.lists[allowed], minlength=len(sizes))
        selector, shares = None if allowed is None else selector_of(allowed), counts / np.maximum(sizes, 1)
        probes = index.nprobe * min(_FILTER_MARGIN, sizes.sum() / counts.sum())

        def search(queries: np.ndarray, k: int, width: int = int(probes * sizes.sum() / counts.sum() * 1.1)) -> Found:
            width = min(width, len(sizes))
            nearness, lists = index.quantizer.search(queries, width)
            enough = shares[lists].cumsum(axis=1) >= probes
            enough &= counts[lists].cumsum(axis=1) >= k * _CANDIDATES_PER_NEIGHBOUR
            short = ~enough[:, -1] & (width < len(sizes))
            lists[:, 1:][enough[:, :-1]] = lists[short] = NO_ROW
            found = Found(np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64))
            options, pointer = faiss.SearchParametersIVF(nprobe=width, sel=selector), faiss.swig_ptr
            # FAISS's Python wrapper for this call takes no selector.
            index.search_preassigned_c(
                len(queries),
                pointer(queries),
                k,
                pointer(lists),
                pointer(nearness),
                *map(pointer, found),
                False,
                options,
            )
            if short.any():
                found.scores[short], found.rows[short] = search(queries[short], k, width * 4)
            return found

        return search
