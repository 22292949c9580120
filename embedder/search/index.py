"""An exact FAISS index over unit vectors, in which a score is a cosine."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import faiss
import numpy as np

NO_ROW = -1


class Found(NamedTuple):
    """One row for each query, best first."""

    scores: np.ndarray
    rows: np.ndarray


Search = Callable[[np.ndarray, int], Found]
"""Takes the queries, and a number of neighbours that is no more than the rows that can be found."""


class Index:
    def __init__(self, index: Any, backing: object = None) -> None:
        self.faiss = index
        self._backing = backing

    @staticmethod
    def exact(vectors: np.ndarray) -> "Index":
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors)
        return Index(index)

    @property
    def shape(self) -> tuple[int, int]:
        return self.faiss.ntotal, self.faiss.d

    def write(self, path: Path) -> None:
        # Through Python's file, since FAISS's own only prints a failure to flush.
        with path.open("wb") as file:
            faiss.write_index(self.faiss, faiss.PyCallbackIOWriter(file.write))

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self.faiss.reconstruct_batch(rows)

    def among(self, allowed: np.ndarray | None) -> Search:
        """A search of the rows that a mask allows, or of all."""
        options = None if allowed is None else faiss.SearchParameters(sel=selector_of(allowed))
        return lambda queries, k: Found(*self.faiss.search(queries, k, params=options))


def selector_of(allowed: np.ndarray) -> Any:
    return faiss.IDSelectorBitmap(np.packbits(allowed, bitorder="little"))
