"""Which rows of a column pass a condition. Cells are read as a person would: `$1,299.00` is a number."""

import operator
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, listed, quoted
from embedder.tables.cells import as_prose, is_list, is_number, label_keys, mask, whole
from embedder.tables.conditions import ORDERINGS, Condition
from embedder.tables.numbers import Numbers, parse_number, parse_numbers
from embedder.tables.table import Table

_COMPARISONS = dict(zip(ORDERINGS, (operator.lt, operator.le, operator.gt, operator.ge), strict=True))
_ISO_DATE = r"^[0-9]{4}-(0[1-9]|1[0-2])(-([0-2][0-9]|3[01])([T ][0-9:.]+.*)?)?$"
# Leading zeros, or more digits than a float holds, mark a code and no quantity.
_CODE = r"^0[0-9]|[0-9]{16}"


class ColumnFilter:
    """Keeps what it has parsed, for the next condition on the same column. With `verbatim`, as for ids, = is exact."""

    def __init__(self, table: Table, name: str, decimal: str | None = None, verbatim: bool = False) -> None:
        cells = whole(table.data[name])
        self._name, self._decimal, self._verbatim, self._rows = name, decimal, verbatim, len(cells)
        # A cell that is a list passes if any of its items does.
        self._owners = pc.list_parent_indices(cells).to_numpy() if is_list(cells.type) else None
        self._cells = cells if self._owners is None else pc.list_flatten(cells)
        rows = table.rows if self._owners is None else table.rows[self._owners]
        self._table = Table(pa.table({name: self._cells}), rows, (table.name,))

    def passing(self, condition: Condition) -> np.ndarray:
        values = [value for value in condition.values if value.strip()]
        if condition.operator in ORDERINGS:
            passed = self._by_row(self._ordered(condition.operator, condition.values[0]))
        elif condition.operator == "~":
            passed = self._by_row(self._containing(condition.values[0]))
        else:
            passed = self._by_row(self._equal(values))
            if len(values) < len(condition.values):
                passed |= ~self._by_row(mask(self._texts.is_valid()))
        return ~passed if condition.negated else passed

    def examples(self) -> str:
        return listed(self._texts.dictionary[:6].to_pylist(), 5) or "blank"

    def _by_row(self, passed: np.ndarray) -> np.ndarray:
        return passed if self._owners is None else np.bincount(self._owners[passed], minlength=self._rows) > 0

    @cached_property
    def _texts(self) -> pa.DictionaryArray:
        return as_prose(self._cells).dictionary_encode()

    @cached_property
    def _codes(self) -> np.ndarray:
        return self._texts.indices.fill_null(-1).to_numpy()

    def _by_cell(self, distinct: pa.Array) -> np.ndarray:
        return np.append(mask(distinct), False)[self._codes]

    @cached_property
    def _keys(self) -> pa.Array:
        return label_keys(self._texts.dictionary)

    @cached_property
    def _dates(self) -> pa.Array:
        """Null where a text is no date."""
        texts = self._texts.dictionary
        spaced = pc.replace_substring(texts, "T", " ", max_replacements=1)
        return pc.if_else(pc.match_substring_regex(texts, _ISO_DATE), spaced, None)

    @cached_property
    def _numbers(self) -> Numbers:
        return parse_numbers(self._table, self._name, self._decimal, either_mark=True)

    def _equal(self, values: list[str]) -> np.ndarray:
        if is_number(self._cells.type):
            passed = np.zeros(len(self._cells), bool)
            for value in values:
                is_long = pa.types.is_integer(self._cells.type) and re.fullmatch(r"[0-9]{16,18}", value)
                passed |= mask(pc.equal(self._cells, int(value))) if is_long else self._compared(operator.eq, value)
            return passed
        if self._verbatim:
            return mask(pc.is_in(self._cells, pa.array(values, self._cells.type)))
        wanted = label_keys(as_prose(pa.array(values, pa.large_string())))
        passed = self._by_cell(pc.is_in(self._keys, wanted))
        for value in values:
            if re.match(_ISO_DATE, value):
                passed |= self._by_cell(pc.starts_with(self._dates, value.replace("T", " ", 1)))
            elif parse_number(value) and not re.search(_CODE, value):
                with suppress(InputError):
                    is_code = self._by_cell(pc.match_substring_regex(self._texts.dictionary, _CODE))
                    passed |= self._compared(operator.eq, value) & ~is_code
        return passed

    def _containing(self, value: str) -> np.ndarray:
        texts = pc.utf8_normalize(self._texts.dictionary, "NFKC")
        return self._by_cell(pc.match_substring(texts, unicodedata.normalize("NFKC", value), ignore_case=True))

    def _ordered(self, sign: str, value: str) -> np.ndarray:
        if not re.match(_ISO_DATE, value):
            return self._compared(_COMPARISONS[sign], value)
        dates = self._dates
        if self._by_cell(dates.is_valid()).sum() < (self._codes >= 0).sum() / 2:
            raise InputError(
                f"Column {quoted(self._name)} holds no dates written as 2026-01-31, but {self.examples()}."
            )
        # Cut to the value's length, so that <=2026-01-31 takes in all of that day.
        cut = pc.utf8_slice_codeunits(dates, 0, len(value))
        compare = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}[sign]
        return self._by_cell(compare(cut, value.replace("T", " ", 1)))

    def _compared(self, compare: Callable[[np.ndarray, float], np.ndarray], value: str) -> np.ndarray:
        if (parsed := parse_number(value)) is None:
            raise InputError(
                f"The filter compares column {quoted(self._name)} with {quoted(value)}, which is no clear number. "
                "Write it as in 1299.5, or a date as in 2026-01-31, and give each condition as a filter of its own."
            )
        (number, unit), (values, unreadable, units) = parsed, self._numbers
        if len(unreadable) > np.count_nonzero(values == values):
            raise InputError(f"Column {quoted(self._name)} holds no numbers to compare, but {self.examples()}.")
        own = next(iter(units), None)
        if unit and own and unit.kind == own.kind:
            number = round(number * unit.size / (own.size if len(units) == 1 else 1), 9)
            values = values.round(9)
        elif (unit and (own or not unit.is_money)) or len(units) > 1:
            raise InputError(
                f"The filter's {quoted(value)} cannot be compared with column {quoted(self._name)}, which holds "
                f"{self.examples()}. Write the value as those are written."
            )
        # A narrow float such as 19.99 is not the wide float 19.99.
        return compare(values, float(np.float32(number)) if self._cells.type == pa.float32() else number)
