"""An update's files, as listings that are matched with the model's rows."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from embedder.errors import InputError, listed, quoted
from embedder.revision import Revision
from embedder.shelves import UNKNOWN
from embedder.tables.cells import as_labels, as_text, codes, map_distinct, mask, name_key, whole
from embedder.tables.products import check_ids, check_languages, describe, first_listings, ids_of, report_untitled
from embedder.tables.queries import split_options
from embedder.tables.reader import Source, read_table
from embedder.tables.table import FIELDS, Table, stacked
from embedder.text.ragged import Ragged
from embedder.updating.naming import Naming, present_in

log = logging.getLogger(__name__)


class Listings(NamedTuple):
    table: Table
    """With the catalog's names for its columns."""
    ids: pa.Array
    given: dict[str, np.ndarray]
    """By column: whether each listing's cell, blank or not, takes the place of the catalog's."""
    is_complete: np.ndarray
    """Whether it has a whole title, and so could be a new product."""
    held: Ragged
    """For each, the rows that the model has for it. With no language given, those of every language."""


def read_listings(revision: Revision, sources: Sequence[Source], options: dict[str, Any], is_sync: bool) -> Listings:
    if not sources:
        raise InputError("There is no catalog to read. Give at least one file.")
    files = [_read_file(revision, source, options, is_sync) for source in sources]
    table, ids = stacked([file.table for file in files]), pa.concat_arrays([file.ids for file in files])
    columns = present_in(revision.manifest.columns, table)
    products = describe(table, columns).add_column(0, "id", ids)
    titled, columns = mask(products["title"].is_valid()), replace(columns, id=columns.id or ("id",))
    file_of = np.repeat(np.arange(len(files)), [len(file.ids) for file in files])
    keys = codes(products["language"]) * len(ids) + codes(ids)
    if not is_sync:
        _refuse_overlap(table, ids, keys, file_of)

    # A row with no title in a file that has titles is a variant's or an image's, if another row has its product.
    has_titles = np.array([bool(present_in(columns, file.table).title) for file in files])[file_of]
    continues = np.where(
        mask(products["language"].is_valid()), *(np.isin(key, key[titled]) for key in (keys, codes(ids)))
    )
    kept = titled | ~has_titles | (mask(ids.is_valid()) & ~continues)
    report_untitled(table, ids, kept)
    products, table = products.filter(kept), table.keep(kept)
    check_ids(table, products["id"], columns)
    check_languages(table, products, columns)
    first = first_listings(table, products, columns)
    rows, table = np.flatnonzero(kept)[first], table.keep(first)

    given = {
        name: np.concatenate([file.given.get(name, np.zeros(len(file.ids), bool)) for file in files])[rows]
        for name in table.data.column_names
    }
    is_complete = np.concatenate([file.is_complete for file in files])[rows]
    held = held_rows(revision, table, ids.take(rows), new_languages=False)
    _refuse_titles_of_no_language(revision, table, ids.take(rows), titled[rows], held)
    return Listings(table, ids.take(rows), given, is_complete, held)


class _File(NamedTuple):
    table: Table
    ids: pa.Array
    given: dict[str, np.ndarray]
    is_complete: np.ndarray


def _read_file(revision: Revision, source: Source, options: dict[str, Any], is_sync: bool) -> _File:
    request, reading = split_options(options)
    known, catalog = revision.manifest.columns, revision.stock.header
    naming = Naming(catalog, known, request)
    # A whole catalog that leaves a field out of one record has no value for it.
    raw = read_table(source, replace(naming.expected, fields=not is_sync), reading)
    fields = raw.data[FIELDS] if FIELDS in raw.data.column_names else None
    raw = raw if fields is None else replace(raw, data=raw.data.drop_columns(FIELDS))
    naming.check_named(raw)
    table, ids = naming.apply(raw, is_whole=is_sync)
    # Row numbers may come to mean other products, so then nothing can be carried over.
    is_numbered = is_sync and ids is None and not any(known.id)
    needed = [name for name in catalog.data.column_names if name[:2] != "__"] if is_numbered else known.title * is_sync
    if ids is None and not is_numbered:
        raise naming.no_ids(raw)
    if lacking := [name for name in needed if name not in table.data.column_names]:
        raise InputError(
            f"{raw.name} lacks column {listed(lacking)}, so it is not the whole catalog. "
            "Add it, or name it with --title or --group, or use --upsert."
        )
    if not table.data.num_columns:
        raise InputError(f"{raw.name} has only ids, and so nothing to change. Add the columns that should change.")
    columns = present_in(known, table)
    titled = mask(describe(table, columns)["title"].is_valid())
    is_complete, given = titled & (columns.title == known.title), {}
    for name in table.data.column_names:
        is_filled = mask(as_text(table.data[name]).is_valid())
        # A blank clears a value, but not in a row that leaves the title blank too, and not a part of the title alone.
        may_clear = is_complete if name in columns.title else titled | (not columns.title)
        if fields is not None:
            may_clear = may_clear & mask(map_distinct(fields, partial(_has_field, name), pa.bool_()))
        is_key = name in (*known.id, *known.language)
        given[name] = (titled if is_sync else is_filled | may_clear) & (not is_key)
    return _File(table, whole(ids_of(raw, ()) if ids is None else ids), given, is_complete)


def _has_field(name: str, fields: str) -> bool:
    return name_key(name) in map(name_key, fields.split("\n"))


def _refuse_overlap(table: Table, ids: pa.Array, keys: np.ndarray, file_of: np.ndarray) -> None:
    _, firsts, key_of = np.unique(keys, return_index=True, return_inverse=True)
    if len(again := np.flatnonzero((file_of != file_of[firsts[key_of]]) & mask(ids.is_valid()))):
        raise InputError(
            f"{table.place(int(again[0]))}: product {quoted(ids[again[0]])} is also in "
            f"{table.place(int(firsts[key_of[again[0]]]))}. Run one update for each file."
        )


def _refuse_titles_of_no_language(
    revision: Revision, table: Table, ids: pa.Array, titled: np.ndarray, held: Ragged
) -> None:
    """Unless the catalog has none for that listing either, it might overwrite another language's title."""
    if len(revision.labels.languages) < 2:
        return
    (name,) = revision.manifest.columns.language
    is_unsaid = mask(as_text(table.data[name]).is_null()) if name in table.data.column_names else True
    at_risk = held.keep((titled & is_unsaid)[held.owners])
    if len(unclear := at_risk.owners[mask(as_text(revision.stock.cells(name, at_risk.values)).is_valid())]):
        raise InputError(
            f"{table.place(int(unclear[0]))}: the title for product {quoted(ids[unclear[0]])} needs its language. "
            "Add that column, or fill it in."
        )


def held_rows(revision: Revision, table: Table, ids: pa.Array, new_languages: bool) -> Ragged:
    stock, labels = revision.stock, revision.labels
    held = stock.rows_with(ids)
    if not (names := present_in(revision.manifest.columns, table).language):
        return held
    given = as_labels(table.data[names[0]])
    is_given, numbers = mask(given.is_valid()), labels.language_numbers(given)
    if len(new := np.flatnonzero(is_given & (numbers == UNKNOWN))) and not new_languages:
        raise InputError(
            f"{table.place(int(new[0]), names[0])}: the model has no language {quoted(given[new[0]])}, only "
            f"{listed(labels.languages)}. Mend it, or train again to add a language."
        )
    return held.keep(~is_given[held.owners] | (numbers[held.owners] == labels.language_of[stock.shelves[held.values]]))
