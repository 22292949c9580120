"""An update's files, read in the terms of the model's own catalog."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from embedder.errors import InputError, counted, listed, quoted
from embedder.revision import Revision
from embedder.shelves import UNKNOWN
from embedder.tables.cells import as_labels, codes, mask, typed_array
from embedder.tables.columns import Columns, expected_by
from embedder.tables.products import check_ids, check_languages, describe, first_listings, ids_of, report_untitled
from embedder.tables.queries import split_options
from embedder.tables.reader import Source, read_table
from embedder.tables.table import Expected, Table, stacked
from embedder.text.ragged import Ragged

log = logging.getLogger(__name__)

_ID = "\0\0"
"""The name under which a file's ids travel beside its columns."""


class Listings(NamedTuple):
    table: Table
    """With the catalog's names for its columns."""
    ids: pa.Array
    titled: np.ndarray
    held: Ragged
    """For each, the rows that the model has for it. With no language given, those of every language."""


def read_listings(revision: Revision, sources: Sequence[Source], options: dict[str, Any], is_sync: bool) -> Listings:
    request, reading = split_options(options)
    # A whole catalog that leaves a field out of one record has no value for it.
    expected = replace(_expected(revision, request), fields=not is_sync)
    if not sources:
        raise InputError("There is no catalog to read. Give at least one file.")
    tables = [_in_own_terms(revision, read_table(source, expected, reading), request) for source in sources]
    table, known = stacked(tables), revision.manifest.columns
    columns = _present(known, table)
    if _ID in table.data.column_names:
        ids, table = table.data[_ID].combine_chunks(), replace(table, data=table.data.drop_columns(_ID))
    elif is_sync and not any(known.id):
        ids = ids_of(table, ())
    else:
        raise _no_ids(table, known)
    products = describe(table, columns).add_column(0, "id", ids)
    titled = mask(products["title"].is_valid())
    kept = titled | (mask(ids.is_valid()) & ~_continues(products, titled))
    if columns.title:
        report_untitled(table, ids, kept)
        products, table, titled = products.filter(kept), table.keep(kept), titled[kept]
    columns = replace(columns, id=columns.id or ("id",))
    check_ids(table, products["id"], columns)
    check_languages(table, products, columns)
    first = first_listings(table, products, columns)
    table, ids = table.keep(first), products["id"].filter(first).combine_chunks()
    return Listings(table, ids, titled[first], _held(revision, table, ids, new_languages=False))


def read_deletions(revision: Revision, source: "Source | Iterable[str | int]", options: dict[str, Any]) -> np.ndarray:
    """The rows to delete. A file of one column needs no header."""
    request, reading = split_options(options)
    known, header = revision.manifest.columns, revision.stock.header
    if not (isinstance(source, str | os.PathLike | pa.Table) or hasattr(source, "columns")):
        source, request = pa.table({"ids to delete": typed_array(list(source))}), Columns()
    table = read_table(source, _expected(revision, request), reading)
    name = table.data.column_names[0]
    if table.data.num_columns == 1 and not header.lookup(name) and not any(request.id):
        if isinstance(source, str | os.PathLike) and reading.header is None and not table.lookup("id"):
            table = read_table(source, Expected(), replace(reading, header=False))
        request = Columns(id=tuple(table.data.column_names))
    table = _in_own_terms(revision, table, replace(request, title=(), group=()))
    if _ID not in table.data.column_names:
        raise _no_ids(table, known)
    table = table.keep(mask(table.data[_ID].is_valid()))
    ids = table.data[_ID].combine_chunks()
    held = _held(revision, table, ids, new_languages=True)
    if len(unknown := np.flatnonzero(held.lengths == 0)):
        log.warning(
            f"{table.name}: the model has no product for {counted(len(unknown), 'id')} {table.examples(unknown, ids)}."
        )
    return np.unique(held.values)


def _expected(revision: Revision, request: Columns) -> Expected:
    expected, names = expected_by(request, revision.manifest.columns), revision.stock.header.data.column_names
    return Expected((*expected.named, *(name for name in names if "." in name)), (*expected.usual, *names))


def _in_own_terms(revision: Revision, table: Table, request: Columns) -> Table:
    """Other usual names are not tried: in a file of a few columns, they could well mean something else."""
    header, known = revision.stock.header, revision.manifest.columns
    names = {own: name for name in header.data.column_names if (own := table.lookup(name))}
    id_names: tuple[str, ...] = ()
    for part in ("id", "title", "group", "language"):
        wanted = tuple(filter(None, known.by_part()[part]))
        given = tuple(table.find(name) for name in request.by_part()[part] if name)
        if not given and wanted and set(wanted) <= set(names.values()):
            given = tuple(own for name in wanted for own in names if names[own] == name)
        elif not given and (plain := table.lookup(part)) and plain not in names:
            given = (plain,) if part == "id" or len(wanted) == 1 else ()
        if part == "id":
            id_names = given
        elif given and len(given) != len(wanted):
            raise InputError(f"The model has {counted(len(wanted), f'{part} column')}, so give as many with --{part}.")
        if given and len(given) == len(wanted):
            names = {own: name for own, name in names.items() if name not in wanted} | dict(
                zip(given, wanted, strict=True)
            )
    data = {names.get(own, own): table.data[own] for own in table.data.column_names if own not in names.values()}
    data |= {name: table.data[own] for own, name in names.items()}
    for own in set(id_names) - set(names):
        data.pop(own, None)
    return replace(table, data=pa.table(data | ({_ID: ids_of(table, id_names)} if id_names else {})))


def _present(known: Columns, table: Table) -> Columns:
    own = table.data.column_names
    return Columns(**{part: tuple(name for name in names if name in own) for part, names in known.by_part().items()})


def _no_ids(table: Table, known: Columns) -> InputError:
    wanted = f"column {listed(known.id)}" if any(known.id) else "column 'id' with the row numbers that are its ids"
    return InputError(f"{table.name} lacks the model's {wanted}. Add it, or name the id column with --id.")


def _continues(products: pa.Table, titled: np.ndarray) -> np.ndarray:
    """Whether a row with a title has the same id, and the same language unless this one has none."""
    ids, language = codes(products["id"]), products["language"]
    keys = codes(language) * len(products) + ids
    return np.where(mask(language.is_valid()), np.isin(keys, keys[titled]), np.isin(ids, ids[titled]))


def _held(revision: Revision, table: Table, ids: pa.Array, new_languages: bool) -> Ragged:
    stock, labels = revision.stock, revision.labels
    held = stock.rows_with(ids)
    if not (names := _present(revision.manifest.columns, table).language):
        return held
    given = as_labels(table.data[names[0]])
    is_given, numbers = mask(given.is_valid()), labels.language_numbers(given)
    if len(new := np.flatnonzero(is_given & (numbers == UNKNOWN))) and not new_languages:
        raise InputError(
            f"{table.place(int(new[0]), names[0])}: the model has no language {quoted(given[new[0]])}, only "
            f"{listed(labels.languages)}. Mend it, or train again to add a language."
        )
    return held.keep(~is_given[held.owners] | (numbers[held.owners] == labels.language_of[stock.shelves[held.values]]))
