"""The mean of many low-rank matrices, kept at a fixed rank."""

import numpy as np

_WAITING_COLUMNS = 200


class LowRankMean:
    """Factors turn from one sweep to the next, so it is their products that must be averaged."""

    def __init__(self, rank: int) -> None:
        self._rank, self._count = rank, 0
        self._left: list[np.ndarray] = []
        self._right: list[np.ndarray] = []

    def add(self, left: np.ndarray, right: np.ndarray) -> None:
        self._left.append(left)
        self._right.append(right)
        self._count += 1
        if sum(part.shape[1] for part in self._left) > self._rank + _WAITING_COLUMNS:
            self._compress()

    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        self._compress()
        return self._left[0] / np.float32(self._count**0.5), self._right[0] / np.float32(self._count**0.5)

    def _compress(self) -> None:
        left, right = np.hstack(self._left), np.hstack(self._right)
        (left_root, left_inverse), (right_root, right_inverse) = _root_of_gram(left), _root_of_gram(right)
        turn_left, lengths, turn_right = np.linalg.svd(left_root.T @ right_root, full_matrices=False)
        roots = np.sqrt(lengths[: self._rank])
        self._left = [left @ (left_inverse @ turn_left[:, : self._rank] * roots).astype(np.float32)]
        self._right = [right @ (right_inverse @ turn_right[: self._rank].T * roots).astype(np.float32)]


def _root_of_gram(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R and S such that `matrix @ S` is orthonormal, and `matrix` is that times `R.T`."""
    squares, directions = np.linalg.eigh((matrix.T @ matrix).astype(np.float64))
    kept = squares > 1e-6 * squares[-1]
    return directions[:, kept] * np.sqrt(squares[kept]), directions[:, kept] / np.sqrt(squares[kept])
