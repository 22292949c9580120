"""Opening a model folder."""

from hashlib import sha256
from pathlib import Path

import pyarrow as pa

from embedder.errors import ModelError
from embedder.store.manifest import Manifest, StoredFile, damaged, decode_manifest

MANIFEST = "manifest.json"
FILES = "files"


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        state = "is not a shelfvec model" if folder.exists() else "does not exist"
        raise ModelError(f"{folder} {state}. Give a folder that `shelfvec train --out` has finished writing.")
    _refuse_link(path, folder)
    return decode_manifest(path.read_bytes(), folder)


def own_paths(folder: Path) -> list[Path]:
    """What no other output may overwrite."""
    return [folder / MANIFEST, folder / FILES]


class StoredModel:
    """One generation of a model. Its files are mapped at once, so a later writer cannot take them away."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self._contents = {role: self._mapped(file) for role, file in self.manifest.files.items()}

    def content(self, role: str) -> pa.Buffer:
        if role not in self._contents:
            raise damaged(self.folder, f"its manifest lists no {role} file")
        return self._contents[role]

    def verify(self) -> None:
        for role, file in self.manifest.files.items():
            if sha256(self._contents[role]).hexdigest() != file.sha256:
                raise damaged(self.folder, f"{FILES}/{file.name} was altered")

    def _mapped(self, file: StoredFile) -> pa.Buffer:
        path = self.folder / FILES / file.name
        _refuse_link(path, self.folder)
        if not path.is_file():
            raise damaged(self.folder, f"{FILES}/{file.name} is missing")
        if (size := path.stat().st_size) != file.size:
            raise damaged(self.folder, f"{FILES}/{file.name} has {size:,} bytes instead of {file.size:,}")
        with pa.memory_map(str(path)) as mapped:
            return mapped.read_buffer()


def _refuse_link(path: Path, folder: Path) -> None:
    if not path.resolve().is_relative_to(folder.resolve()):
        raise ModelError(f"{path} links to a file outside the model folder. Replace the link with the file itself.")
