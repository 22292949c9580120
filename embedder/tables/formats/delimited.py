"""CSV, TSV and their relatives."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from embedder.errors import InputError
from embedder.tables import limits
from embedder.tables.grid import HEAD_ROWS, NumberedRow, header_evidence, table_from_rows, with_content
from embedder.tables.table import Expected, Table

log = logging.getLogger(__name__)

_SEPARATORS = "\t;,|"
_ONE_COLUMN = "\x1f"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# MovieLens's .dat files: an id and then ::, line after line.
_DOUBLE_COLONS = re.compile(r"(?:[\w-]+::[^\r\n]*\s*){2}")


class _BadQuoteError(InputError):
    pass


def read_delimited(text: str, name: str, expected: Expected, header: bool | None) -> Table:
    previous_limit = csv.field_size_limit(limits.CELL_CHARACTERS)
    try:
        if _DOUBLE_COLONS.match(text):
            rows = _rows(text.replace("::", _ONE_COLUMN), name, _ONE_COLUMN, quoted=False)
            has_names = any(header_evidence(_LINE.match(text)[0].strip().split("::"), expected))  # type: ignore[index]
            return table_from_rows(rows, name, expected, has_names if header is None else header, exact=True)
        separator = _choose_separator(text[: limits.CELL_CHARACTERS], name, expected)
        try:
            return table_from_rows(_rows(text, name, separator), name, expected, header, exact=True)
        except _BadQuoteError:
            if separator not in ("\t", _ONE_COLUMN):
                raise
            # Feeds and plain lists are often written with no quoting at all, and then a quote is just a character.
            return table_from_rows(_rows(text, name, separator, quoted=False), name, expected, header, exact=True)
    finally:
        csv.field_size_limit(previous_limit)


def _rows(text: str, name: str, separator: str, quoted: bool = True, strict: bool = True) -> Iterator[NumberedRow]:
    reader = csv.reader(
        map(re.Match.group, _LINE.finditer(text)),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    number = extra_lines = 0
    try:
        for number, row in enumerate(reader, start=1):
            if strict and reader.line_num > number + extra_lines:
                lines, extra_lines = reader.line_num - number - extra_lines, reader.line_num - number
                # Two inch marks some rows apart look like one quoted cell, which then holds those rows' separators.
                if len(row) > 1 and sum(cell.count(separator) for cell in row) == lines * (len(row) - 1):
                    if separator == "\t":
                        raise _BadQuoteError
                    log.warning(
                        f"{name}, row {number}, has a quoted cell that looks like {lines + 1} rows. Check its quotes."
                    )
            if not (number == 1 and row and row[0].lower().startswith("sep=")):  # Excel's hint, not a row
                yield number, row
    except csv.Error as error:
        where = f"{name}, row {number + 1},"
        if "field limit" in str(error):
            raise limits.too_long(where) from None
        raise _BadQuoteError(
            f'{where} has a stray or unclosed quote. Put the cell in quotes, and double each quote inside it ("").'
        ) from None


def _choose_separator(text: str, name: str, expected: Expected) -> str:
    """The one that reveals the expected column names, or else the one that splits the first rows evenly."""

    def merit(separator: str) -> tuple[tuple[int, int], float, int]:
        head: list[NumberedRow] = []
        with suppress(InputError):
            head.extend(islice(with_content(_rows(text, name, separator, strict=False)), HEAD_ROWS))
        if not head:
            return (0, 0), 0, 0
        width, rows = Counter(len(row) for _, row in reversed(head)).most_common(1)[0]
        evenness = 0.7 if separator == _ONE_COLUMN else rows / len(head) * (width > 1)
        evidence, header_width = max((header_evidence(row, expected), len(row)) for _, row in head)
        if any(evidence):
            return evidence, header_width > 1 or separator == _ONE_COLUMN, header_width
        # Among even splits the earlier separator wins: commas also stand in decimal numbers and in prose.
        return evidence, round(evenness, 1), 0

    # Asked only for column 1 of "Mug, red", we are reading prose: programs put no space after a separator.
    is_prose = expected.named == ("1",) and not re.search(r",(?! )", text[:10_000])
    return max((_SEPARATORS.replace(",", "") if is_prose else _SEPARATORS) + _ONE_COLUMN, key=merit)
