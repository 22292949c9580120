"""The one way in for a user's table, whatever its format or packing."""

import gzip
import logging
import os
import zipfile
import zlib
from io import BytesIO
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, listed
from embedder.tables import limits
from embedder.tables.cells import is_text
from embedder.tables.decoding import decoded
from embedder.tables.formats.delimited import read_delimited
from embedder.tables.formats.feed import read_feed
from embedder.tables.formats.frame import read_frame
from embedder.tables.formats.json_records import read_json
from embedder.tables.formats.parquet import read_parquet
from embedder.tables.table import Expected, ReadOptions, Table, distinct_names, stacked

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | pa.Table"

_GZIP, _ZIP, _PARQUET, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".xml", ".parquet", ".gz"}
_MOST_WRAPPINGS = 3


def read_table(source: Source, expected: Expected, options: ReadOptions) -> Table:
    if isinstance(source, str | os.PathLike):
        table = _read_path(Path(source).expanduser(), expected, options)
    elif isinstance(source, pa.Table):
        table = Table.numbered(source.rename_columns(distinct_names(source.column_names)), "the table")
    elif hasattr(source, "iloc"):
        table = read_frame(source)
    else:
        raise InputError(f"Give a path, a pandas DataFrame or an Arrow table, not a {type(source).__name__}.")
    _check_cell_sizes(table)
    return table


def _read_path(path: Path, expected: Expected, options: ReadOptions) -> Table:
    try:
        if not path.is_dir():
            content = path.read_bytes()
            return _read_content(content, str(path), path, expected, options, len(content))
        parts = [part for part in sorted(path.rglob("*")) if part.is_file() and _is_data(part.relative_to(path))]
        if not (parts := [part for part in parts if part.suffix.lower() in (".parquet", ".pq", "")]):
            raise InputError(f"{path} is a folder with no Parquet files. Name the catalog's files themselves.")
        return stacked(
            [read_parquet(part.read_bytes(), str(part), _partition(part.relative_to(path))) for part in parts]
        )
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror or error}. Check the path.") from None


def _read_content(
    content: bytes, name: str, path: PurePath, expected: Expected, options: ReadOptions, packed: int
) -> Table:
    """Binary formats are known by their first bytes, and text formats by their suffix or first character."""
    try:
        for _ in range(_MOST_WRAPPINGS):
            if content.startswith(_GZIP):
                content, path = (
                    _gunzip(content, name, packed),
                    path.with_suffix("") if path.suffix.lower() == ".gz" else path,
                )
            elif content.startswith(_ZIP):
                archive = zipfile.ZipFile(BytesIO(content))
                limits.check_unpacked_size(name, packed, sum(member.file_size for member in archive.infolist()))
                if "xl/workbook.xml" in archive.namelist():
                    from embedder.tables.formats.workbook import read_workbook  # slow to import

                    return read_workbook(content, name, expected, options)
                members = _table_members(archive, name)
                if PurePath(members[0]).suffix.lower() == ".parquet":
                    return stacked(
                        [read_parquet(_unzip(archive, m), f"{name}/{m}", _partition(PurePath(m))) for m in members]
                    )
                content, path = _unzip(archive, members[0]), PurePath(members[0])
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"Cannot unpack {name}: {error}. Download it again, or unpack it yourself.") from None
    if content.startswith((_GZIP, _ZIP)):
        raise InputError(f"{name} is packed more than {_MOST_WRAPPINGS} times over. Unpack it yourself.")
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{name} is an old or password-protected Excel file. Save it as plain .xlsx or CSV.")
    suffix = path.suffix.lower()
    if content.startswith(_PARQUET) or suffix == ".parquet":
        return read_parquet(content, name)
    text = decoded(content, name, options.encoding)
    opening = "" if suffix in (".csv", ".tsv") else text[:1000].lstrip()[:1]
    if suffix in (".json", ".jsonl", ".ndjson") or opening in ("{", "["):
        return read_json(text, name, expected)
    if suffix == ".xml" or opening == "<":
        return read_feed(text, name)
    return read_delimited(text, name, expected, options.header)


def _gunzip(content: bytes, name: str, packed: int) -> bytes:
    # Measured in a first pass that keeps nothing: gzip's own record of the size cannot be trusted.
    with gzip.GzipFile(fileobj=BytesIO(content)) as stream:
        while stream.read(2**22):
            limits.check_unpacked_size(name, packed, stream.tell())
    return gzip.decompress(content)


def _unzip(archive: zipfile.ZipFile, member: str) -> bytes:
    # Asking for the declared size keeps a member that lies about it from being unpacked in full.
    with archive.open(member) as stream:
        return stream.read(archive.getinfo(member).file_size)


def _table_members(archive: zipfile.ZipFile, name: str) -> list[str]:
    files = sorted(member for member in archive.namelist() if not member.endswith("/") and _is_data(PurePath(member)))
    if "content.xml" in files and "mimetype" in files:
        raise InputError(f"{name} is an OpenDocument file. Save it as .xlsx or CSV.")
    tables = [member for member in files if PurePath(member).suffix.lower() in _TABLE_SUFFIXES] or files
    if len(tables) != 1 and {PurePath(member).suffix.lower() for member in tables} != {".parquet"}:
        raise InputError(f"{name} should hold one table, but holds {listed(tables) or 'none'}. Unpack it and name one.")
    return tables


def _is_data(path: PurePath) -> bool:
    """Not .DS_Store, __MACOSX, _SUCCESS and the like."""
    return not any(part.startswith((".", "_")) for part in path.parts)


def _partition(path: PurePath) -> dict[str, str | None]:
    pairs = (unquote(part).split("=", 1) for part in path.parts[:-1] if "=" in part)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _check_cell_sizes(table: Table) -> None:
    for name, column in zip(table.data.column_names, table.data.columns, strict=True):
        if is_text(column.type) and column.nbytes > limits.CELL_CHARACTERS:
            lengths = pc.utf8_length(column.cast(pa.large_string()))
            if (row := pc.index(pc.greater(lengths, limits.CELL_CHARACTERS), True).as_py()) >= 0:
                raise limits.too_long(table.place(row, name) + ",")
