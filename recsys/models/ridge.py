"""Ridge regressions too large to solve directly, and the vectors that they give to rows without events."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from recsys.models.trust import Trust
from recsys.problem import Side

_BLOCK_WEIGHTS = {"title": 0.7, "text": 1.0, "labels": 0.7, "vector": 1.0}
_PENALTY, _STEPS = 3.0, 25


def conjugate_gradient(
    apply: Callable[[np.ndarray], np.ndarray], target: np.ndarray, start: np.ndarray, steps: int, axis: int | None = 0
) -> np.ndarray:
    """Improves on `start` as a solution of `apply(x) = target`: column by column, or with no `axis` as a whole."""
    solution, residual = start.copy(), target - apply(start)
    direction, size = residual.copy(), (residual**2).sum(axis)
    for _ in range(steps):
        image = apply(direction)
        length = size / np.maximum((direction * image).sum(axis), 1e-20)
        solution += length * direction
        residual -= length * image
        before, size = size, (residual**2).sum(axis)
        direction = residual + size / np.maximum(before, 1e-20) * direction
    return solution


def fill_in(vectors: np.ndarray, side: Side) -> np.ndarray:
    """Each row without events gets what its features predict."""
    trust, said = Trust(side.counts, side.is_described, np.random.default_rng(0)), np.zeros_like(vectors)
    if len(trust.learning) and side.is_described[side.counts == 0].any() and side.features:
        features = sp.hstack([block * _BLOCK_WEIGHTS[name] for name, block in side.features.items()], "csr")
        weights = np.zeros((len(side), 1), np.float32)
        weights[trust.learning, 0] = trust.weights[trust.learning]
        said = _regression(features, vectors, weights)
    return trust.with_new_rows(said, vectors)


def _regression(features: sp.csr_array, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    def back(rows: np.ndarray) -> np.ndarray:
        """Centred, which stands in for an intercept."""
        return features.T @ (weights * (rows - (weights * rows).sum(axis=0) / weights.sum()))

    start = np.zeros((features.shape[1], targets.shape[1]), np.float32)
    return features @ conjugate_gradient(lambda x: back(features @ x) + _PENALTY * x, back(targets), start, _STEPS)
