"""A product's own listings in other languages, by the column that paired them in training."""

from functools import cached_property

import numpy as np

from embedder.labels import Labels
from embedder.search.index import NO_ROW
from embedder.store.stock import Stock
from embedder.tables import limits
from embedder.tables.cells import as_text, codes, mask
from embedder.tables.columns import Columns
from embedder.tables.products import as_ids
from embedder.text.ragged import Ragged


class Translations:
    def __init__(self, stock: Stock, labels: Labels, columns: Columns) -> None:
        self._stock, self._labels, self._columns = stock, labels, columns

    def of(self, rows: np.ndarray) -> Ragged:
        """None for NO_ROW, which is a product that the catalog lacks."""
        language_of = self._labels.language_of
        if self._columns.pair_by == self._columns.id:
            listings = self._stock.rows_with(self._stock.ids(rows.clip(0)))
        else:
            key_of, by_key = self._keys
            listings = by_key.take(key_of[rows])
        asking = rows[listings.owners]
        is_foreign = language_of[self._stock.shelves[listings.values]] != language_of[self._stock.shelves[asking]]
        return listings.keep(is_foreign & (asking != NO_ROW))

    @cached_property
    def _keys(self) -> tuple[np.ndarray, Ragged]:
        """Each row's key as a number, and each key's rows."""
        stock = self._stock
        keys = as_ids(as_text(stock.cells(self._columns.pair_by[0], np.arange(len(stock.live)))))
        key_of, rows = codes(keys), np.flatnonzero(stock.live & mask(keys.is_valid()))
        cases = key_of[rows] * len(self._labels.languages) + self._labels.language_of[stock.shelves[rows]]
        placeholders = key_of[rows][np.bincount(cases)[cases] > limits.PAIRED_LISTINGS]
        rows = rows[~np.isin(key_of[rows], placeholders)]
        return key_of, Ragged.grouped(rows, key_of[rows], key_of.max() + 1)
