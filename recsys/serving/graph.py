"""Scoring by following links from the items that a user has had."""

import numpy as np
import scipy.sparse as sp

from recsys.events import Events
from recsys.ids import UNKNOWN
from recsys.kernels.ranking import Best, best_of_sparse
from recsys.serving.arrays import Arrays, sparse_matrix
from recsys.serving.factors import recent_first

_DECAY = 0.75
_EXPORTED_SIZE, _USERS_AT_ONCE = 128, 2_000


def profiles(events: Events) -> sp.csr_array:
    """Each user's last basket, and beside it their whole history."""
    return sp.hstack([recent_first(events, 0.0), recent_first(events, _DECAY)], "csr")


class Graph:
    def __init__(self, arrays: Arrays, had: sp.csr_array) -> None:
        users, items = had.shape
        self._graph = sparse_matrix(arrays, "graph", (2 * items, items))
        self._profiles = sparse_matrix(arrays, "profiles", (users, 2 * items))
        self._base = arrays["base"].reshape(items)

    def vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """The graph's leading directions: their product only approximates a score."""
        from sklearn.utils.extmath import randomized_svd

        left, lengths, right = randomized_svd(self._graph, min(_EXPORTED_SIZE, len(self._base)), random_state=0)
        users, items = self._profiles @ (left * np.sqrt(lengths)), right.T * np.sqrt(lengths)
        return np.insert(users, users.shape[1], 1, axis=1), np.column_stack([items, self._base])

    def of_users(self, rows: np.ndarray) -> sp.csr_array:
        return self._profiles[rows]

    def of_history(self, history: Events) -> sp.csr_array:
        return profiles(history)

    def best(self, asked: sp.csr_array, k: int, barred: sp.csr_array, allowed: np.ndarray) -> Best:
        return best_of_sparse(asked, self._graph, k, barred, allowed, self._base)

    def is_unlinked(self, best: Best) -> np.ndarray:
        return best.scores == self._base[best.columns]

    def pairs(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        scores = np.where(items == UNKNOWN, np.float32(0), self._base[items])
        known = np.flatnonzero((users != UNKNOWN) & (items != UNKNOWN))
        known = known[np.argsort(users[known])]
        for start in range(0, len(known), _USERS_AT_ONCE):
            part = known[start : start + _USERS_AT_ONCE]
            distinct, rows = np.unique(users[part], return_inverse=True)
            scores[part] += (self._profiles[distinct] @ self._graph)[rows, items[part]]
        return scores

    def similar(self, item: int, k: int, allowed: np.ndarray) -> Best:
        size = len(self._base)
        asked = sp.csr_array((np.ones(2), [item, size + item], [0, 2]), shape=(1, 2 * size))
        return best_of_sparse(asked, self._graph, k, sp.csr_array((1, size)), allowed, np.zeros(size))
