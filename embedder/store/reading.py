"""Opening a model folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Generic

import pyarrow as pa
from safetensors import SafetensorError

from embedder.errors import InputError, ModelError
from embedder.store.envelope import Format, M, StoredFile, damaged

MANIFEST = "manifest.json"
MARKER = ".shelfvec"
FILES, INDEXES, WORK, LOGS = "files", "indexes", "work", "logs"


def read_manifest(folder: Path, kind: Format[M]) -> M:
    path = folder / MANIFEST
    if not path.is_file():
        state = f"is not a shelfvec {kind.noun}" if folder.exists() else "does not exist"
        raise ModelError(f"{folder} {state}. Give a folder that `{kind.command} --out` has finished writing.")
    refuse_link(path, folder)
    return kind.decode(path.read_bytes(), folder)


def own_paths(folder: Path) -> list[Path]:
    """What no other output may overwrite."""
    return [folder / MANIFEST, folder / FILES, folder / INDEXES]


class StoredModel(Generic[M]):
    """One generation of a model. Its files are mapped at once, so a later writer cannot take them away."""

    def __init__(self, folder: Path, kind: Format[M]) -> None:
        self.folder, self.manifest = folder, read_manifest(folder, kind)
        while True:
            try:
                self._contents = {role: map_file(folder, FILES, file) for role, file in self.manifest.files.items()}
                return
            except ModelError:
                # A writer may have published twice since the manifest was read.
                if (newer := read_manifest(folder, kind)) == self.manifest:
                    raise
                self.manifest = newer

    def content(self, role: str) -> pa.Buffer:
        if role not in self._contents:
            raise damaged(self.folder, f"its manifest lists no {role} file")
        return self._contents[role]

    @contextmanager
    def interpreting(self, role: str) -> Iterator[pa.Buffer]:
        """The file's bytes. Any failure to make sense of them is reported as damage."""
        try:
            yield self.content(role)
        except InputError:
            raise
        except (SafetensorError, pa.ArrowException, OSError, LookupError, ValueError, RuntimeError) as error:
            raise damaged(self.folder, f"its {role} file does not fit its manifest ({str(error)[:200]})") from None

    def verify(self) -> None:
        for role, file in self.manifest.files.items():
            if sha256(self._contents[role]).hexdigest() != file.sha256:
                raise damaged(self.folder, f"{FILES}/{file.name} was altered")


def map_file(folder: Path, subfolder: str, file: StoredFile) -> pa.Buffer:
    path = folder / subfolder / file.name
    refuse_link(path, folder)
    try:
        with pa.memory_map(str(path)) as mapped:
            content = mapped.read_buffer()
    except FileNotFoundError:
        raise damaged(folder, f"{subfolder}/{file.name} is missing") from None
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error}. Check its permissions.") from None
    if content.size != file.size:
        raise damaged(folder, f"{subfolder}/{file.name} has {content.size:,} bytes instead of {file.size:,}")
    return content


def refuse_link(path: Path, folder: Path) -> None:
    if not path.resolve().is_relative_to(folder.resolve()):
        raise ModelError(f"{path} links to a file outside the model folder. Replace the link with the file itself.")
