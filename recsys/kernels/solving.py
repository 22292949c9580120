"""The row-by-row solver: with one side's factors fixed, each row of the other is a small ridge regression.

A side is a matrix with a row of factors for each user or item, and the bias last.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from recsys.kernels.cores import compiled, over_rows

_RATINGS_AT_ONCE = 192
NO_BIAS = 1e9
"""A penalty that holds the bias at zero."""


class Prior(NamedTuple):
    means: np.ndarray
    precision: np.ndarray


class Solved(NamedTuple):
    means: np.ndarray
    draws: np.ndarray
    """From each row's posterior, given standard normal `noise`."""
    errors: np.ndarray
    """Each draw's sum of squared errors, weighted by `column_weights`."""


def solve_rows(
    ratings: sp.csr_array,
    other: np.ndarray,
    prior: Prior,
    row_weights: np.ndarray,
    column_weights: np.ndarray | None = None,
    noise: np.ndarray | None = None,
) -> Solved:
    """A rating's squared error counts by the product of its row's and its column's weight."""
    shape = prior.means.shape
    solved = Solved(np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape[0], np.float32))
    roots = np.ones(len(other)) if column_weights is None else np.sqrt(column_weights)
    # Each fixed row as a regression sees it: its factors, 1 for the bias, and its own bias to take off the rating.
    fixed = np.column_stack([other[:, :-1], np.ones(len(other)), -other[:, -1]]) * roots[:, None]
    pulls, noise = prior.means @ prior.precision, np.zeros(shape) if noise is None else noise
    arrays = [np.ascontiguousarray(a, np.float32) for a in (fixed, pulls, prior.precision, row_weights, noise)]
    starts, columns = ratings.indptr.astype(np.int64), ratings.indices.astype(np.int32, copy=False)

    def solve(start: int, stop: int) -> None:
        _solve(start, stop, starts, columns, ratings.data, *arrays, *solved)

    over_rows(solve, np.diff(starts) + 3 * shape[1])
    return solved


@compiled
def _solve(  # type: ignore[no-untyped-def]
    start, stop, starts, columns, ratings, fixed, pulls, precision, weights, noise, means, draws, errors
):
    size = len(precision)
    gathered = np.empty((_RATINGS_AT_ONCE, size + 1), np.float32)
    gram, part = np.empty((size + 1, size + 1), np.float32), np.empty((size + 1, size + 1), np.float32)
    lower, halfway = np.empty((size, size), np.float32), np.empty(size, np.float32)
    for row in range(start, stop):
        if starts[row] == starts[row + 1]:
            gram[:] = 0
        for first in range(starts[row], starts[row + 1], _RATINGS_AT_ONCE):
            count = min(_RATINGS_AT_ONCE, starts[row + 1] - first)
            for n in range(count):
                source, line = fixed[columns[first + n]], gathered[n]
                for a in range(size + 1):
                    line[a] = source[a]
                line[size] += ratings[first + n] * line[size - 1]
            np.dot(gathered[:count].T, gathered[:count], gram if first == starts[row] else part)
            if first != starts[row]:
                gram += part
        # Cholesky's factor, and the forward substitution along with it.
        for a in range(size):
            line = lower[a]
            for b in range(a + 1):
                total = weights[row] * gram[a, b] + precision[a, b] - _dot(line, lower[b], b)
                line[b] = total / lower[b, b] if b < a else np.sqrt(max(total, np.float32(1e-6)))
            halfway[a] = (weights[row] * gram[size, a] + pulls[row, a] - _dot(line, halfway, a)) / line[a]
        mean, draw = means[row], draws[row]
        for a in range(size):
            mean[a], draw[a] = halfway[a], halfway[a] + noise[row, a]
        for a in range(size - 1, -1, -1):
            line = lower[a]
            solved_mean, solved_draw = mean[a] / line[a], draw[a] / line[a]
            mean[a], draw[a] = solved_mean, solved_draw
            for b in range(a):
                mean[b] -= solved_mean * line[b]
                draw[b] -= solved_draw * line[b]
        error = gram[size, size]
        for a in range(size):
            error += draw[a] * (_dot(gram[a], draw, size) - 2 * gram[a, size])
        errors[row] = max(error, np.float32(0))


@compiled
def _dot(left: np.ndarray, right: np.ndarray, count: int) -> np.float32:
    total = np.float32(0)
    for n in range(count):
        total += left[n] * right[n]
    return total


def row_products(left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`left[rows[n]] @ right[columns[n]]` for each n."""
    products, step = np.empty(len(rows), np.float32), 8_192
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        products[part] = np.einsum("ij,ij->i", left[rows[part]], right[columns[part]])
    return products
