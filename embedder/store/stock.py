"""The catalog that a model holds. Its rows are numbered through the main segment and then the recent one."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError
from embedder.store.manifest import Manifest
from embedder.store.reading import StoredModel
from embedder.store.segment import COLUMNS, MAIN, PRODUCTS, RECENT, Segment
from embedder.tables.cells import whole
from embedder.tables.table import Table
from embedder.text.ragged import Ragged

DELETED = "deleted"
CATALOG_NAME = "The model's catalog"


class Stock:
    def __init__(self, stored: StoredModel[Manifest], reusable: Sequence[Segment] = ()) -> None:
        """A segment in `reusable` that has the same files is used instead, with all that it has opened."""
        self._stored, manifest = stored, stored.manifest
        sizes = {MAIN: manifest.products - manifest.recent + manifest.deleted, RECENT: manifest.recent}
        fresh = [Segment(stored, name, size) for name, size in sizes.items() if name + PRODUCTS in manifest.files]
        self.segments = [next((old for old in reusable if old.files == new.files), new) for new in fresh]
        self._starts = np.cumsum([0, *(segment.size for segment in self.segments)]).tolist()

    @property
    def main(self) -> Segment:
        if not self.segments:
            raise InputError(
                "This model can only embed: its catalog was over index.max_products, so it holds no products. "
                "Use `shelfvec embed`, or train it with a higher limit."
            )
        return self.segments[0]

    @cached_property
    def live(self) -> np.ndarray:
        """Whether each row is still a product."""
        live = np.ones(self.main.size + self._stored.manifest.recent, bool)
        if deleted := self._stored.manifest.deleted:
            with self._stored.interpreting(DELETED) as content:
                rows = pa.ipc.open_file(content).read_all()["row"]
                rows.validate(full=True)
                live[: self.main.size][rows.to_numpy()] = False
                if np.count_nonzero(~live) != deleted:
                    raise ValueError(f"{len(rows)} rows")
        return live

    @cached_property
    def shelves(self) -> np.ndarray:
        """Each row's."""
        return np.concatenate([segment.shelves for segment in self.segments])

    @cached_property
    def header(self) -> Table:
        """The catalog's columns, with no rows. The recent segment may have added some, or widened their types."""
        fields = {field.name: field for segment in self.segments for field in segment.schema(COLUMNS)}
        return Table.numbered(pa.schema(fields.values()).empty_table(), CATALOG_NAME)

    def ids(self, rows: np.ndarray) -> pa.Array:
        return self._take(PRODUCTS, "id", rows, pa.large_string())

    def titles(self, rows: np.ndarray) -> pa.Array:
        return self._take(PRODUCTS, "title", rows, pa.large_string())

    def cells(self, name: str, rows: np.ndarray) -> pa.Array:
        """From one of the catalog's own columns."""
        return self._take(COLUMNS, name, rows, self.header.data[name].type)

    def products(self, rows: np.ndarray) -> pa.Table:
        return pa.table({"id": self.ids(rows), "title": self.titles(rows), "shelf": self.shelves[rows]})

    def originals(self, rows: np.ndarray) -> pa.Table:
        return pa.table({name: self.cells(name, rows) for name in self.header.data.column_names})

    def rows_with(self, ids: pa.Array | pa.ChunkedArray) -> Ragged:
        """For each id, the rows of its listings: one for each language, or none."""
        distinct = whole(ids).cast(pa.large_string()).fill_null("").dictionary_encode()
        found = [segment.rows_with(distinct.dictionary) for segment in self.segments]
        places = np.concatenate([places for places, _ in found])
        rows = np.concatenate([rows + start for (_, rows), start in zip(found, self._starts, strict=False)])
        live = self.live[rows]
        return Ragged.grouped(rows[live], places[live], len(distinct.dictionary)).take(distinct.indices.to_numpy())

    def _take(self, role: str, name: str, rows: np.ndarray, kind: pa.DataType) -> pa.Array:
        def part(segment: Segment, own: np.ndarray) -> pa.Array:
            if role == COLUMNS and name not in segment.schema(role).names:
                return pa.nulls(len(own), kind)
            cells = segment.take(role, name, own)
            return cells if cells.type == kind else cells.cast(kind, safe=False)

        is_recent = rows >= self.main.size
        if not is_recent.any():
            return part(self.main, rows)
        cells = pa.concat_arrays(
            [part(self.main, rows[~is_recent]), part(self.segments[-1], rows[is_recent] - self.main.size)]
        )
        before = np.cumsum(is_recent)
        return pc.take(cells, np.where(is_recent, len(rows) - before[-1] + before - 1, np.arange(len(rows)) - before))
