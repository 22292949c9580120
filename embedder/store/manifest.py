"""The JSON file that says what a model is and which files hold it."""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from embedder.settings import IndexSettings
from embedder.shelves import Shelf
from embedder.store.envelope import Format, StoredFile
from embedder.tables.columns import Columns


@dataclass(frozen=True)
class Architecture:
    shelves: list[Shelf]
    shapes: dict[str, dict[str, Any]]
    """The sizes of each network, by its name."""


@dataclass(frozen=True)
class Space:
    size: int
    ids: list[str]
    """The space id of each shelf's vectors. Vectors are comparable exactly where their ids are equal."""


@dataclass(frozen=True)
class EncoderReport:
    products: int
    steps: int
    tasks: dict[str, dict[str, float]]
    """Each task that was trained, with its validation metrics."""


@dataclass(frozen=True)
class PairsReport:
    pairs: int
    held_out: int
    hit_at_1: float
    """How often a held-out listing is nearest to its own translation, among the other held-out ones."""


@dataclass(frozen=True)
class TrainingReport:
    words: int
    router_accuracy: float | None
    encoders: list[EncoderReport]
    multilingual: PairsReport | None = None


@dataclass(frozen=True)
class IndexReport:
    kind: str = "exact"
    lists: int = 1
    probes: int = 1
    recall: float = 1.0
    """At 10, against exact search, on a sample of the products."""


@dataclass(frozen=True)
class AlignmentReport:
    to: list[str]
    """The old model's `global` space ids."""
    earlier: list[str]
    """Those that it had been aligned to in its turn."""
    products: int
    drift: float
    """1 less the mean cosine of held-out products' old and new vectors."""
    neighbour_overlap: float


@dataclass(frozen=True)
class Manifest:
    """The fields with defaults are those that format 1 lacks."""

    created: str
    products: int
    """0 if the catalog was too large to index, and the model holds only its networks."""
    columns: Columns
    settings: dict[str, Any]
    architecture: Architecture
    spaces: dict[Annotated[str, msgspec.Meta(pattern=r"\A[a-z]+\Z")], Space]
    training: TrainingReport
    libraries: dict[str, str]
    files: dict[str, StoredFile]
    format_version: int = 1
    index: IndexReport = IndexReport()
    alignment: AlignmentReport | None = None
    decimal: str | None = None
    updated: str | None = None
    recent: int = 0
    """How many of the products are in the recent segment."""
    deleted: int = 0
    """How many rows of the main segment are no longer products."""

    @property
    def index_settings(self) -> IndexSettings:
        return IndexSettings(**self.settings.get("index", {}))


MODEL = Format("model", 2, Manifest, "shelfvec train")
