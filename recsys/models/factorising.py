"""`pmf` and `bias_svd` by alternating least squares, which the other rating models build on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from embedder.progress import Progress
from embedder.training.jobs import Job, Result
from recsys.events import Events
from recsys.kernels.cores import one_blas_thread
from recsys.kernels.solving import NO_BIAS, Prior, solve_rows
from recsys.models.ridge import fill_in
from recsys.problem import Problem, Task
from recsys.settings import FactorSettings, PenaltySettings

_MIDDLE_FACTOR, _STEEPNESS = 16, 0.3
_BIAS_SHARE = 0.5


@dataclass
class Half:
    """The users or the items."""

    ratings: sp.csr_array
    factors: np.ndarray
    """With the bias last."""
    means: np.ndarray
    """What the penalty draws the factors toward."""

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.ratings.indptr)

    def draw_toward(self, differences: np.ndarray) -> None:
        """Sets the means from how each row should differ from the rest."""
        self.means = differences + (self.factors - differences)[self.counts > 0].mean(axis=0)


def halves(events: Events, factors: int, random: np.random.Generator) -> tuple[Half, Half]:
    def half(ratings: sp.csr_array) -> Half:
        start = 0.1 * random.standard_normal((ratings.shape[0], factors + 1), np.float32)
        return Half(ratings, start, np.zeros_like(start))

    by_user = events.matrix(events.ratings)
    return half(by_user), half(by_user.T.tocsr())


def penalties_of(counts: np.ndarray, settings: PenaltySettings) -> tuple[np.ndarray, np.ndarray]:
    """For each row, and for each column. Later factors cost more, so the strong tastes are shrunk less than noise."""
    by_factor = (np.arange(1, settings.factors + 1) / _MIDDLE_FACTOR) ** _STEEPNESS
    by_column = np.append(by_factor, _BIAS_SHARE if settings.biases else NO_BIAS)
    return (settings.penalty + settings.penalty_per_rating * counts).astype(np.float32), by_column.astype(np.float32)


class Factorisation:
    def __init__(self, events: Events, settings: FactorSettings, random: np.random.Generator) -> None:
        self.users, self.items = halves(events, settings.factors, random)
        self.items.factors[:, -1] = 0
        self._settings = settings

    def alternate(self) -> None:
        for own, other in ((self.users, self.items), (self.items, self.users)):
            by_row, by_column = penalties_of(own.counts, self._settings)
            own.factors = solve_rows(own.ratings, other.factors, Prior(own.means, np.diag(by_column)), 1 / by_row).means

    def vectors(self) -> tuple[np.ndarray, np.ndarray]:
        return as_vectors(self.users.factors, self.items.factors)


def as_vectors(users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vectors whose product takes in both biases. Every rating model ends with the same two last columns."""
    return np.insert(users, users.shape[1], 1, axis=1), np.insert(items, items.shape[1] - 1, 1, axis=1)


def finished(problem: Problem, users: np.ndarray, items: np.ndarray, **facts: Any) -> Result:
    return Result({"users": fill_in(users, problem.users), "items": fill_in(items, problem.items)}, facts)


def fit(job: Job[Task[FactorSettings]], progress: Progress) -> Result:
    problem, settings = Problem(job), job.settings.recommender
    model = Factorisation(problem.events, settings, job.random())
    with one_blas_thread():
        for done in range(settings.rounds):
            progress(job.name, done, settings.rounds)
            model.alternate()
    progress(job.name, settings.rounds, settings.rounds)
    return finished(problem, *model.vectors())
