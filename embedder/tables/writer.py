"""Result tables to files. A file appears whole or not at all."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from embedder.errors import InputError
from embedder.files import replacing
from embedder.tables.cells import as_text, is_text

SUFFIXES = (".parquet", ".csv", ".json", ".jsonl")
_FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"


def check_output(path: Path, suffixes: tuple[str, ...] = SUFFIXES, inputs: Iterable[Path] = ()) -> None:
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"Cannot write {path}: give a file whose name ends in {' or '.join(suffixes)}.")
    for source in inputs:
        if path.resolve().is_relative_to(source.resolve()):
            raise InputError(f"Writing {path} would change {source}, which this command reads. Choose another --out.")


def write_table(path: Path, parts: Iterable[pa.Table]) -> int:
    """Writes the parts, of which there is at least one, in the format that the suffix names. Returns the row count."""
    check_output(path)
    rows = 0

    def counting() -> Iterator[pa.Table]:
        nonlocal rows
        for part in parts:
            rows += len(part)
            yield part

    suffix = path.suffix.lower()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            if suffix in (".json", ".jsonl"):
                with draft.open("w", encoding="utf-8") as file:
                    file.writelines(
                        json_array(counting()) if suffix == ".json" else (f"{r}\n" for r in _json_rows(counting()))
                    )
            else:
                tables = map(_inert, counting()) if suffix == ".csv" else counting()
                first = next(tables)
                with _arrow_writer(draft, suffix, first.schema) as writer:
                    for table in chain([first], tables):
                        writer.write_table(table)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another --out."
        ) from None
    return rows


def parquet_bytes(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with _arrow_writer(sink, ".parquet", table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _arrow_writer(
    path: Path | pa.NativeFile, suffix: str, schema: pa.Schema
) -> pq.ParquetWriter | pyarrow.csv.CSVWriter:
    if suffix == ".csv":
        return pyarrow.csv.CSVWriter(path, schema)
    # Vectors neither repeat nor compress, and trying would take longer than computing them.
    texts = [column.name for column in schema if is_text(column.type)]
    return pq.ParquetWriter(
        path, schema, use_dictionary=texts, write_statistics=texts, compression=dict.fromkeys(texts, "zstd")
    )


def json_array(parts: Iterable[pa.Table]) -> Iterator[str]:
    """The pieces of one JSON array of rows."""
    separator = "[\n"
    for row in _json_rows(parts):
        yield separator + row
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def _json_rows(parts: Iterable[pa.Table]) -> Iterator[str]:
    for part in parts:
        for row in part.to_pylist():
            finite = {
                key: None if isinstance(value, float) and value - value != 0 else value for key, value in row.items()
            }
            # JSON's own escapes stop short of DEL and the C1 controls, which terminals also obey.
            yield json.dumps(finite, ensure_ascii=False, default=str).translate(_CONTROLS)


_CONTROLS = {code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}


def _inert(table: pa.Table) -> pa.Table:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""

    def escaped(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return column
        return pc.replace_substring_regex(as_text(column), _FORMULA_START, r"'\1")

    names = pc.replace_substring_regex(pa.array(table.column_names), _FORMULA_START, r"'\1").to_pylist()
    return pa.table([escaped(column) for column in table.columns], names)
