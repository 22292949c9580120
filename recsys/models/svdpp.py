"""SVD++ (Koren, 2008). The solver finds p + Σy as one vector, drawn toward Σy, and y is then a ridge regression."""

import numpy as np

from embedder.progress import Progress
from embedder.training.jobs import Job, Result
from recsys.features import unit_rows
from recsys.kernels.cores import one_blas_thread
from recsys.models.factorising import Factorisation, finished, penalties_of
from recsys.models.ridge import conjugate_gradient
from recsys.problem import Problem, Task
from recsys.settings import SvdppSettings

_STEPS = 3


def fit(job: Job[Task[SvdppSettings]], progress: Progress) -> Result:
    problem, settings = Problem(job), job.settings.recommender
    model, rated = Factorisation(problem.events, settings, job.random()), unit_rows(problem.events.had())
    by_row, by_column = penalties_of(model.users.counts, settings)
    penalties = np.outer(by_row, by_column[:-1])
    implicit = np.zeros((rated.shape[1], settings.factors), np.float32)

    def normal_equations(y: np.ndarray) -> np.ndarray:
        return rated.T @ (penalties * (rated @ y)) + settings.implicit_penalty * y

    with one_blas_thread():
        for done in range(settings.rounds):
            progress(job.name, done, settings.rounds)
            model.alternate()
            target = rated.T @ (penalties * model.users.factors[:, :-1])
            implicit = conjugate_gradient(normal_equations, target, implicit, _STEPS)
            model.users.means[:, :-1] = rated @ implicit
    progress(job.name, settings.rounds, settings.rounds)
    return finished(problem, *model.vectors())
