"""The named ways to turn a product into a vector, and the ids that say which vectors are comparable."""

from collections.abc import Mapping
from hashlib import sha256

import numpy as np

from embedder.shelves import language_numbers
from embedder.store.manifest import Architecture, Space

DEFAULT_SPACE, MULTILINGUAL = "global", "multilingual"


def describe_spaces(architecture: Architecture, parts: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, Space]:
    """An id hashes just the weights that the vectors pass through, and what else sets them apart."""
    digests = {name: _digest(architecture.shapes.get(name), arrays) for name, arrays in parts.items()}
    whole = [digest for name, digest in sorted(digests.items()) if name.startswith(("words", "encoder", "autoencoder"))]
    turned = [*whole, digests["alignment"]] if "alignment" in digests else whole

    def space_id(space: str, *ingredients: object) -> str:
        return f"{space}-{sha256(repr(ingredients).encode()).hexdigest()[:16]}"

    shelves, shapes = architecture.shelves, architecture.shapes
    spaces = {
        "global": Space(shapes["autoencoder"]["size"], [space_id("global", turned, s.language) for s in shelves]),
        "group": Space(
            shapes["encoder-0"]["size"],
            [space_id("group", digests["words"], digests[f"encoder-{s.encoder}"], s.encoder) for s in shelves],
        ),
        "match": Space(shapes["match"]["size"], [space_id("match", digests["match"])] * len(shelves)),
    }
    if bridge := shapes.get("multilingual"):
        ingredients = (whole, digests["match"], digests["multilingual"])
        ids = [space_id("multilingual", *ingredients, bridge["families"][n]) for n in language_numbers(shelves)]
        spaces["multilingual"] = Space(bridge["size"], ids)
    return spaces


def _digest(shape: object, arrays: Mapping[str, np.ndarray]) -> str:
    digest = sha256(repr(shape).encode())
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(arrays[name].data)
    return digest.hexdigest()
