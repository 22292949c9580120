"""Numbers as shops write them. The decimal mark and the unit are decided once for a whole column."""

import logging
import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import regex

from embedder.errors import InputError, counted, quoted
from embedder.tables.cells import MIXED, as_prose, cell_text, is_number, mask, whole
from embedder.tables.table import Table
from embedder.tables.units import CURRENCY, Unit, unit_named

log = logging.getLogger(__name__)

_CELL = regex.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<currency>{CURRENCY})? ?(?P<open>\()?(?P<sign>[-+])?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)(?:[.,/]--?|\.|(?P<sign>-))? ?"
    r"(?P<unit>[^\d()*]{1,16}|(?:out of |/ ?)\d+[^\d()*]{0,8})?(?(open)\))(?: ?\*+)?"
)
# Thousands come in threes, or as in India: 1,00,000.
_FORMS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?P<gap>[{gap} '])(\d{{2,3}}(?P=gap))*\d{{3}})([{mark}]\d+)?([eE][-+]?\d+)?")
    for mark, gap in ((".", ","), (",", "."))
}
_MEANS_BLANK = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "?"}


class _Cell(NamedTuple):
    digits: str
    unit: Unit | None
    readings: dict[str, float]
    """The value under each decimal mark that fits."""


class Numbers(NamedTuple):
    values: np.ndarray
    unreadable: np.ndarray
    """The rows whose cells hold something other than a number."""
    units: frozenset[Unit] = frozenset()
    """If there are several, the values are in grams, millilitres or millimetres."""


def as_numbers(table: Table, column: str, decimal: str | None = None) -> np.ndarray:
    """Floats, with NaN for a blank. Cells that are not numbers are also NaN, and are reported."""
    values, unreadable, _ = parse_numbers(table, column, decimal)
    if len(unreadable):
        text = as_prose(table.data[column])
        examples = table.examples(unreadable, text)
        words = sum(not means_blank(cell) for cell in text.take(unreadable).to_pylist())
        if words > np.count_nonzero(~np.isnan(values)):
            raise InputError(
                f"{table.name}: most cells of column {quoted(column)} are not numbers {examples}. "
                "Mend them, or use --classify if they are labels."
            )
        log.warning(
            f"{table.name}: in column {quoted(column)}, {counted(len(unreadable), 'cell')} could not be read "
            f"as a number and counted as blank {examples}."
        )
    return values


