"""Sparse matrices among a file's named arrays."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

Arrays = Mapping[str, np.ndarray]


def sparse_arrays(name: str, matrix: sp.csr_array) -> dict[str, np.ndarray]:
    return {
        f"{name}/values": matrix.data.astype(np.float32),
        f"{name}/columns": matrix.indices.astype(np.int32),
        f"{name}/starts": matrix.indptr.astype(np.int32 if matrix.nnz < 2**31 else np.int64),
    }


def sparse_matrix(arrays: Arrays, name: str, shape: tuple[int, int]) -> sp.csr_array:
    """Raises ValueError for a column out of range, which the compiled loops would follow blindly."""
    matrix = sp.csr_array(tuple(arrays[f"{name}/{part}"] for part in ("values", "columns", "starts")), shape=shape)
    matrix.check_format()
    return matrix
