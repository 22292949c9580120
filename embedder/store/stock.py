"""The catalog that a model holds: its products by id and by row."""

import logging
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, counted, listed, quoted, suggestion
from embedder.search.index import NO_ROW
from embedder.search.neighbours import Hits
from embedder.shelves import ShelfFinder
from embedder.store.contents import interpreting, read_rows
from embedder.store.reading import StoredModel
from embedder.tables.cells import label_key, label_keys, mask
from embedder.tables.table import Table

log = logging.getLogger(__name__)


class Stock:
    def __init__(self, stored: StoredModel) -> None:
        self._stored = stored
        self._shelves = stored.manifest.architecture.shelves
        parts = ("language", "group") if stored.manifest.columns.language else ("group",)
        self._labels = {part: [getattr(shelf, part) for shelf in self._shelves] for part in parts}

    @cached_property
    def products(self) -> pa.Table:
        return read_rows(self._stored, "products", ["id", "title", "shelf"])

    @cached_property
    def shelves(self) -> np.ndarray:
        """Each product's."""
        with interpreting(self._stored, "products"):
            return np.arange(len(self._shelves))[self.products["shelf"].to_numpy()]

    @cached_property
    def _originals(self) -> Table:
        return Table.numbered(read_rows(self._stored, "columns"), "The model's catalog")

    def labels(self, shelves: np.ndarray) -> dict[str, pa.Array]:
        """The language, if the model has one, and the group of each shelf."""
        return {part: pa.array(labels, pa.string()).take(shelves) for part, labels in self._labels.items()}

    def take(self, rows: np.ndarray) -> pa.Table:
        titles = self.products["title"].take(rows)
        return pa.table(
            {"title": titles, "language": pa.nulls(len(rows), pa.string())} | self.labels(self.shelves[rows])
        )

    def originals(self, names: Sequence[str]) -> dict[str, pa.ChunkedArray]:
        return {name: self._originals.data[name] for name in (self._originals.find(name) for name in names)}

    def known(self, part: str, label: str | None) -> str | None:
        """The model's own spelling of a group or a language."""
        if label is None:
            return None
        label = str(label)
        if part not in self._labels:
            raise InputError(f"This model has no {part} column, so it takes no {part}.")
        by_key = {label_key(known): known for known in self._labels[part]}
        if label_key(label) not in by_key:
            raise InputError(f"This model has no {part} {quoted(label)}. {suggestion(label, by_key.values())}")
        return by_key[label_key(label)]

    def report_new_labels(self, products: pa.Table) -> None:
        for part, labels in self._labels.items():
            given = products[part].drop_null()
            new = given.filter(pc.invert(pc.is_in(label_keys(given), label_keys(pa.array(labels)))))
            if len(new):
                names = listed(new.unique().to_pylist(), 3)
                log.warning(
                    f"The {part} of {counted(len(new), 'product')} is new to the model ({names}), so it is predicted."
                )

    def rows_with(self, ids: Sequence[str | None] | None, language: str | None) -> np.ndarray:
        """The row of each id, or of every product if `ids` is None, in the language if one is given."""
        rows = np.arange(len(self.products))
        if language is not None:
            rows = rows[np.array([shelf.language == language for shelf in self._shelves])[self.shelves]]
        if ids is None:
            return rows
        wanted = [(one or "").strip() for one in ids]
        rows = rows[mask(pc.is_in(self.products["id"], pa.array(wanted, pa.large_string())))[rows]]
        found: dict[str, list[int]] = {}
        for row, one in zip(rows.tolist(), self.products["id"].take(rows).to_pylist(), strict=True):
            found.setdefault(one, []).append(row)
        for one in wanted:
            if one not in found:
                raise InputError(
                    f"The catalog has no product with id {quoted(one)}{f' in {quoted(language)}' if language else ''}. "
                    f"Its ids look like {quoted(self.products['id'][0].as_py())}. For a new product, search by text."
                )
            if len(found[one]) > 1:
                languages = listed(self._shelves[self.shelves[row]].language for row in found[one])
                raise InputError(f"Product {quoted(one)} is listed in {languages}. Choose one with --language.")
        return np.array([found[one][0] for one in wanted], np.int64)

    def rows_like(self, products: pa.Table) -> np.ndarray:
        """The catalog row that each product is, by id and title and by language where it has one; else NO_ROW."""
        asked = products.select(["id", "title"]).append_column("query", pa.array(np.arange(len(products))))
        held = self.products.select(["id", "title"]).append_column("row", pa.array(np.arange(len(self.products))))
        pairs = held.join(asked, ["id", "title"], join_type="inner")
        queries, rows = pairs["query"].to_numpy(), pairs["row"].to_numpy()
        allowed, case_of = ShelfFinder(self._shelves).candidates(
            products.select(["language"]).append_column("group", pa.nulls(len(products), pa.string()))
        )
        fits = allowed[case_of[queries], self.shelves[rows]]
        found = np.full(len(products), NO_ROW)
        np.maximum.at(found, queries[fits], rows[fits])
        return found

    def describe(self, hits: Hits, queries: pa.ChunkedArray, shown: dict[str, pa.ChunkedArray]) -> pa.Table:
        labels = self.labels(self.shelves[hits.rows])
        group = labels.pop("group")
        columns = {
            "query": queries.take(hits.queries),
            "rank": hits.ranks,
            "id": self.products["id"].take(hits.rows),
            **labels,
            "score": hits.scores,
            "title": self.products["title"].take(hits.rows),
            "group": group,
        }
        for name, cells in shown.items():
            while name in columns:
                name = f"catalog_{name}"
            columns[name] = cells.take(hits.rows)
        return pa.table(columns)
