"""Parquet."""

from json import JSONDecodeError
from pathlib import PurePath
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from embedder.errors import InputError
from embedder.tables import limits
from embedder.tables.cells import is_text
from embedder.tables.table import Table, distinct_names


def read_parquet(content: bytes, name: str, path: PurePath) -> Table:
    """The folders in `path` may stand for columns, as in `group=Shoes/part-0.parquet`."""
    try:
        data = _checked_read(content, name)
    except (pa.ArrowException, OSError, UnicodeDecodeError, JSONDecodeError, KeyError) as error:
        raise InputError(f"{name} is not a readable Parquet file ({error}). Copy or export it again.") from None
    for column, equals, text in (unquote(folder).partition("=") for folder in path.parts[:-1]):
        if equals and column not in data.column_names:
            value = None if text == "__HIVE_DEFAULT_PARTITION__" else text
            data = data.append_column(column, pa.repeat(pa.scalar(value, pa.large_string()), len(data)))
    return Table.numbered(data, name)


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
    names = data.column_names
    # pandas stores an index of consecutive numbers, which may well be the ids, as just its ends.
    for index in (data.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index.get("name"):
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == len(data):
                columns, names = [*columns, pa.array(numbers)], [*names, index["name"]]
    data = pa.table(columns, distinct_names(names))
    data.validate(full=True)
    return data
