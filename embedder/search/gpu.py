"""Copies of an index on a GPU, where faiss-gpu finds one. The index in memory stays the master."""

import logging
from functools import cache
from importlib.metadata import distributions
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import faiss
import numpy as np

from embedder.search.clustered import ClusteredIndex
from embedder.search.index import Found, Index, Search

log = logging.getLogger(__name__)

# FAISS's own limit on a GPU, for neighbours and for probes.
_LIMIT = 2_048
# A GPU scans just the tuned number of lists, which is too few for more neighbours than this.
_MOST_FROM_CLUSTERS = 32
_copies: WeakKeyDictionary[Index, Any] = WeakKeyDictionary()
_one_at_a_time = Lock()


def gpu_search(index: Index, device: str, k: int) -> Search | None:
    """A search of every row, since a GPU index may ignore a selector."""
    fits = (
        k <= _MOST_FROM_CLUSTERS and index.faiss.nprobe <= _LIMIT if isinstance(index, ClusteredIndex) else k <= _LIMIT
    )
    if device == "cpu" or not fits or not _gpus():
        return None
    if index not in _copies:
        try:
            _copies[index] = _copy(index, int(device.partition(":")[2] or 0))
        except RuntimeError as error:
            log.warning(f"The index could not be copied to the GPU, so it is searched on the CPU: {error}")
            _copies[index] = None
    copy = _copies[index]

    def search(queries: np.ndarray, k: int) -> Found:
        with _one_at_a_time:
            return Found(*copy.search(queries, k))

    return None if copy is None else search


def _copy(index: Index, gpu: int) -> Any:
    return faiss.index_cpu_to_gpu(faiss.StandardGpuResources(), gpu, index.faiss)


@cache
def _gpus() -> int:
    if all(any(distributions(name=name)) for name in ("faiss-gpu", "faiss-cpu")):
        log.warning("faiss-cpu and faiss-gpu are both installed, and overwrite each other's files. Run `make gpu`.")
    return faiss.get_num_gpus()
