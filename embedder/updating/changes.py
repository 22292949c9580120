"""What a file's listings change in the catalog."""

import logging
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, counted, listed, quoted
from embedder.progress import Progress
from embedder.revision import Revision
from embedder.search.index import NO_ROW
from embedder.search.neighbours import vectors_of
from embedder.spaces import DEFAULT_SPACE
from embedder.tables.cells import as_text, label_keys, whole
from embedder.tables.products import describe
from embedder.tables.table import Table
from embedder.updating.conforming import conformed, same
from embedder.updating.listings import Listings

log = logging.getLogger(__name__)


class NewRows(NamedTuple):
    """The products that are new or differ, in full."""

    ids: pa.Array
    originals: pa.Table
    replaced: np.ndarray
    """The row that each takes the place of, or NO_ROW."""


def new_rows(revision: Revision, listings: Listings, decimal: str | None) -> NewRows:
    stock, table = revision.stock, listings.table
    sources, replaced = _targets(listings)
    is_held = replaced != NO_ROW
    types = {field.name: field.type for field in stock.header.data.schema}

    def old_cells(name: str, kind: pa.DataType, rows: np.ndarray) -> pa.Array:
        if name not in types:
            return pa.nulls(len(rows), kind)
        return (
            stock.cells(name, rows.clip(0)).cast(kind, safe=False).take(pa.array(np.arange(len(rows)), mask=rows < 0))
        )

    given, differs = {}, ~is_held
    for name in table.data.column_names:
        is_id = name in revision.manifest.columns.id
        cells = conformed(table, name, types.get(name), decimal, is_id).take(sources)
        counts = ~is_held | (listings.given[name][sources] & ~same(cells, old_cells(name, cells.type, replaced)))
        given[name], differs = (cells, counts), differs | counts
    if (added := [name for name in given if name not in types]) and differs.any():
        log.warning(f"{table.name} adds {counted(len(added), 'column')} to the catalog: {listed(added)}.")

    rows, merged = np.flatnonzero(differs), {}
    for name in types | given:
        if name in given:
            cells, counts = given[name][0].take(rows), given[name][1][rows]
            both = pa.concat_arrays([old_cells(name, cells.type, replaced[rows]), cells])
            merged[name] = both.take(np.arange(len(rows)) + len(rows) * counts)
        else:
            merged[name] = old_cells(name, types[name], replaced[rows])
    return NewRows(listings.ids.take(sources[rows]), pa.table(merged), replaced[rows])


def _targets(listings: Listings) -> tuple[np.ndarray, np.ndarray]:
    """For each product to look at: its listing, and its present row or NO_ROW."""
    table, ids, _, titled, held = listings
    if len(unknown := np.flatnonzero(~titled & (held.lengths == 0))):
        log.warning(
            f"{table.name}: skipped {counted(len(unknown), 'row')} with no whole title and an id that the model lacks "
            f"{table.examples(unknown, ids)}."
        )
    new = np.flatnonzero(titled & (held.lengths == 0))
    return np.append(held.owners, new), np.append(held.values, np.full(len(new), NO_ROW))


def embed_rows(revision: Revision, new: NewRows, progress: Progress) -> tuple[pa.Table, np.ndarray]:
    """The products and their `global` vectors. One whose text and group are as before keeps its vector."""
    stock, columns = revision.stock, revision.manifest.columns
    products = describe(Table.numbered(new.originals, "the update"), columns)
    if (row := pc.index(products["title"].is_null(), True).as_py()) >= 0:
        raise InputError(f"The update would leave product {quoted(new.ids[row])} with no title. Give it one.")
    held, rows = new.replaced != NO_ROW, new.replaced.clip(0)
    shelves = stock.shelves[rows]
    kept = held & same(whole(products["title"]), stock.titles(rows))
    for name in columns.group:
        kept &= same(label_keys(as_text(new.originals[name])), label_keys(as_text(stock.cells(name, rows))))
    if columns.language:
        # Once predicted, a language is part of the product's key.
        own = revision.labels.of(shelves)["language"].cast(pa.large_string())
        products = products.drop_columns("language").append_column(
            "language", pc.if_else(held, own, products["language"])
        )
    vectors = np.empty((len(rows), revision.space(DEFAULT_SPACE).size), np.float32)
    vectors[kept] = vectors_of(revision.indexes(DEFAULT_SPACE), rows[kept])
    if not kept.all():
        revision.labels.report_new(fresh := products.filter(~kept))
        vectors[~kept], shelves[~kept] = revision.vectoriser.all(fresh, DEFAULT_SPACE, progress)
    return pa.table({"id": new.ids, "title": products["title"], "shelf": shelves}), vectors
