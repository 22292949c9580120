"""Records with named fields, from JSON or XML, to a table."""

from collections.abc import Iterable, Mapping
from itertools import islice

import numpy as np
import pyarrow as pa

from embedder.errors import InputError
from embedder.tables import limits
from embedder.tables.cells import text_array, typed_array
from embedder.tables.table import FIELDS, Expected, Table, distinct_names, stacked

_RECORDS_AT_ONCE = 10_000


def table_from_records(records: Iterable[tuple[int, Mapping[str, object]]], name: str, expected: Expected) -> Table:
    records = iter(records)
    keys: dict[str, None] = {}
    parts = []
    while chunk := list(islice(records, _RECORDS_AT_ONCE)):
        present = dict.fromkeys(key for _, record in chunk for key in record)
        keys |= present
        limits.check_columns(name, len(keys))
        columns = [typed_array([record.get(key) for _, record in chunk]) for key in present]
        typed = [pa.nulls(len(chunk)) if column.null_count == len(chunk) else column for column in columns]
        if typed:
            data = pa.table(typed, distinct_names([key.encode(errors="replace").decode() for key in present]))
            if expected.fields:
                data = data.append_column(FIELDS, text_array(["\n".join(record) for _, record in chunk]))
            parts.append(Table(data, np.array([number for number, _ in chunk]), (name,)))
    if not parts:
        raise InputError(f"{name} has no products. Give a list of objects, one object a line, or a feed of <item>s.")
    table = stacked(parts)
    return Table(table.data, table.rows, (name,))
