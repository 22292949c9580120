"""A model's groups and languages, by name."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, counted, listed, quoted, suggestion
from embedder.shelves import UNKNOWN, language_numbers, languages_of
from embedder.store.manifest import Manifest
from embedder.tables.cells import label_key, label_keys

log = logging.getLogger(__name__)


class Labels:
    def __init__(self, manifest: Manifest) -> None:
        shelves = manifest.architecture.shelves
        parts = ("language", "group") if manifest.columns.language else ("group",)
        self._labels = {part: pa.array([getattr(shelf, part) for shelf in shelves], pa.string()) for part in parts}
        self.languages = languages_of(shelves)
        self.language_of = language_numbers(shelves)
        """Each shelf's place in `languages`."""

    def of(self, shelves: np.ndarray) -> dict[str, pa.Array]:
        """The language, if the model has one, and the group of each shelf."""
        return {part: labels.take(shelves) for part, labels in self._labels.items()}

    def language_numbers(self, given: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """Places in `languages`, with UNKNOWN for a blank or a new language."""
        known = label_keys(pa.array(self.languages))
        return pc.index_in(label_keys(given), known).fill_null(UNKNOWN).to_numpy()

    def known(self, part: str, label: str | None) -> str | None:
        """The model's own spelling of a group or a language."""
        if label is None:
            return None
        label = str(label)
        if part not in self._labels:
            raise InputError(f"This model has no {part} column, so it takes no {part}.")
        by_key = {label_key(known): known for known in self._labels[part].to_pylist()}
        if label_key(label) not in by_key:
            raise InputError(f"This model has no {part} {quoted(label)}. {suggestion(label, by_key.values())}")
        return by_key[label_key(label)]

    def report_new(self, products: pa.Table) -> None:
        for part, labels in self._labels.items():
            given = products[part].drop_null()
            new = given.filter(pc.invert(pc.is_in(label_keys(given), label_keys(labels))))
            if len(new):
                names = listed(new.unique().to_pylist(), 3)
                log.warning(
                    f"The {part} of {counted(len(new), 'product')} is new to the model ({names}), so it is predicted."
                )
