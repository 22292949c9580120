"""A model as one manifest describes it. Nothing in it changes, so threads can share it; its parts open on first use."""

import logging
from contextlib import suppress
from hashlib import sha256
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import safetensors.numpy

from embedder.caches import Recent
from embedder.errors import InputError, counted, quoted, suggestion
from embedder.labels import Labels
from embedder.progress import Progress, silent
from embedder.search.index import Index
from embedder.search.neighbours import Searcher
from embedder.search.selection import Selection, Selector, Where
from embedder.search.translations import Translations
from embedder.search.tuning import build_index
from embedder.spaces import DEFAULT_SPACE
from embedder.store.manifest import IndexReport, Manifest, Space
from embedder.store.reading import StoredModel
from embedder.store.segment import Segment
from embedder.store.stock import Stock

if TYPE_CHECKING:
    from embedder.vectoriser import Vectoriser

log = logging.getLogger(__name__)

_FILTERS_KEPT = 16
_HOW_TO_GET = {
    "match": "It was saved before that space existed: train it again.",
    "multilingual": "Train it with --pair-by, naming the column that marks one product across languages.",
}


class Revision:
    def __init__(self, stored: StoredModel[Manifest], device: str, before: "Revision | None" = None) -> None:
        """What an update left as it was is taken over from the revision `before`."""
        self.stored, self.manifest, self.device = stored, stored.manifest, device
        self.name = sha256(repr(sorted(self.manifest.files.items())).encode()).hexdigest()[:16]
        if before and before.manifest.files.get("weights") != self.manifest.files.get("weights"):
            before = None
        self.stock: Stock = Stock(stored, before.stock.segments if before else ())
        self.labels = Labels(self.manifest)
        self.translations = Translations(self.stock, self.labels, self.manifest.columns)
        self._vectoriser: Vectoriser | None = before._vectoriser if before else None
        self._selector = Selector(self.stock, self.labels, self.manifest.columns)
        self._selections: Recent[Where, Selection] = Recent(_FILTERS_KEPT)
        self._searchers: Recent[tuple[str, Where], Searcher] = Recent(_FILTERS_KEPT)
        self._locks = {name: Lock() for name in ("vectoriser", *self.manifest.spaces)}

    def space(self, name: str) -> Space:
        if name not in self.manifest.spaces:
            mend = _HOW_TO_GET.get(name) or suggestion(str(name), self.manifest.spaces)
            raise InputError(f"This model has no space {quoted(name)}. {mend}")
        return self.manifest.spaces[name]

    @property
    def vectoriser(self) -> "Vectoriser":
        with self._locks["vectoriser"]:
            if self._vectoriser is None:
                # Imported here, so that a look-up by id never pays for torch.
                from embedder.vectoriser import Vectoriser

                with self.stored.interpreting("weights"):
                    self._vectoriser = Vectoriser(self.manifest.architecture, self.arrays(), self.device)
            return self._vectoriser

    def arrays(self) -> dict[str, np.ndarray]:
        with self.stored.interpreting("weights") as content:
            return safetensors.numpy.load(content.to_pybytes())

    def products(self, rows: np.ndarray) -> pa.Table:
        """What the rows' vectors depend on."""
        given = {"title": self.stock.titles(rows), "language": pa.nulls(len(rows), pa.string())}
        return pa.table(given | self.labels.of(self.stock.shelves[rows]))

    def selection(self, where: Where) -> Selection:
        return self._selections.get(where, lambda: self._selector(where))

    def searcher(self, space: str, where: Where, progress: Progress = silent) -> Searcher:
        def make() -> Searcher:
            ids, allowed = self.space(space).ids, self.selection(where).allowed
            return Searcher(self.indexes(space, progress), ids, self.stock.shelves, allowed, self.device)

        return self._searchers.get((space, where), make)

    def indexes(self, space: str, progress: Progress = silent) -> list[Index]:
        """One for each segment."""
        with self._locks[space]:
            start = 0
            for segment in self.stock.segments:
                if space not in segment.indexes:
                    segment.indexes[space] = self._open_index(segment, start, space, progress)
                start += segment.size
            return [segment.indexes[space] for segment in self.stock.segments]

    def index_reports(self) -> dict[str, IndexReport]:
        """For the spaces that have been indexed."""
        if not self.manifest.products:
            return {}
        others = {name: self.stock.main.derived_index(name).report() for name in self.manifest.spaces}
        return {DEFAULT_SPACE: self.manifest.index} | {name: report for name, report in others.items() if report}

    def verify(self) -> None:
        self.stored.verify()
        for segment in self.stock.segments:
            for space in self.manifest.spaces:
                segment.derived_index(space).verify()

    def prepare_like(self, before: "Revision") -> None:
        """Opens what the revision before had open, so that no caller waits for it."""
        if before._vectoriser is not None:
            _ = self.vectoriser
        opened = {space for segment in before.stock.segments for space in segment.indexes.copy()}
        for space in opened & self.manifest.spaces.keys():
            self.indexes(space)
        for space, where in before._searchers.keys():  # noqa: SIM118
            with suppress(InputError):
                self.searcher(space, where)

    def _open_index(self, segment: Segment, start: int, space: str, progress: Progress) -> Index:
        if space == DEFAULT_SPACE:
            return segment.global_index()
        derived = segment.derived_index(space)
        if index := derived.load():
            return index
        if segment is self.stock.main:
            log.info(f"Indexing {counted(segment.size, 'product')} in the {space} space. This is done once.")
        vectors = self.vectoriser.all(self.products(np.arange(start, start + segment.size)), space, progress).vectors
        if segment is self.stock.main:
            return derived.save(*build_index(vectors, self.manifest.index_settings, progress))
        return derived.save(Index.exact(vectors), IndexReport())
