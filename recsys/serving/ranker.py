"""Lists for users, in rows: what any kind of scorer needs around it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp

from recsys.events import Events
from recsys.ids import UNKNOWN
from recsys.kernels.ranking import Best, best_of_sparse
from recsys.serving.arrays import Arrays, sparse_arrays, sparse_matrix
from recsys.serving.factors import Cosines, Ratings
from recsys.serving.graph import Graph

SOURCES = ("history", "text", "popularity")
_HISTORY, _TEXT, _POPULARITY = range(3)


class Scorer(Protocol):
    def vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """The users' and the items'."""

    def of_users(self, rows: np.ndarray) -> Any: ...

    def of_history(self, history: Events) -> Any:
        """A new user, in the form that `best` takes."""

    def best(self, asked: Any, k: int, barred: sp.csr_array, allowed: np.ndarray) -> Best: ...

    def is_unlinked(self, best: Best) -> np.ndarray:
        """Where the user's history added nothing to the score."""

    def pairs(self, users: np.ndarray, items: np.ndarray) -> np.ndarray: ...

    def similar(self, item: int, k: int, allowed: np.ndarray) -> Best: ...


_SCORERS: dict[str, Callable[[Arrays, sp.csr_array], Scorer]] = {"ratings": Ratings, "cosines": Cosines, "graph": Graph}


class Lists(NamedTuple):
    best: Best
    sources: np.ndarray


def common_arrays(learned: Events, is_described: np.ndarray) -> dict[str, np.ndarray]:
    # An item that many rate badly is no safe choice.
    fans = learned.keep(learned.ratings >= learned.ratings.mean(dtype=np.float64) - 1e-6).had().sum(axis=0)
    is_active = np.bincount(learned.users, minlength=learned.shape[0]) > 0
    is_new = np.bincount(learned.items, minlength=learned.shape[1]) == 0
    return sparse_arrays("had", learned.had()) | {
        "popularity": (fans / is_active.sum()).astype(np.float32),
        "is_active": is_active,
        "is_new": is_new,
        "is_scored": ~is_new | is_described,
    }


class Ranker:
    def __init__(self, arrays: Arrays, scorer: str, shape: tuple[int, int], scale: tuple[float, float] | None) -> None:
        self.had, self.scale = sparse_matrix(arrays, "had", shape), scale
        self.scorer = _SCORERS[scorer](arrays, self.had)
        self._lift = arrays["lift"].item() if scale else 0.0
        self.is_active = arrays["is_active"].reshape(shape[0])
        self._popularity, self.is_new, self.is_scored = (
            arrays[name].reshape(shape[1]) for name in ("popularity", "is_new", "is_scored")
        )

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        # A new item's vector already has the lift.
        lacks_lift = (items == UNKNOWN) | (((users == UNKNOWN) | ~self.is_active[users]) & ~self.is_new[items])
        return self._within_scale(self.scorer.pairs(users, items).astype(np.float64) + self._lift * lacks_lift)

    def for_users(self, users: np.ndarray, k: int, allowed: np.ndarray, repeats: bool) -> Lists:
        barred = sp.diags_array(((users != UNKNOWN) & (not repeats)).astype(np.float32)) @ self.had[users]
        barred.eliminate_zeros()
        is_active = (users != UNKNOWN) & self.is_active[users]
        lists = Lists(Best.empty(len(users), k), np.empty((len(users), k), np.int8))
        for rows in filter(len, (np.flatnonzero(is_active), np.flatnonzero(~is_active))):
            if is_active[rows[0]]:
                part = self._personal(self.scorer.of_users(users[rows]), k, barred[rows], allowed)
            else:
                part = self.popular(k, barred[rows], allowed)
            lists.best.scores[rows], lists.best.columns[rows], lists.sources[rows] = *part.best, part.sources
        return lists

    def for_history(self, history: Events, k: int, allowed: np.ndarray, repeats: bool) -> Lists:
        barred = sp.csr_array(history.shape) if repeats else history.had()
        if not len(scored := history.keep(self.is_scored[history.items])):
            return self.popular(k, barred, allowed)
        return self._personal(self.scorer.of_history(scored), k, barred, allowed)

    def popular(self, k: int, barred: sp.csr_array, allowed: np.ndarray) -> Lists:
        nothing = sp.csr_array((barred.shape[0], 1)), sp.csr_array((1, barred.shape[1]))
        best = best_of_sparse(*nothing, k, barred, allowed & self.is_scored, np.maximum(self._popularity, 1e-12))
        return Lists(best, np.full(best.columns.shape, _POPULARITY, np.int8))

    def _personal(self, asked: Any, k: int, barred: sp.csr_array, allowed: np.ndarray) -> Lists:
        best = self.scorer.best(asked, k, barred, allowed & self.is_scored)
        sources = np.where(self.is_new[best.columns], _TEXT, _HISTORY).astype(np.int8)
        sources[self.scorer.is_unlinked(best)] = _POPULARITY
        return Lists(Best(self._within_scale(best.scores), best.columns), sources)

    def _within_scale(self, scores: np.ndarray) -> np.ndarray:
        return scores.clip(*self.scale) if self.scale else scores
