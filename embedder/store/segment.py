"""Products that were written together: their ids and titles, their catalog columns, and their index, row for row."""

from bisect import bisect_left
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.search.index import Index
from embedder.search.mapping import mapped
from embedder.spaces import DEFAULT_SPACE
from embedder.store.derived import DerivedIndex
from embedder.store.manifest import Manifest
from embedder.store.reading import StoredModel
from embedder.tables.cells import mask, whole

if TYPE_CHECKING:
    from embedder.store.writing import ModelWriter

MAIN, RECENT = "", "recent"
"""What the roles of each segment's files begin with."""
PRODUCTS, COLUMNS = "products", "columns"
_ROLES = (PRODUCTS, COLUMNS, DEFAULT_SPACE)
# A binary search for one id costs about as much as comparing this many ids in bulk.
_ROWS_PER_SEARCH = 5_000


def write_segment(writer: "ModelWriter", name: str, products: pa.Table, originals: pa.Table, index: Index) -> None:
    products = products.select(["id", "title", "shelf"]).append_column("by_id", pc.sort_indices(products["id"]))
    writer.add(name + PRODUCTS, ".arrow", lambda path: write_rows(products, path))
    writer.add(name + COLUMNS, ".arrow", lambda path: write_rows(originals, path))
    writer.add(name + DEFAULT_SPACE, ".faiss", index.write)


def write_rows(table: pa.Table, path: Path) -> None:
    """Uncompressed and in one piece, so that a reader maps it and touches only the rows that it needs."""
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write_table(table.combine_chunks())


def roles_of(name: str) -> list[str]:
    return [name + role for role in _ROLES]


class Segment:
    def __init__(self, stored: StoredModel[Manifest], name: str, size: int) -> None:
        self._stored, self._name, self.size = stored, name, size
        self.files = [stored.manifest.files.get(role) for role in roles_of(name)]
        self.indexes: dict[str, Index] = {}
        """Those that are open, by space."""
        self._tables: dict[str, pa.Table] = {}
        self._checked: dict[tuple[str, str], pa.Array] = {}

    def schema(self, role: str) -> pa.Schema:
        return self._table(role).schema

    def _column(self, role: str, name: str) -> pa.Array:
        """Arrow trusts a mapped file, so its bounds are checked first. Text is checked only as it is taken."""
        if (role, name) not in self._checked:
            table = self._table(role)
            with self._stored.interpreting(self._name + role):
                cells = whole(table[name])
                (cells.view(pa.large_binary()) if cells.type == pa.large_string() else cells).validate(full=True)
            self._checked[role, name] = cells
        return self._checked[role, name]

    def take(self, role: str, name: str, rows: np.ndarray) -> pa.Array:
        cells = self._column(role, name).take(rows)
        with self._stored.interpreting(self._name + role):
            cells.validate(full=True)
        return cells

    @cached_property
    def shelves(self) -> np.ndarray:
        numbers = self._column(PRODUCTS, "shelf")
        with self._stored.interpreting(self._name + PRODUCTS):
            return np.arange(len(self._stored.manifest.architecture.shelves), dtype=np.int32)[numbers.to_numpy()]

    def rows_with(self, ids: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """For distinct ids: places among them, and the rows that have them."""
        own = self._column(PRODUCTS, "id")
        if len(ids) * _ROWS_PER_SEARCH > self.size or "by_id" not in self.schema(PRODUCTS).names:
            places = pc.index_in(own, ids)
            return places.drop_null().to_numpy(), np.flatnonzero(mask(places.is_valid()))
        order = self._column(PRODUCTS, "by_id")
        with self._stored.interpreting(self._name + PRODUCTS):
            by_id = order.to_numpy().view(np.int64)

            def id_of(row: int) -> str:
                return own[row].as_py()

            found = []
            for one in ids.to_pylist():
                first = last = bisect_left(by_id, one, key=id_of)
                while last < len(by_id) and id_of(by_id[last]) == one:
                    last += 1
                found.append(by_id[first:last])
        return np.repeat(np.arange(len(ids)), [len(rows) for rows in found]), np.concatenate([by_id[:0], *found])

    def global_index(self) -> Index:
        with self._stored.interpreting(self._name + DEFAULT_SPACE) as content:
            index = mapped(content)
            if index.shape != (self.size, self._stored.manifest.spaces[DEFAULT_SPACE].size):
                raise ValueError(f"shape {index.shape}")
            return index

    def derived_index(self, space: str) -> DerivedIndex:
        return DerivedIndex(self._stored.folder, self._stored.manifest, self._name, self.size, space)

    def _table(self, role: str) -> pa.Table:
        if role not in self._tables:
            with self._stored.interpreting(self._name + role) as content:
                if self._stored.manifest.files[self._name + role].name.endswith(".parquet"):
                    import pyarrow.parquet as pq  # Only format 1 needs it.

                    table = pq.ParquetFile(pa.BufferReader(content)).read()
                else:
                    table = pa.ipc.open_file(content).read_all()
                if len(table) != self.size:
                    raise ValueError(f"{len(table)} rows")
            self._tables[role] = table
        return self._tables[role]
