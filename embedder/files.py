"""Writing a file so that it appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_SUFFIX = ".draft"
LEFT_BY_FILE_BROWSERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write to, which takes the place of `path` only if the block succeeds."""
    with drafting(path.parent) as draft:
        yield draft
        move_into_place(draft, path)


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Yields a new hidden name, and removes whatever is left under it."""
    draft = folder / f".{secrets.token_hex(8)}{DRAFT_SUFFIX}"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    """Flushes the content before the name, so that even a power cut leaves no partial file under that name."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
