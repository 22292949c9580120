"""Ridge regressions too large to solve directly, and the vectors that they give to rows without events."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from recsys.problem import Side

_BLOCK_WEIGHTS = {"title": 0.7, "text": 1.0, "labels": 0.7, "vector": 1.0}
_PENALTY, _STEPS, _COUNT_POWER = 3.0, 25, 0.5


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


def typical(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean over events, not rows: a new item that gets rated is more likely one of those that many will rate."""
    return np.average(vectors, axis=0, weights=counts).astype(np.float32)


def fill_in(vectors: np.ndarray, side: Side) -> np.ndarray:
    """Each row without events gets what its features predict."""
    is_new, filled = side.counts == 0, vectors.copy()
    filled[is_new] = mean = typical(vectors, side.counts)
    if (is_new & side.is_described).any() and side.features:
        features = sp.hstack([block * _BLOCK_WEIGHTS[name] for name, block in side.features.items()], "csr")
        predicted = _regression(features, vectors - mean, side.counts**_COUNT_POWER * side.is_described)
        filled[is_new & side.is_described] += (predicted - typical(predicted, side.counts))[is_new & side.is_described]
    return filled


def _regression(features: sp.csr_array, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weights = (weights / weights[weights > 0].mean() if weights.any() else weights).astype(np.float32)[:, None]

    def back(rows: np.ndarray) -> np.ndarray:
        """Centred, which stands in for an intercept."""
        return features.T @ (weights * (rows - (weights * rows).sum(axis=0) / max(1.0, weights.sum())))

    start = np.zeros((features.shape[1], targets.shape[1]), np.float32)
    return features @ conjugate_gradient(lambda x: back(features @ x) + _PENALTY * x, back(targets), start, _STEPS)
