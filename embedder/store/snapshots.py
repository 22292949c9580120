"""A model at a URI is a snapshot: the same files, copied there with the manifest last, and copied back to be used."""

import re
from contextlib import suppress
from pathlib import Path

from embedder.errors import ModelError
from embedder.locations import Location, explaining, locate
from embedder.store.envelope import FILE_NAME, Format, M
from embedder.store.reading import FILES, LOGS, MANIFEST, MARKER, WORK, StoredModel, read_manifest


def download(place: Location, folder: Path, kind: Format[M]) -> None:
    with explaining("read", place, ModelError):
        if not (place / MANIFEST).exists():
            raise ModelError(f"{place} holds no shelfvec {kind.noun}. Give what `{kind.command} --out` has written.")
        content = (place / MANIFEST).read()
        for file in kind.decode(content, place).files.values():
            (place / FILES / file.name).copy_to(locate(folder) / FILES / file.name)
        (folder / MANIFEST).write_bytes(content)
    try:
        StoredModel(folder, kind).verify()
    except ModelError as error:
        raise ModelError(str(error).replace(str(folder), place.name)) from None


def claim(place: Location, kind: Format[M]) -> None:
    """Refuses a place that holds anything but a model, and shows before any training that it can be written to."""
    with explaining("write", place, ModelError):
        is_taken = place.contents() if place.is_folder() else place.exists()
        manifest = (place / MANIFEST).read() if place.is_folder() and (place / MANIFEST).exists() else b""
        is_own = kind.is_format_of(manifest) or ((place / MARKER).exists() and not kind.is_other_than(manifest))
        if is_taken and not is_own:
            raise ModelError(
                f"{place} exists and is not a shelfvec {kind.noun}, so it is left as it is. Choose a new folder."
            )
        (place / MARKER).write(b"")


def upload(folder: Path, place: Location, kind: Format[M]) -> None:
    with explaining("write", place, ModelError):
        local, before = locate(folder), _manifest_at(place, kind)
        names = {file.name for file in read_manifest(folder, kind).files.values()}
        # The snapshot before stays as it is, for whoever is still downloading it.
        old = {file.name for file in before.files.values()} if before else set()
        new = (name for name in names if name not in old or not (place / FILES / name).exists())
        for path in [*(f"{FILES}/{name}" for name in new), *(f"{LOGS}/{log}" for log in (local / LOGS).contents())]:
            (local / path).copy_to(place / path)
        (place / MANIFEST).write((folder / MANIFEST).read_bytes())
        for stale in (place / FILES).contents():
            if re.fullmatch(FILE_NAME, str(stale)) and str(stale) not in names | old:
                (place / FILES / stale).remove()
        (place / WORK).remove()


def _manifest_at(place: Location, kind: Format[M]) -> M | None:
    with suppress(ModelError):
        return kind.decode((place / MANIFEST).read(), place) if (place / MANIFEST).exists() else None
    return None
