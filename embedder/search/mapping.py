"""Opening a saved index without copying it."""

import faiss
import numpy as np
import pyarrow as pa

from embedder.search.clustered import ClusteredIndex
from embedder.search.index import Index

_EXACT, _CLUSTERED, _LISTS_IN_THE_FILE = b"IxFI", b"IwFl", b"ilar"


def mapped(content: pa.Buffer) -> Index:
    """Searches the bytes where they lie. Raises ValueError if they are not what `Index.write` wrote."""
    view = np.frombuffer(content, np.uint8)
    # Some other kinds of FAISS index name further files, which FAISS would then open.
    if view[:4].tobytes() != _EXACT and not _is_plain_inverted_file(view):
        raise ValueError("not an index that shelfvec writes")
    try:
        index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(view), view.size))
        return (ClusteredIndex if isinstance(index, faiss.IndexIVFFlat) else Index)(index, view)
    except (RuntimeError, MemoryError) as error:
        raise ValueError(str(error)) from None


def _is_plain_inverted_file(view: np.ndarray) -> bool:
    """Walks FAISS's layout: a header, two counts, the centroids' own index, an empty direct map, and the lists."""
    header, inner_product = 37, bytes(4)
    centroids = header + 16

    def holds(start: int, expected: bytes) -> bool:
        return view[start : start + len(expected)].tobytes() == expected

    floats = int.from_bytes(view[centroids + header : centroids + header + 8].tobytes(), "little")
    return (
        holds(0, _CLUSTERED)
        and holds(header - 4, inner_product)
        and holds(centroids, _EXACT)
        and holds(centroids + header - 4, inner_product)
        and holds(centroids + header + 8 + 4 * floats, bytes(9) + _LISTS_IN_THE_FILE)
    )
