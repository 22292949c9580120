"""Rows of cells, from a text file or a sheet, to a table: finds the header and checks each row against it."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from embedder.errors import EmptyFileError, InputError, counted
from embedder.tables import limits
from embedder.tables.cells import name_key, typed_array
from embedder.tables.table import Expected, Table, distinct_names, stacked

log = logging.getLogger(__name__)

Row = Sequence[object]
NumberedRow = tuple[int, Row]
HEAD_ROWS = 50
_ROWS_AT_ONCE = 20_000
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_EMPTY = re.compile(r"\s*+([-=_*]{3,}\s*)?")


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row)


def with_content(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Leaves out empty rows, and rules such as `-----`."""
    for numbered in rows:
        for cell in numbered[1]:
            if not _EMPTY.fullmatch(cell) if isinstance(cell, str) else cell is not None:
                yield numbered
                break


def header_evidence(row: Row, expected: Expected) -> tuple[int, int]:
    """How many of the user's column names, and of the usual ones, the row holds."""
    keys = {name_key(cell) for cell in row[: limits.COLUMNS] if isinstance(cell, str) and len(cell) < 200}
    named = {name_key(name) for name in expected.named if not name.isdecimal()}
    return len(keys & named), len(keys & {name_key(name) for name in expected.usual if not name.isdecimal()})


def best_evidence(head: Sequence[NumberedRow], expected: Expected) -> tuple[int, int]:
    return max((header_evidence(row, expected) for _, row in head), default=(0, 0))


def table_from_rows(
    rows: Iterable[NumberedRow], name: str, expected: Expected, header: bool | None, exact: bool
) -> Table:
    """With `exact`, a row must have as many cells as the header; sheets leave trailing blanks out."""
    rows = with_content(rows)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise EmptyFileError(f"{name} is empty. Give a file that has rows.")
    start, has_header = _locate_header(head, expected, header)
    if start:
        log.info(f"{name}: skipped {counted(start, 'row')} above the table, which starts at row {head[start][0]}.")
    if not has_header and header is None:
        log.info(f"{name} seems to have no header, so its first row is read as data. If it has one, give --header.")
    first = head[start][1]
    # A sheet's rows end at their last filled cell, so its width is that of its widest row.
    width = len(first) if exact else max(len(row) for _, row in head[start:])
    limits.check_columns(name, width)
    names = distinct_names([*first, *[None] * (width - len(first))] if has_header else [None] * width)
    least = max(position for position, cell in enumerate(first, start=1) if not is_blank(cell)) if exact else 0
    body: Iterator[NumberedRow] = chain(head[start + has_header :], rows)
    if has_header and filled(first) > 1:
        body = _without_repeats(body, first, name)
    parts = [_part([], names, least, name)]
    while len(part := _part(islice(body, _ROWS_AT_ONCE), names, least, name)):
        parts.append(part)
    table = stacked(parts[1:] or parts)
    return Table(table.data, table.rows, (name,))


def _locate_header(head: list[NumberedRow], expected: Expected, header: bool | None) -> tuple[int, bool]:
    """Where the table starts, and whether that row is a header."""
    widths = [filled(row) for _, row in head]
    usual_width = Counter(reversed(widths)).most_common(1)[0][0]
    evidence = [header_evidence(row, expected) for _, row in head]
    best = max(range(len(head)), key=lambda n: (evidence[n], widths[n], -n))
    named, usual = evidence[best]
    # One usual name may also be a product called "Name", or a note such as "Name,ACME" above the table.
    leads = best == 0 or (
        not expected.by_position and (max(widths[:best]) < widths[best] or (usual_width == 1 and best < 4))
    )
    above_a_table = best == 0 and widths[0] < usual_width and any(w < usual_width for w in widths[1:2])
    if header is not False and (named or usual > 1 or (usual and leads and not above_a_table)):
        return best, True
    if header is False or (header is None and expected.by_position):
        # Without a header, only a row with no separator at all is safely a note.
        return next(n for n, (_, row) in enumerate(head) if len(row) > 1 or usual_width == 1), False
    start = next(n for n, width in enumerate(widths) if width >= min(usual_width, max(2, usual_width - 1)))
    return start, bool(header) or not _is_all_numbers(head[start][1])


def _is_all_numbers(row: Row) -> bool:
    """But for 0, 1, 2, which pandas writes as the names of columns that have none."""
    cells = [str(cell).strip() for cell in row]
    return cells != list(map(str, range(len(row)))) and len(row) > 1 and all(map(_NUMBER.fullmatch, cells))


def _without_repeats(rows: Iterable[NumberedRow], header: Row, name: str) -> Iterator[NumberedRow]:
    """Files that were joined end to end have their header again and again."""
    repeats = []
    for numbered in rows:
        if numbered[1] == header:
            repeats.append(numbered[0])
        else:
            yield numbered
    if repeats:
        log.info(f"{name}: skipped {counted(len(repeats), 'row')} repeating the header, from row {repeats[0]}.")


def _part(chunk: Iterable[NumberedRow], names: list[str], least: int, source: str) -> Table:
    # One flat list: were the rows kept, the garbage collector would spend half the time looking through them.
    width, numbers, cells = len(names), [], list[object]()
    for number, row in chunk:
        if len(row) != width:
            if len(row) < least or filled(row[width:]):
                quotes = "; a cell that contains the separator needs double quotes around it" if least else ""
                raise InputError(
                    f"{source}, row {number}, has {counted(len(row), 'cell')} where the table has {width}. "
                    f"Mend or remove the row{quotes}."
                )
            row = [*row[:width], *[None] * (width - len(row))]
        numbers.append(number)
        cells += row
    data = pa.table([typed_array(cells[column::width]) for column in range(width)], names)
    return Table(data, np.array(numbers, np.int64), (source,))
