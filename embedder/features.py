"""Embedding through a runner: products in pieces, and the rows of a feature file out."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from embedder.errors import InputError, counted, quoted
from embedder.labels import Labels
from embedder.locations import Location
from embedder.runner import Runner
from embedder.store.feature_folder import Part, write_part
from embedder.store.manifest import Architecture, Manifest
from embedder.tables.columns import Columns, resolve
from embedder.tables.products import describe, ids_of
from embedder.tables.shards import Shard

if TYPE_CHECKING:
    from embedder.vectoriser import Embedded

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 32_768


@dataclass(frozen=True)
class Embedder:
    """All that a worker needs to embed. Calling it with a device opens the networks there."""

    architecture: Architecture
    arrays: Mapping[str, np.ndarray]
    space: str

    def __call__(self, device: str) -> "Callable[[pa.Table], Embedded]":
        from embedder.vectoriser import Vectoriser

        return partial(Vectoriser(self.architecture, self.arrays, device).all, space=self.space)

    def stream(self, products: pa.Table, runner: Runner) -> "Iterator[Embedded]":
        return runner.stream("embedding", self, pieces(products))


def pieces(products: pa.Table) -> list[pa.Table]:
    # Copies, because a slice would take its whole table along to a worker.
    count = -(-len(products) // _ROWS_AT_ONCE)
    return [products.take(rows) for rows in np.array_split(np.arange(len(products)), count)]


@dataclass(frozen=True)
class Form:
    """How the vectors are stored."""

    axes: np.ndarray | None = None
    """Columns to project them on, for fewer dimensions."""
    float16: bool = False

    @staticmethod
    def of(arrays: Mapping[str, np.ndarray], space: str, dimensions: int | None, float16: bool) -> "Form":
        if dimensions is None:
            return Form(None, float16)
        if (axes := arrays.get(f"axes/{space}")) is None:
            raise InputError("Fewer dimensions are for the global space, of a model trained by shelfvec 0.2 or later.")
        if not isinstance(dimensions, int | np.integer) or not 1 <= dimensions <= len(axes):
            raise InputError(f"The dimensions must be from 1 to {len(axes)}, not {quoted(dimensions)}.")
        return Form(None if dimensions == len(axes) else np.ascontiguousarray(axes[:, :dimensions]), float16)

    def space_id(self, full: str) -> str:
        return full if self.axes is None else f"{full}-{self.axes.shape[1]}d"

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        if self.axes is not None:
            vectors = vectors @ self.axes
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors.astype(np.float16) if self.float16 else vectors


def feature_rows(manifest: Manifest, space: str, form: Form, vectors: np.ndarray, shelves: np.ndarray) -> pa.Table:
    space_ids, vectors = pa.array(map(form.space_id, manifest.spaces[space].ids)).take(shelves), form(vectors)
    embedding = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    return pa.table(Labels(manifest).of(shelves) | {"space_id": space_ids, "embedding": embedding})


class Piece(NamedTuple):
    number: int
    source: Shard | pa.Table
    """A table is of products that have been read already."""


@dataclass(frozen=True)
class PartWriter:
    """Writes each piece to a file named by its number, so a piece that is tried twice still comes out once."""

    embedder: Embedder
    manifest: Manifest
    form: Form
    columns: Columns
    folder: Location

    def __call__(self, device: str) -> Callable[[Piece], Part]:
        return partial(self._write, self.embedder(device))

    def _write(self, embed: "Callable[[pa.Table], Embedded]", piece: Piece) -> Part:
        products = self._read(piece.source) if isinstance(piece.source, Shard) else piece.source
        rows = feature_rows(self.manifest, self.embedder.space, self.form, *embed(products)).add_column(
            0, "id", products["id"]
        )
        return write_part(self.folder, piece.number, rows)

    def _read(self, shard: Shard) -> pa.Table:
        """Row for row: no shard can know whether another repeats an id, so nothing is left out."""
        table = shard.read(self.columns)
        columns = resolve(table, self.columns, self.columns)
        products = describe(table, columns)
        ids = ids_of(table, columns.id) if columns.id else pa.array(np.arange(len(table)) + shard.before + 1)
        if ids.null_count:
            row = int(ids.is_null().to_numpy(zero_copy_only=False).argmax())
            raise InputError(f"{table.place(row)} has no id. Fill it in, or give --id '' to number the rows.")
        if untitled := products["title"].null_count:
            log.warning(f"{table.name}: {counted(untitled, 'row')} with no title got the vector of a blank one.")
        Labels(self.manifest).report_new(products)
        return products.add_column(0, "id", ids.cast(pa.large_string()))
