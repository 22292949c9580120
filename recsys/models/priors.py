"""The Gibbs steps for what the rows of one side have in common."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_solve, cholesky, solve_triangular

from recsys.features import leading_directions, unit_rows
from recsys.kernels.solving import Prior
from recsys.problem import Side

_FIRST_VARIANCE = 0.05
_NOISE_SHAPE = 20.0


class RegressionPrior:
    """A row's factors are normal about a regression on its features. Each kind of feature earns its own penalty."""

    def __init__(self, side: Side, had: sp.csr_array, size: int, random: np.random.Generator) -> None:
        self._random, self._is_active = random, side.counts > 0
        seed, counts = int(random.integers(2**31)), np.log1p(side.counts)
        rarity = sp.diags_array(((1.0 + had.sum(axis=0)) ** -0.25).astype(np.float32))
        kinds = [*side.features.values(), unit_rows(had @ rarity)]
        blocks = [leading_directions(kind, size, seed) for kind in kinds]
        blocks += [(counts - counts[self._is_active].mean())[:, None], np.ones((len(side), 1))]
        self._features = np.hstack(blocks, dtype=np.float32)
        self._active = self._features[self._is_active]
        self._gram = self._active.T.astype(np.float64) @ self._active
        self._kinds = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        self._penalties = np.ones(len(blocks))

    def draw(self, factors: np.ndarray) -> Prior:
        random, factors, size = self._random, factors[self._is_active], factors.shape[1]
        root = cholesky(self._gram + np.diag(self._penalties[self._kinds]), lower=True)
        moments = (self._active.T @ factors).astype(np.float64)
        best = cho_solve((root, True), moments)
        scatter = factors.T.astype(np.float64) @ factors - moments.T @ best + _FIRST_VARIANCE * size * np.eye(size)
        # Bartlett's construction of a Wishart draw.
        steps = np.tril(random.standard_normal((size, size)), -1)
        steps += np.diag(np.sqrt(random.chisquare(len(factors) + size - np.arange(size))))
        half = solve_triangular(cholesky(scatter, lower=True), steps, lower=True, trans="T")
        spread = solve_triangular(root, random.standard_normal(best.shape), lower=True, trans="T")
        slopes = best + np.linalg.solve(half.T, spread.T).T
        sizes = np.bincount(self._kinds, ((slopes @ half) ** 2).sum(axis=1))
        self._penalties = random.gamma(1 + np.bincount(self._kinds) * size / 2, 1 / (0.01 + sizes / 2))
        return Prior(self._features @ slopes.astype(np.float32), (half @ half.T).astype(np.float32))


def draw_reliability(
    errors: np.ndarray, counts: np.ndarray, before: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The precision of each row's ratings: some users rate more steadily than others."""
    rate = random.gamma(1 + _NOISE_SHAPE * len(before), 1 / (1 + before.sum()))
    return random.gamma(_NOISE_SHAPE + counts / 2, 1 / (rate + errors / 2))
