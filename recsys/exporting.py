"""A recommender's vectors as two feature folders."""

import os
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from embedder.errors import InputError
from embedder.locations import check_apart, explaining, locate
from embedder.store.feature_folder import describe_parts, drafting_folder, write_part
from embedder.store.reading import StoredModel, own_paths
from recsys.ids import Ids
from recsys.manifest import Manifest

_ROWS_AT_ONCE = 100_000
_MEANINGS = {
    "ratings": "whose product, a user's with an item's, is the predicted rating",
    "cosines": "of unit length, or shorter for an item that has no events",
    "graph": "whose product, a user's with an item's, approximates the score",
}


def export_vectors(
    stored: StoredModel[Manifest], ids: tuple[Ids, Ids], vectors: tuple[np.ndarray, ...], out: str | os.PathLike[str]
) -> None:
    manifest, place = stored.manifest, locate(out)
    check_apart(place, [locate(path) for path in own_paths(Path(stored.folder))])
    with explaining("write", place):
        tops = {path.parts[0] for path in place.contents()} if place.is_folder() else set()
    if any(top not in ("users", "items") and not top.startswith(".") for top in tops):
        raise InputError(f"{place} holds other files than a recommender's vectors. Choose another --out.")
    space_id = f"{manifest.recommender}-{manifest.files['arrays'].sha256[:16]}"
    facts = {
        "space": manifest.recommender,
        "size": vectors[0].shape[1],
        "type": "float32",
        "meaning": _MEANINGS[manifest.scorer],
        "aligned_to": [],
        "trained_on": {"events": list(filter(None, vars(manifest.columns).values()))},
    }
    # Both are written in full before either takes its place.
    with ExitStack() as stack:
        for name, own_ids, matrix in zip(("users", "items"), ids, vectors, strict=True):
            draft, parts = stack.enter_context(drafting_folder(place / name)), []
            for number, start in enumerate(range(0, len(matrix), _ROWS_AT_ONCE)):
                rows = matrix[start : start + _ROWS_AT_ONCE].astype(np.float32)
                columns = {
                    "id": own_ids.names.slice(start, len(rows)),
                    "space_id": pa.repeat(space_id, len(rows)),
                    "embedding": pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1]),
                }
                parts.append(write_part(draft.folder, number, pa.table(columns)))
            describe_parts(draft, parts, facts)
