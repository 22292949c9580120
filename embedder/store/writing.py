"""Publishing a model: its files first, each under a name of its own, and the manifest last."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from embedder.errors import ModelError
from embedder.files import DRAFT_SUFFIX, LEFT_BY_FILE_BROWSERS, replacing
from embedder.store.contents import store_file
from embedder.store.derived import remove_stale_indexes
from embedder.store.manifest import FILE_NAME, FORMAT, Manifest, StoredFile, encode_manifest
from embedder.store.reading import FILES, LOGS, MANIFEST, MARKER, WORK, read_manifest

_LOCK = ".shelfvec.lock"


class ModelWriter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.work_folder = folder / WORK
        self.log_folder = folder / LOGS
        self.files: dict[str, StoredFile] = {}

    def add(self, role: str, suffix: str, write: Callable[[Path], object]) -> None:
        self.files[role] = store_file(self.folder / FILES, role, suffix, write)

    def publish(self, manifest: Manifest) -> None:
        # The generation before stays, for a reader that has just read the old manifest.
        kept = {file.name for file in manifest.files.values()}
        with suppress(ModelError):
            kept |= {file.name for file in read_manifest(self.folder).files.values()}
        with replacing(self.folder / MANIFEST) as draft:
            draft.write_bytes(encode_manifest(manifest))
        drafts = f".*{DRAFT_SUFFIX}"
        stale = [path for path in (self.folder / FILES).iterdir() if re.fullmatch(FILE_NAME, path.name)]
        for path in [*stale, *self.folder.glob(drafts), *(self.folder / FILES).glob(drafts)]:
            if path.name not in kept:
                with suppress(OSError):
                    path.unlink()
        remove_stale_indexes(self.folder, kept)


def check_destination(folder: Path) -> None:
    """Refuses anything but a new or empty folder, or one that shelfvec wrote."""
    if not folder.exists() or (folder / MARKER).is_file():
        return
    if folder.is_dir() and {path.name for path in folder.iterdir()} <= LEFT_BY_FILE_BROWSERS:
        return
    # A copy made without hidden files is still a model.
    if (folder / MANIFEST).is_file() and f'"format": "{FORMAT}"'.encode() in (folder / MANIFEST).read_bytes()[:100]:
        return
    raise ModelError(
        f"{folder} exists and is not a shelfvec model, so it is left as it is. Choose a new or empty folder."
    )


@contextmanager
def writing(folder: Path) -> Iterator[ModelWriter]:
    check_destination(folder)
    writer = ModelWriter(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARKER).touch()
        with FileLock(folder / _LOCK, blocking=False):
            (folder / FILES).mkdir(exist_ok=True)
            yield writer
    except Timeout:
        raise ModelError(f"Another process is writing to {folder}. Try again when it has finished.") from None
    except OSError as error:
        raise ModelError(
            f"Cannot write to {folder}: {error.strerror or error}. Any model already there is unchanged. "
            "Free some space or choose another folder, and run the command again."
        ) from error
