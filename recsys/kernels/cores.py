"""Running a compiled loop over many rows on every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numba
import numpy as np
import scipy.linalg  # noqa: F401  Compiled code calls scipy's BLAS, which must be loaded to be limited.
from threadpoolctl import ThreadpoolController

# Without "no infinities" and "no NaN": the loops use both as markers.
compiled: Any = numba.njit(nogil=True, cache=True, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")
_PARTS_PER_CORE, _SMALL_WORK = 4, 20_000


@cache
def _blas() -> tuple[ThreadpoolController, int]:
    """BLAS has already weighed the cores, the affinity and OMP_NUM_THREADS."""
    blas = ThreadpoolController().select(user_api="blas")
    return blas, max((library["num_threads"] for library in blas.info()), default=os.cpu_count() or 1)


def cores() -> int:
    return _blas()[1]


def one_blas_thread() -> AbstractContextManager:
    """BLAS's idle threads spin for a while, on the cores that the loops need."""
    return _blas()[0].limit(limits=1)


def over_rows(loop: Callable[[int, int], None], work: np.ndarray) -> None:
    """Calls `loop(start, stop)` on parts of about equal `work`, which has a number for each row."""
    done = np.cumsum(work)
    if not len(done) or done[-1] < _SMALL_WORK:
        loop(0, len(work))
        return
    cuts = np.searchsorted(done, np.linspace(0, done[-1], cores() * _PARTS_PER_CORE + 1)[1:-1]).tolist()
    with one_blas_thread(), ThreadPoolExecutor(cores()) as pool:
        list(pool.map(loop, [0, *cuts], [*cuts, len(work)]))
