"""Files that are named by their content."""

from collections.abc import Callable
from hashlib import file_digest
from pathlib import Path

from embedder.files import drafting, move_into_place
from embedder.store.envelope import StoredFile


def store_file(folder: Path, role: str, suffix: str, write: Callable[[Path], object]) -> StoredFile:
    with drafting(folder) as draft:
        write(draft)
        with draft.open("rb") as content:
            digest = file_digest(content, "sha256").hexdigest()
        file = StoredFile(f"{role}-{digest[:16]}{suffix}", draft.stat().st_size, digest)
        move_into_place(draft, folder / file.name)
    return file
