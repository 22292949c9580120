"""What a recommender's folder says of itself. The folder is laid out, written and checked as a model's is."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from embedder.store.envelope import Format, StoredFile
from recsys.tables.columns import EventColumns


@dataclass(frozen=True)
class Validation:
    metric: str
    figure: float
    baseline: str
    baseline_figure: float
    events: int


@dataclass(frozen=True)
class Manifest:
    created: str
    recommender: str
    scorer: Annotated[str, Meta(pattern=r"\A(ratings|cosines|graph)\Z")]
    settings: dict[str, Any]
    columns: EventColumns
    users: int
    items: int
    new_items: int
    """Those with no events, which are scored from their text."""
    events: int
    scale: tuple[float, float] | None
    """The lowest and the highest rating."""
    validation: Validation | None
    training: dict[str, Any]
    libraries: dict[str, str]
    files: dict[str, StoredFile]
    format_version: int = 1


RECOMMENDER = Format("recommender", 1, Manifest, "shelfvec rec train")
