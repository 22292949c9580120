"""Users' own ids, and the rows that they stand for."""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.tables.cells import whole

UNKNOWN = -1
_FEW = 20


class Ids:
    """Sorted, so that a model does not depend on the order of a file's rows."""

    def __init__(self, names: pa.Array | pa.ChunkedArray) -> None:
        self.names = whole(names)

    @staticmethod
    def of(columns: Iterable[pa.Array | pa.ChunkedArray]) -> "Ids":
        return Ids(pa.concat_arrays([pc.unique(column) for column in columns]).unique().sort())

    def __len__(self) -> int:
        return len(self.names)

    def rows(self, wanted: pa.Array | pa.ChunkedArray) -> np.ndarray:
        if len(wanted) <= _FEW:  # Hashing every id would take longer than the rest of a request.
            return np.array([self._row(name) for name in wanted.to_pylist()], np.int32)
        return whole(pc.index_in(wanted, self.names)).fill_null(UNKNOWN).to_numpy()

    def _row(self, name: str | None) -> int:
        row = bisect_left(self.names, name or "", key=lambda cell: cell.as_py())
        return row if row < len(self) and self.names[row].as_py() == name else UNKNOWN
