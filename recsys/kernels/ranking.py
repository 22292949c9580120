"""Each row's k best columns of a matrix product, without ever holding the product."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from recsys.kernels.cores import compiled, over_rows

_SCORES_AT_ONCE = 2**20
NO_COLUMN = -1


class Best(NamedTuple):
    """A row that has too few is padded with NO_COLUMN and minus infinity."""

    scores: np.ndarray
    columns: np.ndarray

    @staticmethod
    def empty(rows: int, k: int) -> "Best":
        return Best(np.full((rows, k), -np.inf, np.float32), np.full((rows, k), NO_COLUMN, np.int32))

    def matrix(self, width: int) -> sp.csr_array:
        kept = self.scores > 0
        starts = np.concatenate([[0], np.cumsum(kept.sum(axis=1))])
        return sp.csr_array((self.scores[kept], self.columns[kept], starts), shape=(len(kept), width))


def best_of_dense(left: np.ndarray, right: np.ndarray, k: int, barred: sp.csr_array, allowed: np.ndarray) -> Best:
    """Of `left @ right.T`, best first, among the `allowed` columns that are not `barred` for that row."""
    best, step = Best.empty(len(left), k), max(32, _SCORES_AT_ONCE // len(right))
    starts, columns, _ = _parts(barred)

    def rank(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            scores = left[first : min(first + step, stop)] @ right.T
            _rank_dense(first, scores, starts, columns, allowed, *best)

    over_rows(rank, np.full(len(left), len(right) / 50))
    return best


def best_of_sparse(
    left: sp.csr_array, right: sp.csr_array, k: int, barred: sp.csr_array, allowed: np.ndarray, base: np.ndarray
) -> Best:
    """As `best_of_dense`, of `left @ right + base`. Nothing may be negative."""
    best, candidates = Best.empty(left.shape[0], k), np.flatnonzero(allowed & (base > 0))
    by_base = candidates[np.argsort(-base[candidates], kind="stable")].astype(np.int32)
    arrays = (*_parts(left), *_parts(right), *_parts(barred)[:2], allowed, base.astype(np.float32), by_base)
    lengths = np.concatenate([[0], np.cumsum(np.diff(right.indptr)[left.indices])])
    over_rows(lambda start, stop: _rank_sparse(start, stop, *arrays, *best), np.diff(lengths[left.indptr]) / 10 + 1)
    return best


def pruned_product(left: sp.csr_array, right: sp.csr_array, k: int, diagonal: bool = False) -> sp.csr_array:
    """A square product with only the k largest entries of each row."""
    size = right.shape[1]
    barred = sp.eye_array(size, format="csr") * (not diagonal)
    barred.eliminate_zeros()
    return best_of_sparse(left, right, min(k, size), barred, np.ones(size, bool), np.zeros(size)).matrix(size)


def _parts(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Always of the same types, so that each loop is compiled once."""
    arrays = zip((matrix.indptr, matrix.indices, matrix.data), (np.int64, np.int32, np.float32), strict=True)
    starts, columns, values = (np.require(array, kind, ["C", "W"]) for array, kind in arrays)
    return starts, columns, values


@compiled
def _rank_dense(first, scores, starts, barred, allowed, best_scores, best_columns):  # type: ignore[no-untyped-def]
    for n in range(len(scores)):
        line, heap, columns = scores[n], best_scores[first + n], best_columns[first + n]
        for entry in range(starts[first + n], starts[first + n + 1]):
            line[barred[entry]] = -np.inf
        worst = heap[0]
        for column in range(len(line)):
            if line[column] > worst and allowed[column]:
                _replace_worst(heap, columns, len(heap), line[column], np.int32(column))
                worst = heap[0]
        _sort_heap(heap, columns)


@compiled
def _rank_sparse(  # type: ignore[no-untyped-def]
    start, stop, left_starts, left_columns, left_values, right_starts, right_columns, right_values,
    barred_starts, barred, allowed, base, by_base, best_scores, best_columns,
):  # fmt: skip
    totals, seen_in = np.zeros(len(base), np.float32), np.full(len(base), -1, np.int32)
    touched = np.empty(len(base) + 1, np.int32)
    for row in range(start, stop):
        heap, columns, count = best_scores[row], best_columns[row], 0
        for column in by_base[: len(heap) + barred_starts[row + 1] - barred_starts[row]]:
            touched[count], seen_in[column], count = column, row, count + 1
        for entry in range(left_starts[row], left_starts[row + 1]):
            weight, inner = left_values[entry], left_columns[entry]
            for other in range(right_starts[inner], right_starts[inner + 1]):
                column = right_columns[other]
                totals[column] += weight * right_values[other]
                # Without a branch, which could not be predicted.
                touched[count] = column
                count += seen_in[column] != row
                seen_in[column] = row
        for column in barred[barred_starts[row] : barred_starts[row + 1]]:
            if seen_in[column] == row:
                totals[column] = -np.inf
        for column in touched[:count]:
            score, totals[column] = totals[column] + base[column], 0
            if score > heap[0] and allowed[column]:
                _replace_worst(heap, columns, len(heap), score, column)
        _sort_heap(heap, columns)


@compiled
def _replace_worst(heap: np.ndarray, columns: np.ndarray, size: int, score: np.float32, column: np.int32) -> None:
    """The first `size` entries are a heap with the lowest score on top."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= score:
            break
        heap[place], columns[place], place = heap[child], columns[child], child
    heap[place], columns[place] = score, column


@compiled
def _sort_heap(heap: np.ndarray, columns: np.ndarray) -> None:
    for size in range(len(heap) - 1, 0, -1):
        score, column = heap[size], columns[size]
        heap[size], columns[size] = heap[0], columns[0]
        _replace_worst(heap, columns, size, score, column)
