"""A table that remembers where each row came from, so that a message can point at it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from embedder.errors import InputError, quoted, suggestion
from embedder.tables.cells import as_mixed, name_key

FIELDS = "\0"
"""A column that lists, one to a line, the fields that each JSON or XML record has. An absent one is not a blank."""


@dataclass(frozen=True)
class ReadOptions:
    """For what a file cannot say about itself. None means: work it out."""

    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    decimal: str | None = None

    @staticmethod
    def of(options: Mapping[str, Any]) -> "ReadOptions":
        known = vars(ReadOptions())
        for name in options.keys() - known.keys():
            parts = ("id", "title", "group", "language", "classify", "regress", "pair_by")
            raise InputError(f"There is no option {quoted(name)}. {suggestion(name, [*parts, *known])}")
        if options.get("decimal") not in (None, ".", ","):
            raise InputError(f"The decimal mark is . or , and not {quoted(options['decimal'])}.")
        return ReadOptions(**options)


@dataclass(frozen=True)
class Expected:
    """Column names that would mark a row as the header."""

    named: tuple[str, ...] = ()
    """By the user. A number is a position, from 1."""
    usual: tuple[str, ...] = ()
    fields: bool = False
    """Whether records are to come with a FIELDS column."""

    @property
    def by_position(self) -> bool:
        return bool(self.named) and all(name.isdecimal() for name in self.named)


@dataclass(frozen=True)
class Table:
    data: pa.Table
    rows: np.ndarray
    """Each row's number in its file, as a spreadsheet would show it."""
    sources: tuple[str, ...]
    starts: tuple[int, ...] = (0,)
    """The first row from each source."""

    @staticmethod
    def numbered(data: pa.Table, source: str) -> "Table":
        return Table(data, np.arange(1, len(data) + 1), (source,))

    @property
    def name(self) -> str:
        return self.sources[0] + (f" and {len(self.sources) - 1} more" if len(self.sources) > 1 else "")

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, row: int, column: str | None = None) -> str:
        source = self.sources[np.searchsorted(self.starts, row, side="right") - 1]
        return f"{source}, row {self.rows[row]}" + (f", column {quoted(column)}" if column else "")

    def examples(self, rows: np.ndarray, values: pa.Array | None = None) -> str:
        shown = [
            (self.place(row) if len(self.sources) > 1 else f"row {self.rows[row]}")
            + ("" if values is None or not values[row].is_valid else f": {quoted(values[row].as_py())}")
            for row in rows[:3].tolist()
        ]
        return "(" + "; ".join(shown + ["…"] * (len(rows) > 3)) + ")"

    def keep(self, kept: np.ndarray) -> "Table":
        if kept.all():
            return self
        starts = tuple(int(kept[:start].sum()) for start in self.starts)
        return Table(self.data.filter(kept), self.rows[kept], self.sources, starts)

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """A column keeps its name where the new one is taken."""
        now = self.data.column_names
        for old, new in names.items():
            if new != old and new not in now:
                now[now.index(old)] = new
        return replace(self, data=self.data.rename_columns(now))

    def lookup(self, name: str) -> str | None:
        """The column of that name, whatever its case, spacing and punctuation."""
        names = self.data.column_names
        if name in names:
            return name
        matches = [column for column in names if name_key(column) == name_key(name)]
        if len(matches) > 1:
            raise InputError(
                f"{self.name} has columns {quoted(matches[0])} and {quoted(matches[1])}. "
                f"Either could be {quoted(name)}: name the one you mean exactly."
            )
        return matches[0] if matches else None

    def find(self, name: str) -> str:
        """As `lookup`, but a number is a position, and an unknown name is an error."""
        names = self.data.column_names
        if found := self.lookup(name):
            return found
        if name.isdecimal() and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        raise InputError(f"{self.name} has no column {quoted(name)}. {suggestion(name, names)}")


def stacked(tables: Sequence[Table]) -> Table:
    """One table after another. Columns are matched by name; their types may differ."""
    if len(tables) == 1:
        return tables[0]
    spellings = {name_key(name): name for table in reversed(tables) for name in table.data.column_names}
    renamed = [table.renamed({n: spellings[name_key(n)] for n in table.data.column_names}).data for table in tables]
    types: dict[str, set[pa.DataType]] = {}
    for column in (column for data in renamed for column in data.schema if column.type != pa.null()):
        types.setdefault(column.name, set()).add(column.type)
    as_one = {name for name, seen in types.items() if len(seen) > 1 and not seen <= {pa.int64(), pa.float64()}}
    unified = [
        pa.table({n: as_mixed(data[n]) if n in as_one else data[n] for n in data.column_names}) for data in renamed
    ]
    offsets = np.cumsum([0, *map(len, tables)])
    return Table(
        pa.concat_tables(unified, promote_options="permissive"),
        np.concatenate([table.rows for table in tables]),
        tuple(source for table in tables for source in table.sources),
        tuple(int(offset + start) for table, offset in zip(tables, offsets, strict=False) for start in table.starts),
    )


def distinct_names(names: Sequence[object]) -> list[str]:
    """Tidy column names. A blank one becomes its position, and a repeated one gains it."""
    tidy: dict[str, None] = {}
    for position, raw in enumerate(names, start=1):
        name = " ".join(str("" if raw is None else raw).replace("\ufeff", "").split()) or str(position)
        while name in tidy:
            name = f"{name} ({position})"
        tidy[name] = None
    return list(tidy)
