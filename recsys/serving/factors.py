"""Scoring by the product of a user's vector and an item's."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from embedder.search.index import Index
from recsys.events import Events
from recsys.ids import UNKNOWN
from recsys.kernels.ranking import Best, best_of_dense
from recsys.kernels.solving import row_products
from recsys.serving.arrays import Arrays

_DECAY = 0.5


def recent_first(events: Events, decay: float = _DECAY) -> sp.csr_array:
    """Each user's items, weighted by how few baskets ago they were."""
    weights = events.matrix(decay ** np.minimum(events.ages(), 1_000.0))
    weights.data[weights.data < 0.01] = 0
    weights.eliminate_zeros()
    return sp.csr_array(sp.diags_array(np.maximum(weights.power(2).sum(axis=1), 1e-12) ** -0.5) @ weights)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)).astype(np.float32)


class Cosines:
    """A user is the mean of their recent items."""

    def __init__(self, arrays: Arrays, had: sp.csr_array) -> None:
        self._users, self._items, self._had = arrays["users"], arrays["items"], had
        if (len(self._users), len(self._items)) != had.shape or self._users.shape[1] != self._items.shape[1]:
            raise ValueError("the vectors do not match the ids")

    def vectors(self) -> tuple[np.ndarray, np.ndarray]:
        return self._users, self._items

    def of_users(self, rows: np.ndarray) -> np.ndarray:
        return self._users[rows]

    def of_history(self, history: Events) -> np.ndarray:
        return unit_length(recent_first(history) @ self._items)

    def best(self, asked: np.ndarray, k: int, barred: sp.csr_array, allowed: np.ndarray) -> Best:
        return best_of_dense(asked, self._items, k, barred, allowed)

    def is_unlinked(self, best: Best) -> np.ndarray:
        return np.zeros(best.columns.shape, bool)

    def pairs(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        if (users == UNKNOWN).any() or (items == UNKNOWN).any():
            return row_products(*self._with_typical_last, users, items)
        return row_products(self._users, self._items, users, items)

    def similar(self, item: int, k: int, allowed: np.ndarray) -> Best:
        return Best(*self._index.among(allowed)(self._index.vectors(np.array([item])), k))

    @cached_property
    def _index(self) -> Index:
        return Index.exact(self._directions())

    def _directions(self) -> np.ndarray:
        return self._items

    @cached_property
    def _with_typical_last(self) -> tuple[np.ndarray, np.ndarray]:
        users, items = (
            np.vstack([vectors, np.average(vectors, axis=0, weights=self._had.sum(axis=axis))], dtype=np.float32)
            for vectors, axis in ((self._users, 1), (self._items, 0))
        )
        return users, items


class Ratings(Cosines):
    """The product is a rating."""

    def of_history(self, history: Events) -> np.ndarray:
        """The likeliest user, were users normally distributed, to have given those ratings."""
        mean, spread = self._user_distribution
        # People name what they like, so a history says nothing of how generous they are overall.
        overall = spread @ self._with_typical_last[1][-1]
        spread = spread - np.outer(overall, overall) / max(1e-12, overall @ self._with_typical_last[1][-1])
        items = self._items[history.items].astype(np.float64)
        noise = max(1e-12, np.einsum("ij,jk,ik->", items, self._user_distribution[1], items) / len(items))
        gain = np.linalg.solve(spread @ items.T @ items + noise * np.eye(len(mean)), spread)
        return (mean + gain @ items.T @ (history.ratings - items @ mean))[None].astype(np.float32)

    def _directions(self) -> np.ndarray:
        """Their cosine is the correlation of two items' predicted ratings over the users, biases aside."""
        squares, turn = np.linalg.eigh(self._user_distribution[1][:-2, :-2])
        tastes = (self._items - self._with_typical_last[1][-1])[:, :-2] @ turn * np.sqrt(squares.clip(0))
        return unit_length(tastes if tastes.shape[1] else self._items)

    @cached_property
    def _user_distribution(self) -> tuple[np.ndarray, np.ndarray]:
        return self._users.mean(axis=0, dtype=np.float64), np.cov(self._users, rowvar=False, ddof=0)
