"""A shelf is one group in one language. Each shelf has one encoder; small shelves share theirs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.settings import EncoderSettings
from embedder.tables.cells import as_labels, codes, label_keys, mask

NO_GROUP = "all"
UNKNOWN = -1


@dataclass(frozen=True)
class Shelf:
    language: str | None
    group: str
    encoder: int


def languages_of(shelves: Sequence[Shelf]) -> list[str]:
    return list(dict.fromkeys(shelf.language or "" for shelf in shelves))


def language_numbers(shelves: Sequence[Shelf]) -> np.ndarray:
    """Each shelf's place in `languages_of`."""
    languages = languages_of(shelves)
    return np.array([languages.index(shelf.language or "") for shelf in shelves])


def with_default_group(products: pa.Table) -> pa.Table:
    """Where most of a language's products have no group, the few that do cannot place them, so they form their own."""
    language = codes(products["language"])
    blank = mask(products["group"].is_null())
    mostly_blank = np.bincount(language, blank) > np.bincount(language) / 2
    groups = pc.if_else(blank & mostly_blank[language], NO_GROUP, products["group"])
    return products.set_column(products.column_names.index("group"), "group", as_labels(groups))


def plan_shelves(products: pa.Table, settings: EncoderSettings) -> list[Shelf]:
    """The shelves of a catalog that has been through `with_default_group`, largest first."""
    tally = products.group_by(["language", "group"]).aggregate([([], "count_all")]).to_pylist()
    has_languages = any(row["language"] for row in tally)
    sizes = {
        Shelf(row["language"], row["group"], UNKNOWN): row["count_all"]
        for row in tally
        if row["group"] and (row["language"] or not has_languages)
    }
    ordered = sorted(sizes, key=lambda shelf: (-sizes[shelf], shelf.language or "", shelf.group))
    teams = [
        team
        for language in dict.fromkeys(shelf.language for shelf in ordered)
        for team in _teams({shelf: sizes[shelf] for shelf in ordered if shelf.language == language}, settings)
    ]
    teams.sort(key=lambda team: -sum(sizes[shelf] for shelf in team))
    encoders = {shelf: encoder for encoder, team in enumerate(teams) for shelf in team}
    return [replace(shelf, encoder=encoders[shelf]) for shelf in ordered]


def _teams(sizes: dict[Shelf, int], settings: EncoderSettings) -> list[list[Shelf]]:
    """Large shelves stand alone. The rest form one team, joined by the next largest if they are too few."""
    shelves = list(sizes)
    alone = min(sum(size >= settings.min_products for size in sizes.values()), settings.max_encoders)
    left_over = sum(sizes[shelf] for shelf in shelves[alone:])
    if alone and left_over and (left_over < settings.min_products or alone == settings.max_encoders):
        alone -= 1
    return [[shelf] for shelf in shelves[:alone]] + [shelves[alone:]] * (alone < len(shelves))


class ShelfFinder:
    """Narrows a product down to the shelves that its language and group allow. A new value allows any."""

    def __init__(self, shelves: Sequence[Shelf]) -> None:
        self._keys = {
            "language": label_keys(pa.array([shelf.language for shelf in shelves], pa.string())),
            "group": label_keys(pa.array([shelf.group for shelf in shelves], pa.string())),
        }
        self._own = {role: self._codes(keys, role) for role, keys in self._keys.items()}

    def _codes(self, keys: pa.Array, role: str) -> np.ndarray:
        return pc.index_in(keys, self._keys[role], skip_nulls=True).fill_null(UNKNOWN).to_numpy()

    def candidates(self, products: pa.Table | pa.RecordBatch) -> tuple[np.ndarray, np.ndarray]:
        """A table of allowed shelves with one row per distinct case, and each product's case."""
        if all(products[role].null_count == len(products) for role in self._keys):
            return np.ones((1, len(self._own["group"])), bool), np.zeros(len(products), np.int64)
        language, group = (self._codes(label_keys(products[role]), role).astype(np.int64) for role in self._keys)
        base = len(self._own["group"]) + 1
        _, first, case_of = np.unique(language * base + group, return_index=True, return_inverse=True)
        language, group = language[first, None], group[first, None]
        by_language = (language == UNKNOWN) | (language == self._own["language"])
        by_both = by_language & (group == self._own["group"])
        return np.where(by_both.any(axis=1, keepdims=True), by_both, by_language), case_of

    def given(self, products: pa.Table | pa.RecordBatch) -> np.ndarray:
        """Each product's shelf where only one is allowed, else UNKNOWN."""
        allowed, case_of = self.candidates(products)
        return np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), UNKNOWN)[case_of]
