"""A folder of Parquet parts and their manifest. It is drafted beside its place, and replaces what was there."""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa

from embedder.errors import InputError, counted
from embedder.files import DRAFT_SUFFIX, LEFT_BY_FILE_BROWSERS
from embedder.locations import Location, explaining
from embedder.store.card import card
from embedder.tables.writer import parquet_bytes

# Parquet readers pass over a name that starts with an underscore.
MANIFEST, _CARD, _MARKER = "_manifest.json", "_README.md", "_shelfvec"
_PART = r"part-[0-9]{6,}\.parquet"


class Part(NamedTuple):
    name: str
    rows: int
    size: int
    sha256: str
    space_ids: list[str]


class Draft(NamedTuple):
    folder: Location
    marker: Location
    """A worker that cannot see this file does not share the storage."""


@contextmanager
def drafting_folder(out: Location) -> Iterator[Draft]:
    with explaining("write", out):
        _check_destination(out)
        if "/" not in out.path.strip("/") and not out.is_local:
            raise InputError(f"{out} is a whole bucket. Give a folder in it.")
        drafts = out.beside(f".{PurePosixPath(out.path).name}{DRAFT_SUFFIX}")
        drafts.remove()  # What a killed run left.
        folder = drafts / secrets.token_hex(4)
        try:
            (folder / _MARKER).write(b"")
            yield Draft(folder, folder / _MARKER)
            _check_destination(out)
            (_swap_folders if out.is_local else _move_files)(folder, out)
        finally:
            with suppress(OSError):
                drafts.remove()


def write_part(folder: Location, number: int, rows: pa.Table) -> Part:
    name, content = f"part-{number:06}.parquet", parquet_bytes(rows)
    with explaining("write", folder):
        (folder / name).write(content)
    return Part(name, len(rows), content.size, sha256(content).hexdigest(), rows["space_id"].unique().to_pylist())


def describe_parts(draft: Draft, parts: Sequence[Part], vectors: dict[str, Any]) -> None:
    found, expected = {str(path) for path in draft.folder.contents()}, {_MARKER, *(part.name for part in parts)}
    if missing := expected - found:
        raise InputError(
            f"{counted(len(missing), 'file')} that should be in {draft.folder} cannot be found. "
            "Check that every node shares that storage, and that no other run writes there."
        )
    for stray in found - expected:  # Half-written by a worker that was lost.
        (draft.folder / stray).remove()
    facts = {
        "format": "shelfvec-features",
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "rows": sum(part.rows for part in parts),
        "space_ids": sorted({space_id for part in parts for space_id in part.space_ids}),
        **vectors,
        "parts": [{"name": p.name, "rows": p.rows, "bytes": p.size, "sha256": p.sha256} for p in parts],
    }
    (draft.folder / _CARD).write(card(facts).encode())
    (draft.folder / MANIFEST).write(json.dumps(facts, indent=2).encode() + b"\n")


def _check_destination(out: Location) -> None:
    """It will be replaced as a whole, so it must hold nothing but what an earlier run wrote."""
    names = None if out.exists() and not out.is_folder() else {str(path) for path in out.contents()}
    others = {name for name in (names or set()) - LEFT_BY_FILE_BROWSERS if not re.fullmatch(_PART, name)}
    is_own = names is not None and (_MARKER in others or not names - LEFT_BY_FILE_BROWSERS)
    if not is_own or others - {_MARKER, _CARD, MANIFEST}:
        raise InputError(f"{out} holds files that shelfvec did not write there. Choose a new or empty folder.")


def _swap_folders(draft: Location, out: Location) -> None:
    old = draft.beside(f"{PurePosixPath(draft.path).name}-replaced")
    if out.exists():
        out.move_to(old)
    draft.move_to(out)
    old.remove()


def _move_files(draft: Location, out: Location) -> None:
    """An object store cannot rename a folder. There, the manifest goes first and comes back last."""
    (out / MANIFEST).remove()
    (draft / _MARKER).move_to(out / _MARKER)
    old, new = ([path for path in folder.contents() if re.fullmatch(_PART, str(path))] for folder in (out, draft))
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda path: (out / path).remove(), old))
        list(pool.map(lambda path: (draft / path).move_to(out / path), new))
    (draft / _CARD).move_to(out / _CARD)
    (draft / MANIFEST).move_to(out / MANIFEST)
