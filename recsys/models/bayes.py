"""`bayes_mf`: Gibbs sampling over the row-by-row solves, with priors that read each side's features."""

import numpy as np
import scipy.sparse as sp

from embedder.progress import Progress
from embedder.training.jobs import Job, Result
from recsys.kernels.cores import one_blas_thread
from recsys.kernels.solving import solve_rows
from recsys.models.averaging import LowRankMean
from recsys.models.factorising import as_vectors, halves
from recsys.models.likeness import with_likeness
from recsys.models.priors import RegressionPrior, draw_reliability
from recsys.models.ridge import fill_in
from recsys.problem import Problem, Task
from recsys.settings import BayesSettings


def fit(job: Job[Task[BayesSettings]], progress: Progress) -> Result:
    problem, settings, random = Problem(job), job.settings.recommender, job.random()
    progress(job.name, 0, settings.sweeps)
    (users, items), had = halves(problem.events, settings.factors, random), problem.events.had()
    user_prior = RegressionPrior(problem.users, had, settings.features, random)
    item_prior = RegressionPrior(problem.items, had.T.tocsr(), settings.features, random)
    user_weights, item_weights = np.full(len(problem.users), 1.5), np.ones(len(problem.items))
    products, burn_in = LowRankMean(settings.size), int(settings.burn_in * settings.sweeps)
    user_biases, item_biases = np.zeros_like(user_weights), np.zeros_like(item_weights)
    with one_blas_thread():
        for sweep in range(settings.sweeps):
            progress(job.name, sweep, settings.sweeps)
            noise, prior = random.standard_normal(items.factors.shape, np.float32), item_prior.draw(items.factors)
            item_means, items.factors, _ = solve_rows(
                items.ratings, users.factors, prior, item_weights, user_weights, noise
            )
            noise, prior = random.standard_normal(users.factors.shape, np.float32), user_prior.draw(users.factors)
            user_means, users.factors, errors = solve_rows(
                users.ratings, items.factors, prior, user_weights, item_weights, noise
            )
            user_weights = draw_reliability(errors, users.counts, user_weights, random)
            if sweep >= burn_in:
                # A conditional mean averages to the same as a draw, with less noise.
                products.add(user_means[:, :-1], items.factors[:, :-1])
                user_biases += user_means[:, -1] / (settings.sweeps - burn_in)
                item_biases += item_means[:, -1] / (settings.sweeps - burn_in)
    progress(job.name, settings.sweeps, settings.sweeps)
    sides = zip(products.factors(), (user_biases, item_biases), strict=True)
    user_vectors, item_vectors = as_vectors(*(np.column_stack(side).astype(np.float32) for side in sides))
    vectors = user_vectors, fill_in(item_vectors, problem.items)
    if settings.likeness and problem.items.features:
        features = sp.hstack(list(problem.items.features.values()), "csr")
        vectors = with_likeness(*vectors, problem.events, features, settings.likeness, problem.seed)
    return Result({"users": fill_in(vectors[0], problem.users), "items": vectors[1]}, {})
