"""The users, items and pairs that a trained recommender is asked about."""

import os
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from embedder.errors import InputError
from embedder.tables.cells import typed_array
from embedder.tables.reader import read_table
from embedder.tables.table import ReadOptions, Table
from recsys.tables.columns import USUAL_NAMES, EventColumns, filled_ids, find_column, is_headerless, need_column


def is_table(source: object) -> bool:
    return isinstance(source, str | os.PathLike | pa.Table) or getattr(source, "ndim", 1) == 2


def given_ids(ids: Iterable[object], part: str) -> pa.Array:
    if not isinstance(ids, Iterable):
        raise InputError(f"Give a list of {part} ids, a DataFrame or a path.")
    return filled_ids(Table.numbered(pa.table({part: typed_array(list(ids))}), f"the {part}s"), part)


def read_pairs(source: Any, request: EventColumns, known: EventColumns, options: ReadOptions) -> list[pa.Array]:
    table, columns = read_table(source, request.expected(known.user, known.item), options), []
    for position, part in enumerate(("user", "item"), start=1):
        names = (vars(known)[part], *USUAL_NAMES[part], str(position) * is_headerless(table))
        columns.append(need_column(table, find_column(table, vars(request)[part], *names), part, f"--{part}"))
    return [filled_ids(table, column) for column in columns]


def read_ids(source: Any, part: str, known: EventColumns, options: ReadOptions) -> pa.Array:
    """Each id once, from a table or a plain list, with or without a header."""
    if not is_table(source):
        return given_ids(source, part).unique()
    names = (vars(known)[part], *USUAL_NAMES[part], "id")
    expected = EventColumns().expected(*names)
    table = read_table(source, expected, options)
    column = find_column(table, None, *(name for name in names if is_headerless(table) or not str(name).isdecimal()))
    if not column and table.data.num_columns == 1:
        # What was taken for a header is the first id.
        is_file = isinstance(source, str | os.PathLike) and options.header is None
        table = read_table(source, expected, ReadOptions(options.encoding, False, options.sheet)) if is_file else table
        column = table.data.column_names[0]
    return filled_ids(table, need_column(table, column, f"{part}_id", None)).unique()
