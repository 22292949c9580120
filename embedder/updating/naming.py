"""Which of an update's columns is which of the catalog's."""

import logging
from dataclasses import astuple, replace
from typing import NamedTuple

import pyarrow as pa

from embedder.errors import InputError, counted, listed, quoted
from embedder.tables.columns import USUAL_NAMES, Columns, expected_by
from embedder.tables.products import ids_of
from embedder.tables.table import Expected, Table

log = logging.getLogger(__name__)

_PANDAS_INDEX = "__index_level_0__"


class Named(NamedTuple):
    table: Table
    """With the catalog's names for its columns."""
    ids: pa.Array | None


class Naming:
    def __init__(self, header: Table, known: Columns, request: Columns) -> None:
        self._header, self._known, self._request = header, known, request

    @property
    def expected(self) -> Expected:
        request, names = self._request, [name for name in self._header.data.column_names if not name.isdecimal()]
        by_position = Expected(request.names()).by_position
        named, usual, _ = astuple(expected_by(request, None if by_position else self._known))
        return Expected((*named, *(name for name in names if "." in name and not by_position)), (*usual, *names))

    def apply(self, table: Table, is_whole: bool) -> Named:
        """A whole catalog's columns are found as training finds them."""
        names = {own: name for name in self._header.data.column_names if (own := table.lookup(name))}
        if has_no_header(table) and table.data.num_columns != self._header.data.num_columns:
            names = {}
        id_names: tuple[str, ...] = ()
        for part in USUAL_NAMES:
            wanted = tuple(filter(None, self._known.by_part()[part]))
            given = self._playing(part, wanted, table, names, is_whole)
            if part == "id":
                id_names = given
                if len(given) != len(wanted):
                    names = {own: name for own, name in names.items() if own not in given}
                    continue
            if given and len(given) != len(wanted):
                raise InputError(
                    f"The model has {counted(len(wanted), f'{part} column')}, so give as many with --{part}."
                )
            if given:
                names = {own: name for own, name in names.items() if name not in wanted}
                names |= dict(zip(given, wanted, strict=True))
        others = [own for own in table.data.column_names if own not in (*names, *names.values(), *id_names)]
        data = {own: table.data[own] for own in others} | {name: table.data[own] for own, name in names.items()}
        if _PANDAS_INDEX not in self._known.names():
            data.pop(_PANDAS_INDEX, None)
        return Named(replace(table, data=pa.table(data)), ids_of(table, id_names) if id_names else None)

    def check_named(self, before: Table) -> None:
        catalog = self._header.data.column_names
        is_like_catalog = before.data.num_columns == len(catalog)
        flagged = {before.find(name) for name in self._request.names()}
        unnamed = [name for name in before.data.column_names if name not in flagged]
        if has_no_header(before) and unnamed and not (is_like_catalog and set(unnamed) <= set(catalog)):
            raise InputError(
                f"{before.name} has no header, so column {unnamed[-1]} could be anything. "
                f"Add a header with the catalog's names ({listed(catalog)}), and give --header."
            )

    def no_ids(self, table: Table) -> InputError:
        if any(self._known.id):
            return InputError(
                f"{table.name} lacks the model's column {listed(self._known.id)}. Add it, or name it with --id."
            )
        return InputError(
            f"The model's ids are row numbers. Name the column of {table.name} that holds them with --id."
        )

    def _playing(
        self, part: str, wanted: tuple[str, ...], table: Table, names: dict[str, str], is_whole: bool
    ) -> tuple[str, ...]:
        if given := tuple(table.find(name) for name in self._request.by_part()[part] if name):
            return given
        if wanted and set(wanted) <= set(names.values()):
            return tuple(own for name in wanted for own in names if names[own] == name)
        if len(wanted) != 1 and part != "id":
            return ()
        # In a file of a few columns, `sku` or `type` may well be something else than the model's id or group.
        is_safe = len(wanted) == 1 and (is_whole or part in ("title", "language"))
        for name in USUAL_NAMES[part] if is_safe else (part,):
            if (own := table.lookup(name)) and own not in names:
                if wanted:
                    log.info(f"{table.name}: column {quoted(own)} is taken for the {part}.")
                return (own,)
        return ()


def has_no_header(table: Table) -> bool:
    return table.data.column_names == [str(position + 1) for position in range(table.data.num_columns)]


def present_in(known: Columns, table: Table) -> Columns:
    own = table.data.column_names
    return Columns(**{part: tuple(name for name in names if name in own) for part, names in known.by_part().items()})
