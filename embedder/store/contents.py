"""What a model's files hold, and how each is written and read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

from embedder.search.index import Index
from embedder.store.manifest import damaged
from embedder.store.reading import StoredModel

if TYPE_CHECKING:
    from embedder.store.writing import ModelWriter


def write_contents(
    writer: "ModelWriter", arrays: Mapping[str, np.ndarray], products: pa.Table, originals: pa.Table, index: Index
) -> None:
    writer.add("weights", ".safetensors", lambda path: path.write_bytes(safetensors.numpy.save(dict(arrays))))
    writer.add("products", ".parquet", lambda path: pq.write_table(products, path))
    writer.add("columns", ".parquet", lambda path: pq.write_table(originals, path, compression="zstd"))
    writer.add("global", ".faiss", index.write)


@contextmanager
def interpreting(stored: StoredModel, role: str) -> Iterator[pa.Buffer]:
    """The file's bytes. Any failure to make sense of them is reported as damage."""
    try:
        yield stored.content(role)
    except (safetensors.SafetensorError, pa.ArrowException, OSError, LookupError, ValueError, RuntimeError) as error:
        raise damaged(stored.folder, f"its {role} file does not fit its manifest ({str(error)[:200]})") from None


def read_rows(stored: StoredModel, role: str, columns: list[str] | None = None) -> pa.Table:
    with interpreting(stored, role) as content:
        table = pq.ParquetFile(pa.BufferReader(content)).read(columns)
        if len(table) != stored.manifest.products:
            raise ValueError(f"{len(table)} rows")
        # Taking rows from a column in pieces would join the pieces every time.
        return table.combine_chunks()


def read_index(stored: StoredModel) -> Index:
    with interpreting(stored, "global") as content:
        index = Index.mapped(content)
        if index.shape != (stored.manifest.products, stored.manifest.spaces["global"].size):
            raise ValueError(f"shape {index.shape}")
        return index
