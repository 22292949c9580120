"""Excel's xlsx."""

import logging
import re
import warnings
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from embedder.errors import InputError, listed, quoted, suggestion
from embedder.tables import limits
from embedder.tables.grid import HEAD_ROWS, NumberedRow, best_evidence, table_from_rows, with_content
from embedder.tables.packing import UNPACKING_ERRORS
from embedder.tables.table import Expected, ReadOptions, Table
from embedder.tables.units import is_measure

log = logging.getLogger(__name__)


def read_workbook(content: bytes, name: str, expected: Expected, options: ReadOptions) -> Table:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles that it cannot keep
            workbook = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True)
            sheet = _choose_sheet(workbook, name, expected, options.sheet)
            return table_from_rows(_rows(sheet), name, expected, options.header, exact=False)
    except InputError:
        raise
    except (SyntaxError, LookupError, TypeError, *UNPACKING_ERRORS) as error:
        raise InputError(f"{name} is not a readable workbook ({error}). Open it and save it again.") from None


def _choose_sheet(workbook: openpyxl.Workbook, name: str, expected: Expected, wanted: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if wanted is not None:
        if wanted not in sheets:
            raise InputError(f"{name} has no sheet {quoted(wanted)}. {suggestion(wanted, sheets)}")
        return sheets[wanted]
    visible = {title: sheet for title, sheet in sheets.items() if sheet.sheet_state == "visible"}
    heads = {
        title: head for title, sheet in visible.items() if (head := list(islice(with_content(_rows(sheet)), HEAD_ROWS)))
    }
    if not heads:
        raise InputError(f"{name} is empty. Give a file that has rows.")
    chosen = max(heads, key=lambda title: (best_evidence(heads[title], expected), len(heads[title]) > 1))
    if others := [title for title in heads if title != chosen]:
        log.warning(f"{name}: read sheet {quoted(chosen)} and not {listed(others)}. Choose another with --sheet.")
    return sheets[chosen]


def _rows(sheet: Any) -> Iterator[NumberedRow]:
    # The size that a sheet declares is often wrong, in either direction.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        row = [_value(cell) for cell in cells]
        # Formatting alone can stretch a row to the sheet's far edge.
        while len(row) > limits.COLUMNS and row[-1] is None:
            row.pop()
        yield number, row


def _value(cell: Any) -> object:
    """What the cell shows, where that says more than what it stores."""
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if type(value) not in (int, float):
        return value
    shown = cell.number_format or ""
    if type(value) is int and re.fullmatch(r"00+", shown):  # 007 is stored as 7
        return str(value).zfill(len(shown))
    if type(value) is int and value >= 1e15 and not str(value)[15:].strip("0"):  # Excel keeps only 15 digits
        return float(value)
    if (suffix := re.fullmatch(r'[#0,.\\ ]+"([^"]+)"', shown)) and is_measure(suffix[1]):  # 5 kg is stored as 5
        return f"{value:.4f} {suffix[1]}"
    return value
