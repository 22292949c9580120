"""A file of ratings, purchases or views."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, counted, quoted
from embedder.tables.cells import as_text, mask
from embedder.tables.conditions import Condition
from embedder.tables.filters import ColumnFilter
from embedder.tables.numbers import parse_numbers
from embedder.tables.reader import Source, read_table
from embedder.tables.table import ReadOptions, Table
from recsys.tables.columns import USUAL_NAMES, EventColumns, find_column, ids_in, is_headerless, need_column
from recsys.tables.times import as_times

log = logging.getLogger(__name__)

# What databases and pandas write for a guest. Taken for an id, it would make one customer of them all.
_NO_ONE = pa.array(["NULL", "null", "NaN", "nan", "NA", "N/A", "#N/A", "None", "\\N"], pa.large_string())
_TIME = r"\d{8}|\d+[-/.]\d+[-/.]\d"


class Log(NamedTuple):
    users: pa.Array
    items: pa.Array
    ratings: np.ndarray | None
    times: np.ndarray
    columns: EventColumns
    time_format: str | None
    name: str


def read_log(
    source: Source, request: EventColumns, where: Sequence[Condition], time_format: str | None, options: ReadOptions
) -> Log:
    table = read_table(source, request.expected(), options)
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows. Give a file with one event a row.")
    columns = _resolve(table, request)
    table = _identified(_passing(table, where, options.decimal), columns)
    users, items = (ids_in(table, name or "") for name in (columns.user, columns.item))
    ratings = as_ratings(table, columns.rating, options.decimal) if columns.rating else None
    times, time_format = as_times(table, columns.time, time_format) if columns.time else (np.zeros(len(table)), None)
    return Log(users, items, ratings, times, columns, time_format, table.name)


def as_ratings(table: Table, column: str, decimal: str | None, may_be_blank: bool = False) -> np.ndarray:
    values, unreadable, _ = parse_numbers(table, column, decimal)
    if len(bad := unreadable if may_be_blank else np.flatnonzero(~(np.abs(values) < 1e30))):
        cell = as_text(table.data[column])[int(bad[0])]
        cause = f"{quoted(cell)} is not a number" if cell.is_valid else "the rating is blank"
        raise InputError(
            f"{table.place(bad[0], column)}: {cause} ({counted(len(bad), 'such row')}). "
            "Mend it, or give --rating '' to use no ratings."
        )
    return values


def _resolve(table: Table, request: EventColumns) -> EventColumns:
    positions = {}
    if is_headerless(table) and request.user in (None, "1") and request.item in (None, "2"):
        # MovieLens's order, unless the third column is plainly a time.
        is_time = table.lookup("3") and re.match(_TIME, as_text(table.data["3"][:1])[0].as_py() or "")
        positions = {"user": "1", "item": "2"} | ({"time": "3"} if is_time else {"rating": "3", "time": "4"})
    found = {
        part: find_column(table, vars(request)[part], *names, positions.get(part))
        for part, names in USUAL_NAMES.items()
    }
    for part in ("rating", "time"):
        if vars(request)[part] is None and list(found.values()).count(found[part]) > 1:
            found[part] = ""
    if need_column(table, found["user"], "user", "--user") == need_column(table, found["item"], "item", "--item"):
        raise InputError(f"Column {quoted(found['user'])} cannot be both the user and the item. Name one of each.")
    return EventColumns(**found)


def _passing(table: Table, where: Sequence[Condition], decimal: str | None) -> Table:
    passed = np.ones(len(table), bool)
    for condition in where:
        own = ColumnFilter(table, column := table.find(condition.column), decimal).passing(condition)
        if blank := int(np.sum(~own & mask(as_text(table.data[column]).is_null()))):
            log.warning(
                f"{table.name}: {quoted(column)} is blank in {counted(blank, 'row')}, which --where leaves out. "
                "If only an order's first line has it, filter on another column, or fill it down."
            )
        passed &= own
    if not passed.any():
        raise InputError(f"No row of {table.name} passes --where. Loosen it.")
    if where:
        log.info(f"{table.name}: --where left out {counted(int((~passed).sum()), 'row')} of {len(table):,}.")
    return table.keep(passed)


def _identified(table: Table, columns: EventColumns) -> Table:
    for column, who in ((columns.user, "user"), (columns.item, "item")):
        cells = as_text(table.data[column])
        missing = mask(cells.is_null()) | mask(pc.is_in(cells, _NO_ONE))
        if missing.all():
            raise InputError(f"{table.name}: column {quoted(column)} is empty. Name another with --{who}.")
        if len(rows := np.flatnonzero(missing)):
            log.warning(f"{table.name}: skipped {counted(len(rows), 'row')} with no {who} {table.examples(rows)}.")
        table = table.keep(~missing)
    return table
