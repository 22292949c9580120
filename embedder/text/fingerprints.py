"""The `match` space: a title's terms, the rare ones counting most, folded into a vector by their hashes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from embedder.text.terms import Terms, scrambled

# A term adds or subtracts in this many dimensions, so that no one collision can fake a shared model number.
_PLACES = 8
# A term seen once or never is often a shop's own code, which no other listing will have.
_LONE_TERM = 0.7


@dataclass(frozen=True)
class FingerprintShape:
    size: int
    idf_power: float
    digit_weight: float


@dataclass(frozen=True)
class Fingerprinter:
    hashes: np.ndarray
    """Of the terms that several titles have, sorted."""
    idf: np.ndarray
    """Of each of those, and last of any other term."""

    @staticmethod
    def fit(parts: Iterable[Terms], titles: int, max_terms: int) -> "Fingerprinter":
        hashes, counts = np.unique(np.concatenate([terms.hashes for terms in parts]), return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(max_terms, np.count_nonzero(counts > 1))])
        idf = np.log((1 + titles) / (1 + np.append(counts[kept], 1))) + 1
        return Fingerprinter(hashes[kept], idf.astype(np.float32))

    def __call__(self, terms: Terms, titles: int, shape: FingerprintShape) -> np.ndarray:
        weights, width = self._weights(terms, shape), shape.size // _PLACES
        # One byte of the hash for each place: seven bits choose a dimension, and one its sign.
        draws = scrambled(terms.hashes).astype("<u8").view(np.uint8).reshape(-1, _PLACES)
        places = np.empty((titles, _PLACES, width), np.float32)
        for place, draw in enumerate(draws.T):
            cells, signed = terms.titles * width + (draw >> 1) % width, np.where(draw & 1, weights, -weights)
            places[:, place] = np.bincount(cells, signed, titles * width).reshape(titles, width)
        vectors = places.reshape(titles, shape.size)
        # In very few dimensions, terms can cancel out.
        vectors[~vectors.any(axis=1), 0] = 1
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        return vectors

    def _weights(self, terms: Terms, shape: FingerprintShape) -> np.ndarray:
        places = np.searchsorted(self.hashes, terms.hashes)
        known = places < len(self.hashes)
        known[known] = self.hashes[places[known]] == terms.hashes[known]
        rarity = self.idf[np.where(known, places, -1)] ** shape.idf_power * np.where(known, 1, _LONE_TERM)
        return terms.weights * rarity * np.where(terms.has_digit, shape.digit_weight, 1)
