"""The indexes of the spaces other than `global`, which any reader may make and save.

They follow from the model's own files, so the manifest does not list them, and a lost or damaged one is made again.
Each has a folder, named after its space and the files that it was made from.
"""

import logging
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec

from embedder.errors import ModelError
from embedder.files import replacing
from embedder.search.index import Index
from embedder.search.mapping import mapped
from embedder.store.contents import store_file
from embedder.store.envelope import FILE_NAME, StoredFile
from embedder.store.manifest import IndexReport, Manifest
from embedder.store.reading import INDEXES, map_file, refuse_link

log = logging.getLogger(__name__)

_RECORD = "index.json"


@dataclass(frozen=True)
class _Record:
    file: StoredFile
    report: IndexReport


class DerivedIndex:
    def __init__(self, folder: Path, manifest: Manifest, segment: str, rows: int, space: str) -> None:
        self._model_folder, self._shape = folder, (rows, manifest.spaces[space].size)
        sources = "_".join(manifest.files[role].name for role in ("weights", f"{segment}products"))
        self._subfolder = f"{INDEXES}/{space}_{sources}"
        self._folder = folder / self._subfolder

    def report(self) -> IndexReport | None:
        return record.report if (record := self._record()) else None

    def load(self) -> Index | None:
        if record := self._record():
            with suppress(ModelError, ValueError):
                index = mapped(map_file(self._model_folder, self._subfolder, record.file))
                return index if index.shape == self._shape else None
        return None

    def save(self, index: Index, report: IndexReport) -> Index:
        """Returns the index as it is mapped from its file, or as it was if the folder cannot be written to."""
        try:
            refuse_link(self._folder, self._model_folder)
            self._folder.parent.mkdir(exist_ok=True)
            self._folder.mkdir(exist_ok=True)
            record = _Record(store_file(self._folder, "vectors", ".faiss", index.write), report)
            with replacing(self._folder / _RECORD) as draft:
                draft.write_bytes(msgspec.json.encode(record))
        except (OSError, ModelError) as error:
            log.info(f"The index could not be saved in the model's folder, so each process will make its own: {error}")
        return self.load() or index

    def verify(self) -> None:
        if (record := self._record()) and self.load():
            content = map_file(self._model_folder, self._subfolder, record.file)
            if sha256(content).hexdigest() != record.file.sha256:
                raise ModelError(f"The index in {self._folder} was altered. Delete that folder; it will be made again.")

    def _record(self) -> _Record | None:
        try:
            refuse_link(self._folder / _RECORD, self._model_folder)
            return msgspec.json.decode((self._folder / _RECORD).read_bytes(), type=_Record)
        except (OSError, ModelError, msgspec.DecodeError):
            return None


def remove_stale_indexes(folder: Path, kept_files: Collection[str]) -> None:
    if (folder / INDEXES).is_dir() and not (folder / INDEXES).is_symlink():
        for path in (folder / INDEXES).iterdir():
            named = re.fullmatch(rf"[a-z]+_({FILE_NAME})_({FILE_NAME})", path.name)
            if named and not all(name in kept_files for name in named.groups()):
                shutil.rmtree(path, ignore_errors=True)
