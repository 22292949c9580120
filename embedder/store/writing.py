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
from embedder.store.envelope import FILE_NAME, Format, ListsFiles, StoredFile
from embedder.store.reading import FILES, LOGS, MANIFEST, MARKER, WORK, read_manifest

_LOCK = ".shelfvec.lock"


class ModelWriter:
    def __init__(self, folder: Path, kind: Format) -> None:
        self.folder, self._kind = folder, kind
        self.work_folder = folder / WORK
        self.log_folder = folder / LOGS
        self.files: dict[str, StoredFile] = {}

    def add(self, role: str, suffix: str, write: Callable[[Path], object]) -> None:
        self.files[role] = store_file(self.folder / FILES, role, suffix, write)

    def publish(self, manifest: ListsFiles) -> None:
        # The generation before stays, for a reader that has just read the old manifest.
        kept = {file.name for file in manifest.files.values()}
        with suppress(ModelError):
            kept |= {file.name for file in read_manifest(self.folder, self._kind).files.values()}
        with replacing(self.folder / MANIFEST) as draft:
            draft.write_bytes(self._kind.encode(manifest))
        drafts = f".*{DRAFT_SUFFIX}"
        stale = [path for path in (self.folder / FILES).iterdir() if re.fullmatch(FILE_NAME, path.name)]
        for path in [*stale, *self.folder.glob(drafts), *(self.folder / FILES).glob(drafts)]:
            if path.name not in kept:
                with suppress(OSError):
                    path.unlink()
        remove_stale_indexes(self.folder, kept)


def check_destination(folder: Path, kind: Format) -> None:
    """Refuses anything but a new or empty folder, or one in which shelfvec wrote this kind of model."""
    manifest = (folder / MANIFEST).read_bytes() if (folder / MANIFEST).is_file() else b""
    if not folder.exists() or ((folder / MARKER).is_file() and not kind.is_other_than(manifest)):
        return
    if folder.is_dir() and {path.name for path in folder.iterdir()} <= LEFT_BY_FILE_BROWSERS:
        return
    # A copy made without hidden files is still a model.
    if kind.is_format_of(manifest):
        return
    raise ModelError(
        f"{folder} exists and is not a shelfvec {kind.noun}, so it is left as it is. Choose a new or empty folder."
    )


@contextmanager
def writing(folder: Path, kind: Format) -> Iterator[ModelWriter]:
    check_destination(folder, kind)
    writer = ModelWriter(folder, kind)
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
