"""New cells in the type of the catalog's column, so that a CSV can update a catalog that came from Parquet."""

import json
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, quoted
from embedder.tables.cells import (
    MIXED,
    as_text,
    cell_text,
    is_list,
    is_number,
    is_text,
    map_distinct,
    mask,
    storable,
    whole,
)
from embedder.tables.numbers import means_blank, parse_numbers
from embedder.tables.table import Table

_TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)


def conformed(table: Table, name: str, kind: pa.DataType | None, decimal: str | None, is_id: bool) -> pa.Array:
    """Of that type, or of a wider one where numbers or ids need it. A new column has no type yet."""
    cells = whole(storable(table.data[name]))
    if kind is None:
        return as_text(cells) if cells.null_count == len(cells) else cells
    if is_text(kind):
        return _texts(whole(table.data[name])).cast(kind)
    if cells.type == kind:
        return cells
    if is_id:
        with suppress(pa.ArrowException):
            if as_text(typed := as_text(cells).cast(kind)).equals(as_text(cells)):
                return typed
        return as_text(cells)
    if is_number(kind):
        return _numbers(table, name, kind, decimal)
    if is_list(kind):
        lists = cells if is_list(cells.type) else map_distinct(as_text(cells), _items, pa.list_(pa.string()))
        with suppress(pa.ArrowException):
            return lists.cast(kind)
        raise _misfit(table, name, int(mask(cells.is_valid()).argmax()), f"lists of {kind.value_type}")
    text = pc.utf8_lower(as_text(cells))
    truths = pa.array(_TRUTHS.values()).take(pc.index_in(text, pa.array(_TRUTHS)))
    if (unreadable := mask(text.is_valid()) & mask(truths.is_null())).any():
        raise _misfit(table, name, int(unreadable.argmax()), "true or false")
    return truths


def _texts(cells: pa.Array) -> pa.Array:
    if is_text(cells.type):
        return cells
    text = as_text(cells)
    is_true = cells.field("number").is_valid() if cells.type == MIXED else is_number(cells.type)
    # As text, the number 1.125 could be read as 1,125. With a fourth decimal it cannot.
    return pc.if_else(is_true, pc.replace_substring_regex(text, r"^(-?[0-9]{1,3}\.[0-9]{3})$", r"\10"), text)


def _items(text: str) -> list[str]:
    """From `a, b`, or from a list as JSON, Python or pandas writes one."""
    if text[0] + text[-1] != "[]":
        return re.split(r"\s*,\s*", text)
    with suppress(ValueError):
        return [cell_text(item) or "" for item in json.loads(text)]
    return ["".join(item) for item in re.findall(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""", text[1:-1])]


def _numbers(table: Table, name: str, kind: pa.DataType, decimal: str | None) -> pa.Array:
    text = as_text(table.data[name])
    if pa.types.is_integer(kind):
        # Not through floats, which would round a long code.
        with suppress(pa.ArrowException):
            return text.cast(kind)
    values, unreadable, units = parse_numbers(table, name, decimal)
    for row in unreadable.tolist():
        if not means_blank(text[row].as_py()):
            raise _misfit(table, name, row, "numbers")
    if any(not unit.is_money for unit in units):
        raise _misfit(table, name, int(mask(pc.match_substring_regex(text, r"[^-+0-9.,\s]")).argmax()), "bare numbers")
    numbers = pa.array(values, mask=np.isnan(values))
    with suppress(pa.ArrowException):
        narrow = numbers.cast(kind)
        if pa.types.is_floating(kind) or as_text(narrow).cast(pa.float64()).equals(numbers):
            return narrow
    return numbers


def _misfit(table: Table, name: str, row: int, holds: str) -> InputError:
    cell = quoted(as_text(table.data[name].slice(row, 1))[0])
    return InputError(
        f"{table.place(row, name)}: the catalog holds {holds} there, not {cell}. Mend it, or train again."
    )


def same(left: pa.Array, right: pa.Array) -> np.ndarray:
    """Cell for cell. Blanks are all alike."""
    if is_number(left.type):
        blank = [mask(pc.is_null(side, nan_is_null=True)) for side in (left, right)]
    else:
        left, right = _plain(left), _plain(right)
        blank = [mask(side.is_null()) for side in (left, right)]
    return mask(pc.equal(left, right)) | (blank[0] & blank[1])


def _plain(cells: pa.Array) -> pa.Array:
    """Text, with the zeros that some programs write after a date taken off."""
    text = as_text(cells)
    for pattern, kept in ((r"[T ](\d\d:\d\d:\d\d)(\.0+)?(Z|\+00:00)?$", r"\1 \2"), (r" 00:00:00$", r"\1")):
        text = pc.replace_substring_regex(text, r"^(\d{4}-\d\d-\d\d)" + pattern, kept)
    return text
