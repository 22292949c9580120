"""An exact FAISS index over unit vectors, in which a score is a cosine."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import pyarrow as pa

NO_ROW = -1
_FLAT_INNER_PRODUCT = b"IxFI"


class Index:
    def __init__(self, index: Any, backing: object = None) -> None:
        self._index = index
        self._backing = backing

    @staticmethod
    def build(size: int, parts: Iterable[np.ndarray]) -> "Index":
        index = Index(faiss.IndexFlatIP(size))
        for vectors in parts:
            index.add(vectors)
        return index

    @staticmethod
    def mapped(content: pa.Buffer) -> "Index":
        """Searches the bytes where they lie. Raises ValueError if they are not what `write` wrote."""
        # Some other kinds of FAISS index name further files, which FAISS would then open.
        if content[:4].to_pybytes() != _FLAT_INNER_PRODUCT:
            raise ValueError("not a flat inner-product index")
        view = np.frombuffer(content, np.uint8)
        try:
            return Index(faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(view), view.size)), view)
        except (RuntimeError, MemoryError) as error:
            raise ValueError(str(error)) from None

    @property
    def shape(self) -> tuple[int, int]:
        return self._index.ntotal, self._index.d

    def add(self, vectors: np.ndarray) -> None:
        self._index.add(vectors)

    def write(self, path: Path) -> None:
        # Through Python's file, since FAISS's own only prints a failure to flush.
        with path.open("wb") as file:
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._index.reconstruct_batch(rows)

    def subset(self, rows: np.ndarray) -> "Index":
        return Index.build(self._index.d, [self.vectors(rows)])

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Scores and rows, best first, and never more of them than the index holds."""
        return self._index.search(queries, min(k, self._index.ntotal))
