"""Opening and saving a model in one way, whether its place is a folder or a URI."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from embedder.locations import Location, is_uri, locate
from embedder.store.envelope import Format, M
from embedder.store.reading import WORK, StoredModel
from embedder.store.snapshots import claim, download, upload
from embedder.store.writing import check_destination

Place = str | os.PathLike[str]
Opened = tuple[StoredModel[M], TemporaryDirectory | None]
"""With the local copy, if the model is at a URI. Whoever holds the model cleans that up."""


def open_place(place: Place, kind: Format[M]) -> Opened[M]:
    if not is_uri(place):
        return StoredModel(Path(place).expanduser(), kind), None
    return _in_scratch(lambda folder: download(locate(place), folder, kind), kind)


def reserve(place: Place, kind: Format[M]) -> None:
    """Fails now, and not after the training, if the model may not be saved there."""
    if is_uri(place):
        claim(locate(place), kind)
    else:
        check_destination(Path(place).expanduser(), kind)


def build_at(place: Place, kind: Format[M], build: Callable[[Path, Location | None], None]) -> Opened[M]:
    """`build` gets a local folder to publish in, and where to mirror its work if that folder is temporary."""
    if not is_uri(place):
        build(Path(place).expanduser(), None)
        return open_place(place, kind)

    def build_and_upload(folder: Path) -> None:
        build(folder, locate(place) / WORK)
        upload(folder, locate(place), kind)

    return _in_scratch(build_and_upload, kind)


def _in_scratch(fill: Callable[[Path], None], kind: Format[M]) -> Opened[M]:
    scratch = TemporaryDirectory(prefix="shelfvec-")
    try:
        fill(Path(scratch.name))
        return StoredModel(Path(scratch.name), kind), scratch
    except BaseException:
        scratch.cleanup()
        raise
