"""Folders, gzip and zip: from a path to the files inside it."""

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePath, PurePosixPath
from typing import NamedTuple

from embedder.errors import InputError, listed
from embedder.locations import Location, explaining
from embedder.tables import limits

_GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".xml", ".parquet", ".gz"}
UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, ValueError)


class Member(NamedTuple):
    content: bytes
    name: str
    """For messages."""
    path: PurePath
    """Within its folder or archive."""


def unpack(place: Location) -> Iterator[Member]:
    """One file, or the parts of one Parquet table. A workbook is a zip too, but stays packed."""
    with explaining("read", place):
        if place.is_folder():
            for part in parquet_parts(place):
                yield Member((place / part).read(), str(place / part), part.with_suffix(".parquet"))
        else:
            content, name = place.read(), PurePath(PurePath(place.name).name)
            yield from _unwrapped(Member(content, place.name, name), len(content), limits.WRAPPINGS)


def parquet_parts(folder: Location) -> list[PurePosixPath]:
    parts = [part for part in folder.contents() if _is_data(part) and part.suffix.lower() in (".parquet", ".pq", "")]
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet files. Name the catalog's files themselves.")
    return parts


def _unwrapped(member: Member, packed: int, wrappings: int) -> list[Member]:
    if not member.content.startswith((_GZIP, ZIP)):
        return [member]
    if not wrappings:
        raise InputError(f"{member.name} is packed more than {limits.WRAPPINGS} times over. Unpack it yourself.")
    try:
        inner = _unzip(member, packed) if member.content.startswith(ZIP) else [_gunzip(member, packed)]
    except InputError:
        raise
    except UNPACKING_ERRORS as error:
        raise InputError(f"Cannot unpack {member.name}: {error}. Download it again, or unpack it yourself.") from None
    return _unwrapped(inner[0], packed, wrappings - 1) if len(inner) == 1 and inner[0] is not member else inner


def _gunzip(member: Member, packed: int) -> Member:
    # Measured in a first pass that keeps nothing: gzip's own record of the size cannot be trusted.
    with gzip.GzipFile(fileobj=BytesIO(member.content)) as stream:
        while stream.read(2**22):
            limits.check_unpacked_size(member.name, packed, stream.tell())
    path = member.path.with_suffix("") if member.path.suffix.lower() == ".gz" else member.path
    return Member(gzip.decompress(member.content), member.name, path)


def _unzip(member: Member, packed: int) -> list[Member]:
    archive, name = zipfile.ZipFile(BytesIO(member.content)), member.name
    limits.check_unpacked_size(name, packed, sum(entry.file_size for entry in archive.infolist()))
    files = sorted(file for file in archive.namelist() if not file.endswith("/") and _is_data(PurePath(file)))
    if "xl/workbook.xml" in files:
        return [member]
    if "content.xml" in files and "mimetype" in files:
        raise InputError(f"{name} is an OpenDocument file. Save it as .xlsx or CSV.")
    tables = [file for file in files if PurePath(file).suffix.lower() in _TABLE_SUFFIXES] or files
    if len(tables) != 1 and {PurePath(file).suffix.lower() for file in tables} != {".parquet"}:
        raise InputError(f"{name} should hold one table, but holds {listed(tables) or 'none'}. Unpack it and name one.")
    # Asking for the declared size keeps an entry that lies about it from being unpacked in full.
    return [
        Member(archive.open(file).read(archive.getinfo(file).file_size), f"{name}/{file}", PurePath(file))
        for file in tables
    ]


def _is_data(path: PurePath) -> bool:
    """Not .DS_Store, __MACOSX, _SUCCESS and the like."""
    return not any(part.startswith((".", "_")) for part in path.parts)
