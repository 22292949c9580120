"""Which of a model's products a filter allows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.caches import Recent
from embedder.errors import InputError, quoted
from embedder.labels import Labels
from embedder.store.stock import CATALOG_NAME, Stock
from embedder.tables.cells import as_text
from embedder.tables.columns import Columns
from embedder.tables.conditions import Condition
from embedder.tables.filters import ColumnFilter
from embedder.tables.table import Table

_COLUMNS_KEPT = 16


class Where(NamedTuple):
    conditions: tuple[Condition, ...] = ()
    decimal: str | None = None


class Selection(NamedTuple):
    allowed: np.ndarray
    """For each row."""
    languages: list[str] | None
    """If a condition is on the language: those that it allows."""
    unmet: str | None
    """Why no product passes, if one condition alone is the cause."""


class Selector:
    """A name means a catalog column, or failing that the `id`, `title`, `group` or `language` of a result."""

    def __init__(self, stock: Stock, labels: Labels, columns: Columns) -> None:
        self._stock, self._labels, self._columns = stock, labels, columns
        self._filters: Recent[tuple[str, str | None], ColumnFilter] = Recent(_COLUMNS_KEPT)

    def __call__(self, where: Where) -> Selection:
        live, unmet, spoken = self._stock.live, None, None
        if not where.conditions:
            return Selection(live, None, None)
        passed = np.ones(np.count_nonzero(live), bool)
        for condition in where.conditions:
            name, part = self._resolved(condition.column)
            column = self._filter(name, part, where.decimal)
            if not (own := column.passing(condition)).any():
                unmet = f"No product passes the filter on {quoted(name)}, whose values include {column.examples()}."
            if part == "language":
                spoken = own if spoken is None else own & spoken
            passed &= own
        allowed = live.copy()
        allowed[live] = passed
        return Selection(allowed, None if spoken is None else self._languages(self._stock.shelves[live][spoken]), unmet)

    def _languages(self, shelves: np.ndarray) -> list[str]:
        numbers = np.unique(self._labels.language_of[np.flatnonzero(np.bincount(shelves))])
        return [self._labels.languages[number] for number in numbers]

    def _resolved(self, name: str) -> tuple[str, str | None]:
        """The column's own name, and the part that it alone plays."""
        parts = {part: getattr(self._columns, part) for part in ("id", "title", "language", "group")}
        header, word = self._stock.header, name.casefold()
        if word in parts and header.lookup(name) is None and (word != "language" or self._columns.language):
            own = parts[word]
            return (own[0] if len(own) == 1 and own[0] else word), word
        if name.isdecimal() and header.lookup(name) is None:
            raise InputError(f"A filter starts with a column's name, not {name}. For a range, give two filters.")
        name = header.find(name)
        return name, next((part for part, names in parts.items() if names == (name,)), None)

    def _filter(self, name: str, part: str | None, decimal: str | None) -> ColumnFilter:
        def make() -> ColumnFilter:
            cells = self._cells(name, part, np.flatnonzero(self._stock.live))
            return ColumnFilter(Table.numbered(pa.table({name: cells}), CATALOG_NAME), name, decimal, part == "id")

        return self._filters.get((name, decimal), make)

    def _cells(self, name: str, part: str | None, rows: np.ndarray) -> pa.Array:
        stock = self._stock
        if part in ("id", "title"):
            return stock.ids(rows) if part == "id" else stock.titles(rows)
        if part is None:
            return stock.cells(name, rows)
        predicted = self._labels.of(stock.shelves[rows])[part].cast(pa.large_string())
        is_column = name in stock.header.data.column_names
        return pc.coalesce(as_text(stock.cells(name, rows)), predicted) if is_column else predicted
