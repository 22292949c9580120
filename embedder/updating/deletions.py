"""The products that a file or a list names for deletion."""

import logging
import os
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from embedder.errors import EmptyFileError, counted
from embedder.revision import Revision
from embedder.tables.cells import mask, typed_array
from embedder.tables.products import ids_of
from embedder.tables.queries import split_options
from embedder.tables.reader import read_table
from embedder.tables.table import Expected, Table
from embedder.updating.listings import held_rows
from embedder.updating.naming import Naming

log = logging.getLogger(__name__)


def read_deletions(revision: Revision, source: Any, options: dict[str, Any]) -> np.ndarray:
    """The rows to delete, from a table, a plain list in a file, or ids."""
    request, reading = split_options(options)
    known, catalog = revision.manifest.columns, revision.stock.header
    if not (isinstance(source, str | os.PathLike | pa.Table) or hasattr(source, "columns")):
        ids = typed_array(np.atleast_1d(np.array(source if np.isscalar(source) else list(source), object)).tolist())
        table = Table.numbered(pa.table({"id": ids}), "the ids to delete")
        return _rows_to_delete(revision, table, ids_of(table, ("id",)))
    naming = Naming(catalog, known, replace(request, title=(), group=()))
    try:
        table = read_table(source, naming.expected, reading)
    except EmptyFileError:
        return np.empty(0, np.int64)
    names = table.data.column_names
    is_named = any(
        table.lookup(name) for name in ("id", *request.id, *catalog.data.column_names) if not name.isdecimal()
    )
    if not is_named and len(names) in (1, len(known.id)):
        if isinstance(source, str | os.PathLike) and reading.header is None:
            table = read_table(source, Expected(), replace(reading, header=False))
        return _rows_to_delete(revision, table, ids_of(table, tuple(table.data.column_names)))
    named, ids = naming.apply(table, is_whole=False)
    if ids is None:
        raise naming.no_ids(table)
    return _rows_to_delete(revision, named, ids)


def _rows_to_delete(revision: Revision, table: Table, ids: pa.Array) -> np.ndarray:
    held = held_rows(revision, table, ids, new_languages=True)
    if len(unknown := np.flatnonzero((held.lengths == 0) & mask(ids.is_valid()))):
        log.warning(
            f"{table.name}: the model has no product for {counted(len(unknown), 'id')} {table.examples(unknown, ids)}."
        )
    return np.unique(held.values)
