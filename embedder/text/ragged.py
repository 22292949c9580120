"""Rows of integers of differing lengths, such as the words of many titles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Ragged:
    values: np.ndarray
    offsets: np.ndarray
    """Row i is values[offsets[i]:offsets[i + 1]]."""

    @staticmethod
    def from_lengths(values: np.ndarray, lengths: np.ndarray) -> "Ragged":
        return Ragged(values, np.concatenate([[0], np.cumsum(lengths)]))

    @staticmethod
    def grouped(values: np.ndarray, rows: np.ndarray, count: int) -> "Ragged":
        """Each value in the row given for it, of `count` rows."""
        return Ragged.from_lengths(values[np.argsort(rows, kind="stable")], np.bincount(rows, minlength=count))

    @property
    def owners(self) -> np.ndarray:
        """Each value's row."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, rows: np.ndarray, longest: int | None = None) -> "Ragged":
        """The given rows, each cut to at most `longest` values."""
        lengths = self.lengths[rows] if longest is None else np.minimum(self.lengths[rows], longest)
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        sources = np.arange(offsets[-1]) + np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return Ragged(self.values[sources], offsets)

    def keep(self, kept: np.ndarray) -> "Ragged":
        """The same rows, with only the values that `kept` marks."""
        return Ragged(self.values[kept], np.concatenate([[0], np.cumsum(kept)])[self.offsets])

    def thinned(self, dropout: float, random: np.random.Generator) -> "Ragged":
        """Drops values at random, but never the last one left in a row."""
        kept = random.random(len(self.values)) >= dropout
        emptied = np.flatnonzero((self.keep(kept).lengths == 0) & (self.lengths > 0))
        kept[self.offsets[emptied] + random.integers(self.lengths[emptied])] = True
        return self.keep(kept)
