"""The one way in for a user's table, whatever its format or packing."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError
from embedder.locations import locate
from embedder.tables import limits
from embedder.tables.cells import is_text
from embedder.tables.decoding import decoded
from embedder.tables.formats.delimited import read_delimited
from embedder.tables.formats.feed import read_feed
from embedder.tables.formats.frame import read_frame
from embedder.tables.formats.json_records import read_json
from embedder.tables.formats.parquet import read_parquet
from embedder.tables.packing import ZIP, Member, unpack
from embedder.tables.table import Expected, ReadOptions, Table, distinct_names, stacked

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | pa.Table | Table"

_PARQUET, _OLD_EXCEL = b"PAR1", b"\xd0\xcf\x11\xe0"


def read_table(source: Source, expected: Expected, options: ReadOptions) -> Table:
    if isinstance(source, Table):
        table = source
    elif isinstance(source, str | os.PathLike):
        table = stacked([_read_member(member, expected, options) for member in unpack(locate(source))])
    elif isinstance(source, pa.Table):
        table = Table.numbered(source.rename_columns(distinct_names(source.column_names)), "the table")
    elif hasattr(source, "iloc"):
        table = read_frame(source if source.ndim == 2 else source.to_frame(source.name or "title"))
    else:
        raise InputError(f"Give a path, a pandas DataFrame or an Arrow table, not a {type(source).__name__}.")
    _check_cell_sizes(table)
    return with_nested_columns(table, expected)


def with_nested_columns(table: Table, expected: Expected) -> Table:
    """Adds each struct field that is asked for as `details.colour`."""
    data = table.data
    for name in expected.named:
        outer, *path = name.split(".")
        if path and name not in data.column_names and outer in data.column_names:
            with suppress(pa.ArrowException):
                data = data.append_column(name, pc.struct_field(data[outer], path))
    return replace(table, data=data)


def _read_member(member: Member, expected: Expected, options: ReadOptions) -> Table:
    """Binary formats are known by their first bytes, and text formats by their suffix or first character."""
    content, name, suffix = member.content, member.name, member.path.suffix.lower()
    if content.startswith(ZIP):
        from embedder.tables.formats.workbook import read_workbook  # slow to import

        return read_workbook(content, name, expected, options)
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{name} is an old or password-protected Excel file. Save it as plain .xlsx or CSV.")
    if content.startswith(_PARQUET) or suffix == ".parquet":
        return read_parquet(content, name, member.path)
    text = decoded(content, name, options.encoding)
    opening = "" if suffix in (".csv", ".tsv") else text[:1000].lstrip()[:1]
    if suffix in (".json", ".jsonl", ".ndjson") or opening in ("{", "["):
        return read_json(text, name, expected)
    if text[:1000].lstrip().lower().startswith(("<html", "<table", "<!doctype html")):
        raise InputError(f"{name} is a web page. Open it in a spreadsheet and save it as .xlsx or CSV.")
    if suffix == ".xml" or opening == "<":
        return read_feed(text, name, expected)
    return read_delimited(text, name, expected, options.header)


def _check_cell_sizes(table: Table) -> None:
    for name, column in zip(table.data.column_names, table.data.columns, strict=True):
        if is_text(column.type) and column.nbytes > limits.CELL_CHARACTERS:
            lengths = pc.utf8_length(column.cast(pa.large_string()))
            if (row := pc.index(pc.greater(lengths, limits.CELL_CHARACTERS), True).as_py()) >= 0:
                raise limits.too_long(table.place(row, name) + ",")
