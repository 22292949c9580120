"""Which listings are one product in several languages."""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from embedder.errors import InputError, counted, listed, quoted
from embedder.store.manifest import PairsReport
from embedder.tables import limits
from embedder.tables.cells import codes, mask
from embedder.training.batching import capped

log = logging.getLogger(__name__)

UNPAIRED = -1


@dataclass(frozen=True)
class Pairs:
    products: np.ndarray
    """For each listing, a number that it shares with its translations, or UNPAIRED."""
    families: list[int]
    """For each language, a number that it shares with the languages that enough pairs link it to."""

    @property
    def count(self) -> int:
        return len(np.unique(self.products[self.products != UNPAIRED]))

    def sample(self, listings: pa.Table, most: int, random: np.random.Generator) -> pa.Table:
        """Every listing of at most `most` paired products, and at most as many unpaired listings."""
        unpaired = self.products == UNPAIRED
        chosen = np.isin(self.products, capped(np.unique(self.products[~unpaired]), most, random))
        chosen[capped(np.flatnonzero(unpaired), most, random)] = True
        return listings.drop_columns("id").append_column("product", pa.array(self.products)).filter(chosen)


def find_pairs(keys: pa.Array, language_of: np.ndarray, languages: list[str], column: str, least: int) -> Pairs:
    """`language_of` holds places in `languages`, and a negative number where the language is not given."""
    rows, key_of = np.flatnonzero(mask(keys.is_valid()) & (language_of >= 0)), codes(keys)
    listings = sp.csr_array((np.ones(len(rows)), (key_of[rows], language_of[rows])), (len(keys), len(languages)))
    is_placeholder = listings.max(axis=1).toarray().ravel() > limits.PAIRED_LISTINGS
    if len(ignored := rows[is_placeholder[key_of[rows]]]):
        log.warning(
            f"In column {quoted(column)}, over {limits.PAIRED_LISTINGS} products of one language share a value "
            f"({listed(keys.take(ignored).unique().to_pylist(), 3)}), so such values pair nothing."
        )
    present = listings.sign() * ~is_placeholder[:, None]
    shared = np.triu((present.T @ present).toarray(), 1).astype(int)
    if shared.max() < least:
        first, second = np.unravel_index(shared.argmax(), shared.shape) if shared.any() else (0, 1)
        raise InputError(
            f"Column {quoted(column)} pairs {counted(shared.max(), 'product')} in {quoted(languages[first])} and "
            f"{quoted(languages[second])}, and joining two languages takes at least {least:,}. "
            "Name a column whose value is the same for one product in every language, or leave out --pair-by."
        )
    _, families = connected_components(shared >= least, directed=False)
    main = np.bincount(families).argmax()
    if apart := [language for language, family in zip(languages, families, strict=True) if family != main]:
        log.warning(
            f"Fewer than {least:,} pairs link {listed(apart)} to the other languages, "
            "so a search in the multilingual space does not cross between them."
        )
    is_pair = present.sum(axis=1) > 1
    products = np.full(len(keys), UNPAIRED)
    products[rows] = np.where(is_pair[key_of[rows]], key_of[rows], UNPAIRED)
    log.info(f"Column {quoted(column)} pairs {counted(int(is_pair.sum()), 'product')} across languages.")
    return Pairs(products, families.tolist())


def check_learned(report: PairsReport, column: str) -> None:
    """Markets that number their products apart share ids by accident, and the space would be noise."""
    if report.hit_at_1 < np.clip(5 / report.held_out, 0.05, 0.25):
        raise InputError(
            f"The listings that column {quoted(column)} pairs do not seem to be the same products: of "
            f"{report.held_out:,} held-out pairs, {report.hit_at_1:.0%} found each other. Nothing was saved. "
            "Name another column with --pair-by, or leave it out."
        )
