"""Char-DCNN-MF (Ji and Chung, 2019): SVD++ in which the items' fixed text features f set the bias and weigh the y.

With unit features, p·Σ cos(f_i, f_j) y_j is f_i·g, where g = Σ (p·y_j) f_j belongs to the user alone.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from embedder.progress import Progress
from embedder.training import fitting
from embedder.training.jobs import Job, Result
from recsys.events import Events
from recsys.features import leading_directions, unit_rows
from recsys.kernels.cores import one_blas_thread
from recsys.kernels.solving import row_products
from recsys.models.factorising import Factorisation, as_vectors
from recsys.models.ridge import conjugate_gradient, fill_in
from recsys.problem import Problem, Task
from recsys.serving.factors import unit_length
from recsys.settings import DcnnMfSettings
from recsys.training.reading import parameter_count
from recsys.training.stars import StarsModule

_STEPS, _ROUNDS_PER_REGRESSION = 4, 3


class _SimilarItems:
    """The y, which are a ridge regression while everything else is fixed."""

    def __init__(self, events: Events, features: np.ndarray, settings: DcnnMfSettings) -> None:
        self._rated, self._features, self._penalty = unit_rows(events.had()), features, settings.implicit_penalty
        self._pairs = self._rated.tocoo().coords
        self._y = np.zeros((events.shape[1], settings.factors), np.float32)

    def refit(self, users: np.ndarray, errors: sp.csr_array) -> np.ndarray:
        """Returns each user's g."""

        def back(by_rating: sp.csr_array) -> np.ndarray:
            return self._scaled(by_rating @ self._features, self._features).T @ users

        def normal_equations(y: np.ndarray) -> np.ndarray:
            return back(self.predicted(self._scaled(users, y) @ self._features)) + self._penalty * y

        self._y = conjugate_gradient(normal_equations, back(errors), self._y, _STEPS, axis=None)
        return self._scaled(users, self._y) @ self._features

    def predicted(self, tastes: np.ndarray) -> sp.csr_array:
        return self.products(tastes, self._features)

    def products(self, left: np.ndarray, right: np.ndarray) -> sp.csr_array:
        """Where there are ratings."""
        rated = self._rated
        return sp.csr_array((row_products(left, right, *self._pairs), rated.indices, rated.indptr), rated.shape)

    def _scaled(self, left: np.ndarray, right: np.ndarray) -> sp.csr_array:
        matrix = self.products(left, right)
        matrix.data *= self._rated.data
        return matrix


def fit(job: Job[Task[DcnnMfSettings]], progress: Progress) -> Result:
    problem, settings = Problem(job), job.settings.recommender
    with fitting.seeded(job):
        module = StarsModule(job, problem)
        trust, size = module.trust, settings.schedule.batch_size
        held = [module.batch_of(trust.held[start : start + size]) for start in range(0, len(trust.held), size)]
        fitting.fit(module, progress, held, settings.patience)
    features, stars = module.read_items()
    features = unit_length(leading_directions(features - features.mean(axis=0), settings.features, problem.seed))
    features *= module.texts.lengths[: len(features), None] > 0
    said = np.zeros((len(features), settings.factors + 1), np.float32)
    said[:, -1] = stars * settings.text_bias

    model = Factorisation(problem.events, settings, job.random(2))
    similar, ratings = _SimilarItems(problem.events, features, settings), model.users.ratings
    tastes = np.zeros((len(problem.users), features.shape[1]), np.float32)
    with one_blas_thread():
        for done in range(settings.rounds):
            progress("factorising", done, settings.rounds)
            model.alternate()
            model.items.draw_toward(trust.believed(said, model.items.factors))
            if done % _ROUNDS_PER_REGRESSION == _ROUNDS_PER_REGRESSION - 1:
                tastes = similar.refit(model.users.factors[:, :-1], ratings - similar.products(*model.vectors()))
                rest = similar.predicted(tastes)
                rest.data = ratings.data - rest.data
                model.users, model.items = (
                    replace(model.users, ratings=rest),
                    replace(model.items, ratings=rest.T.tocsr()),
                )
    progress("factorising", settings.rounds, settings.rounds)
    items = np.hstack([features, trust.with_new_rows(said, model.items.factors)])
    users, items = as_vectors(np.hstack([tastes, model.users.factors]), items)
    return Result({"users": fill_in(users, problem.users), "items": items}, {"parameters": parameter_count(module)})