def parse_numbers(table: Table, column: str, decimal: str | None = None, either_mark: bool = False) -> Numbers:
    """With `either_mark`, a cell that can be read in only one way is read so, whatever the other cells' mark."""
    cells = whole(table.data[column])
    if is_number(cells.type):
        values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return Numbers(np.where(np.isinf(values), np.nan, values), np.flatnonzero(np.isinf(values)))
    distinct = as_prose(cells).dictionary_encode()
    texts, codes = distinct.dictionary.to_pylist(), distinct.indices.fill_null(-1).to_numpy()
    parsed_texts = [_parsed(text) for text in texts]
    if cells.type == MIXED:
        true = cells.field("number").dictionary_encode()
        codes = np.where(mask(true.is_valid()), len(texts) + true.indices.fill_null(0).to_numpy(), codes)
        texts += [cell_text(value) for value in true.dictionary.to_pylist()]
        parsed_texts += [_Cell("", None, {".": value, ",": value}) for value in true.dictionary.to_pylist()]
    parsed = {code: cell for code in np.unique(codes[codes >= 0]).tolist() if (cell := parsed_texts[code])}

    def refusal(first: int, second: int | None, cause: str) -> InputError:
        other = (
            "" if second is None else f" and {quoted(texts[second])} in row {table.rows[np.argmax(codes == second)]}"
        )
        return InputError(
            f"{table.place(int(np.argmax(codes == first)), column)}: {quoted(texts[first])}{other} {cause}"
        )

    needs = {mark: code for code, cell in reversed(parsed.items()) if len(cell.readings) == 1 for mark in cell.readings}
    doubtful = next((code for code, cell in parsed.items() if _is_doubtful(cell)), -1)
    if decimal is None and len(needs) == 2 and (doubtful >= 0 or not either_mark):
        raise refusal(
            needs["."], needs[","], "use different decimal marks. Mend one, or give --decimal . or --decimal ,"
        )
    mark = decimal or next(iter(needs), None) or _mark_without_proof(list(parsed.values()))
    if mark is None:
        raise refusal(doubtful, None, "could have a decimal or a thousands mark. Give --decimal . or --decimal ,")
    if doubtful >= 0 and not (decimal or needs):
        reading = cell_text(parsed[doubtful].readings[mark])
        log.warning(refusal(doubtful, None, f"is read as {reading}. If that mark is decimal, give --decimal."))

    # A bare number beside prices is a price, but beside "2 kg" it could be grams or kilograms.
    kinds = {cell.unit.kind if cell.unit else None: code for code, cell in reversed(parsed.items())}
    if any(cell.unit and cell.unit.is_money for cell in parsed.values()) or _has_one_unit(list(parsed.values())):
        kinds.pop(None, None)
    if len(kinds) > 1:
        first, second = sorted(kinds.values())[:2]
        raise refusal(first, second, "are in units that cannot be converted. Put the whole column in one unit.")

    by_code = np.full(len(texts) + 1, np.nan)
    converts = not _has_one_unit(list(parsed.values()))
    for code, cell in parsed.items():
        otherwise = next(iter(cell.readings.values())) if either_mark else np.nan
        by_code[code] = cell.readings.get(mark, otherwise) * (cell.unit.size if cell.unit and converts else 1)
    values = np.where(np.isinf(by_code), np.nan, by_code)[codes]
    units = frozenset(cell.unit for cell in parsed.values() if cell.unit)
    return Numbers(values, np.flatnonzero(np.isnan(values) & mask(distinct.is_valid())), units)


def parse_number(text: str) -> tuple[float, Unit | None] | None:
    """One number on its own, as in a filter. A point is decimal, and so is a comma that cannot mark thousands."""
    if (cell := _parsed(text)) is None or (_is_doubtful(cell) and "," in cell.digits):
        return None
    return next(iter(cell.readings.values())), cell.unit


def means_blank(text: str) -> bool:
    return text.casefold() in _MEANS_BLANK


def _parsed(text: str) -> _Cell | None:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'").replace("٫", ".").replace("٬", ",")
    if len(text) > 64 or not (match := _CELL.fullmatch(text)):
        return None
    digits = match["digits"]
    sign = -1 if match["open"] or "-" in match.captures("sign") else 1
    readings = {
        mark: sign * float(digits.replace(form["gap"] or " ", "").replace(",", "."))
        for mark, pattern in _FORMS.items()
        if (form := pattern.fullmatch(digits))
    }
    return _Cell(digits, unit_named(match["currency"], match["unit"]), readings) if readings else None


def _is_doubtful(cell: _Cell) -> bool:
    return len(set(cell.readings.values())) > 1


def _has_one_unit(cells: list[_Cell]) -> bool:
    return len({cell.unit for cell in cells}) <= 1


def _mark_without_proof(cells: list[_Cell]) -> str | None:
    """For a column in which every mark is followed by exactly three digits, as in 1,599."""
    doubtful = [cell for cell in cells if _is_doubtful(cell)]
    marks = {cell.digits[-4] for cell in doubtful}
    if len(marks) != 1:
        return None if marks else "."
    # Prices have no thousandths. Nor would a writer who puts 87, not 87.000, put 1.250 for 1.25.
    priced = any(cell.unit and cell.unit.has_no_thousandths for cell in doubtful)
    has_bare = any(cell.digits.isdecimal() for cell in cells)
    padded = has_bare and any(cell.digits.endswith("0") and not cell.unit for cell in doubtful)
    return {".": ",", ",": "."}[marks.pop()] if priced or padded else None
