"""Parquet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import PurePath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from embedder.errors import InputError
from embedder.tables import limits
from embedder.tables.cells import is_text, name_key
from embedder.tables.table import Table, distinct_names

_BATCH_ROWS = 10_000


def read_parquet(content: bytes, name: str, path: PurePath) -> Table:
    with _readable(name):
        return Table.numbered(_with_partitions(_checked_read(content, name), path), name)


def count_rows(source: pa.NativeFile, name: str) -> int:
    with _readable(name):
        return pq.read_metadata(source).num_rows


def read_parquet_rows(source: pa.NativeFile, name: str, path: PurePath, rows: range, wanted: Sequence[str]) -> Table:
    """Holds little more than those rows at any time. With `wanted`, other columns may be left out."""
    with _readable(name):
        file = pq.ParquetFile(source, pre_buffer=False, buffer_size=2**20)
        keys = {name_key(part) for column in wanted for part in (column, column.partition(".")[0])}
        columns = [own for own in file.schema_arrow.names if name_key(own) in keys] or None
        ends = np.cumsum([0, *(file.metadata.row_group(n).num_rows for n in range(file.num_row_groups))])
        first, last = (int(np.searchsorted(ends, row, "right")) - 1 for row in (rows.start, rows.stop - 1))
        batches, start = [], int(ends[first])
        for batch in file.iter_batches(_BATCH_ROWS, range(first, last + 1), columns):
            if start + len(batch) > rows.start:
                batches.append(batch[max(0, rows.start - start) : rows.stop - start])
            if (start := start + len(batch)) >= rows.stop:
                break
        data = pa.Table.from_batches(batches)
        data = _finished(data.columns, data.column_names, file, rows)
        return Table(_with_partitions(data, path), np.arange(rows.start, rows.stop) + 1, (name,))


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError, JSONDecodeError, KeyError) as error:
        raise InputError(f"{name} is not a readable Parquet file ({error}). Copy or export it again.") from None


def _with_partitions(data: pa.Table, path: PurePath) -> pa.Table:
    """The folders in `path` may stand for columns, as in `group=Shoes/part-0.parquet`."""
    for column, equals, text in (unquote(folder).partition("=") for folder in path.parts[:-1]):
        if equals and column not in data.column_names:
            value = None if text == "__HIVE_DEFAULT_PARTITION__" else text
            data = data.append_column(column, pa.repeat(pa.scalar(value, pa.large_string()), len(data)))
    return data


def _checked_read(content: bytes, name: str) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    metadata = file.metadata
    limits.check_columns(name, len(file.schema_arrow))
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    values = sum(group.column(number).num_values for group in groups for number in range(group.num_columns))
    limits.check_unpacked_size(name, len(content), max(4 * values, sum(group.total_byte_size for group in groups)))
    # One long text repeated in every row is stored once, so text is measured before it is spelled out.
    texts = [column.name for column in file.schema_arrow if is_text(column.type)]
    data = pq.ParquetFile(pa.BufferReader(content), read_dictionary=texts).read()
    coded = [pa.types.is_dictionary(column.type) and is_text(column.type.value_type) for column in data.columns]
    chunks = [
        chunk for column, is_coded in zip(data.columns, coded, strict=True) if is_coded for chunk in column.chunks
    ]
    spelled = sum(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in chunks)
    limits.check_unpacked_size(name, len(content), spelled)
    columns = [c.cast(pa.large_string()) if is_coded else c for c, is_coded in zip(data.columns, coded, strict=True)]
    return _finished(columns, data.column_names, file, range(len(data)))


def _finished(columns: list[pa.ChunkedArray], names: list[str], file: pq.ParquetFile, rows: range) -> pa.Table:
    # pandas stores an index of consecutive numbers, which may well be the ids, as just its ends.
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index.get("name"):
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == file.metadata.num_rows:
                columns, names = [*columns, pa.array(numbers[rows.start : rows.stop])], [*names, index["name"]]
    data = pa.table(columns, distinct_names(names))
    data.validate(full=True)
    return data
