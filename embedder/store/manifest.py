"""The JSON file that says what a model is and which files hold it."""

from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from typing import Annotated, Any

import msgspec

from embedder.errors import ModelError
from embedder.settings import IndexSettings
from embedder.shelves import Shelf
from embedder.tables.columns import Columns

FORMAT = "shelfvec-model"
FORMAT_VERSION = 2
FILE_NAME = r"[a-z]+-[0-9a-f]{16}\.[a-z]+"


@dataclass(frozen=True)
class StoredFile:
    # The pattern admits no path, so a manifest cannot point outside its folder.
    name: Annotated[str, msgspec.Meta(pattern=rf"\A{FILE_NAME}\Z")]
    size: int
    sha256: str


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


@dataclass(frozen=True)
class _Envelope:
    """The part of the format that never changes, so that any version can say why it cannot read another."""

    format: str
    format_version: int
    sha256: str = ""
    model: Any = None


def _digest(model: object) -> str:
    return sha256(msgspec.json.encode(model, order="sorted")).hexdigest()


def encode_manifest(manifest: Manifest) -> bytes:
    model = msgspec.to_builtins(replace(manifest, format_version=FORMAT_VERSION))
    return msgspec.json.format(msgspec.json.encode(_Envelope(FORMAT, FORMAT_VERSION, _digest(model), model))) + b"\n"


def decode_manifest(content: bytes, where: object) -> Manifest:
    try:
        envelope = msgspec.json.decode(content, type=_Envelope)
        if envelope.format_version > FORMAT_VERSION:
            raise ModelError(
                f"{where} has model format {envelope.format_version}, and this shelfvec reads up to {FORMAT_VERSION}. "
                "Upgrade shelfvec."
            )
        if envelope.sha256 != _digest(envelope.model):
            raise damaged(where, "its manifest was altered")
        # Twice, because msgspec leaves a default on the class, where `vars` and its own encoder do not look.
        return msgspec.convert(asdict(msgspec.convert(envelope.model, Manifest)), Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(where, f"its manifest cannot be read ({error})") from None


def damaged(where: object, cause: str) -> ModelError:
    return ModelError(f"The model in {where} is damaged: {cause}. Restore it from a copy, or train it again.")
