"""Parquet tables in pieces that one worker can read on its own, so that no process holds a whole catalog."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from typing import NamedTuple

from embedder.locations import Location, explaining, locate
from embedder.tables.columns import Columns, expected_by
from embedder.tables.formats.parquet import count_rows, read_parquet_rows
from embedder.tables.packing import parquet_parts
from embedder.tables.reader import Source, with_nested_columns
from embedder.tables.table import Table

_MOST_ROWS = 50_000


class Shard(NamedTuple):
    file: Location
    inner: PurePosixPath
    """Its path within its folder, which may stand for columns."""
    rows: range
    before: int
    """The number of rows in all the shards before it."""

    def read(self, columns: Columns, remembered: Columns | None = None, only_named: bool = True) -> Table:
        expected = expected_by(columns, remembered)
        with explaining("read", self.file), self.file.files.open_input_file(self.file.path) as file:
            table = read_parquet_rows(file, self.file.name, self.inner, self.rows, expected.named if only_named else ())
        return with_nested_columns(table, expected)


def shards_of(sources: Sequence[Source]) -> list[Shard] | None:
    """None unless every source is a Parquet file or a folder of them. Only the files' footers are read."""
    files: list[tuple[Location, PurePosixPath]] = []
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            return None
        place = locate(source)
        with explaining("read", place):
            if place.is_folder():
                files += [(place / part, part) for part in parquet_parts(place)]
            elif place.path.lower().endswith(".parquet"):
                files.append((place, PurePosixPath()))
            else:
                return None
    shards, before = [], 0
    with ThreadPoolExecutor() as pool:
        for (file, inner), count in zip(files, pool.map(_rows_in, (file for file, _ in files)), strict=True):
            pieces = -(-count // _MOST_ROWS)
            for piece in range(pieces):
                rows = range(count * piece // pieces, count * (piece + 1) // pieces)
                shards.append(Shard(file, inner, rows, before + rows.start))
            before += count
    return shards or None


def _rows_in(place: Location) -> int:
    with explaining("read", place), place.files.open_input_file(place.path) as file:
        return count_rows(file, place.name)
