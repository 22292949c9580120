"""How far to believe what a model reads in a text.

It has all but memorised the items that it learned from. So some are kept from it, and they show how much of what it
says holds for an item that it has never seen.
"""

import numpy as np

from embedder.training.batching import held_out

_HELD_SHARE, _MOST_HELD = 0.1, 2_000
_UNTESTED = 0.5


def typical(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean over events, not rows: a new item that gets rated is more likely one of those that many will rate."""
    return np.average(vectors, axis=0, weights=counts).astype(np.float32)


class Trust:
    def __init__(self, counts: np.ndarray, is_readable: np.ndarray, random: np.random.Generator) -> None:
        self._counts, self._is_readable = counts, is_readable
        rows = np.flatnonzero((counts > 0) & is_readable)
        self.learning, self.held = (rows[part] for part in held_out(len(rows), _HELD_SHARE, _MOST_HELD, random))
        self.weights = np.sqrt(counts, dtype=np.float32)
        """The factors of an item with few ratings are mostly noise."""
        self.weights /= self.weights[rows].mean() if len(rows) else 1

    def believed(self, said: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """How each row should differ from the typical one. The bias, which is last, has its own slope."""
        if not len(self.learning):
            return np.zeros_like(said)
        unseen = self.held if len(self.held) else self.learning
        said = (said - typical(said[unseen], self._counts[unseen])) * self._is_readable[:, None]
        if not len(self.held):
            return said * np.float32(_UNTESTED)
        weights = self._counts[self.held]
        x, y = (part[self.held] - typical(part[self.held], weights) for part in (said, actual))
        kinds = np.arange(said.shape[1]) == said.shape[1] - 1
        slopes = np.bincount(kinds, weights @ (x * y)) / (np.bincount(kinds, weights @ (x * x)) + 1e-9)
        return said * slopes.clip(0, 1)[kinds.astype(int)].astype(np.float32)

    def with_new_rows(self, said: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """`actual`, with each row that has no events read from its text."""
        guessed = typical(actual, self._counts) + self.believed(said, actual)
        return np.where((self._counts == 0)[:, None], guessed, actual)
