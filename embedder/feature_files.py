"""What `embed` and `export` write: one Parquet file, or a folder of parts."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from embedder.features import Embedder, Form, PartWriter, Piece, feature_rows, pieces
from embedder.locations import Location, check_apart, explaining, is_uri, locate
from embedder.revision import Revision
from embedder.runner import Runner
from embedder.spaces import DEFAULT_SPACE
from embedder.store.feature_folder import describe_parts, drafting_folder
from embedder.store.manifest import Manifest
from embedder.store.reading import own_paths
from embedder.tables.columns import Columns, resolve
from embedder.tables.queries import read_products, split_options
from embedder.tables.reader import Source
from embedder.tables.shards import Shard, shards_of
from embedder.tables.writer import check_output, write_table


class Order(NamedTuple):
    """Which vectors to write, and who computes them."""

    embedder: Embedder
    form: Form
    runner: Runner

    @staticmethod
    def of(revision: Revision, space: str, dimensions: int | None, float16: bool, runner: Runner) -> "Order":
        revision.space(space)
        embedder = Embedder(revision.manifest.architecture, revision.arrays(), space)
        return Order(embedder, Form.of(embedder.arrays, space, dimensions, float16), runner)


def embed_source(
    revision: Revision, source: Source, out: str | os.PathLike[str], order: Order, options: dict[str, Any]
) -> int:
    place, known = locate(out), revision.manifest.columns
    given = locate(source) if isinstance(source, str | os.PathLike) else None
    check_apart(place, [*filter(None, [given]), *map(locate, own_paths(revision.stored.folder))])
    # A name such as vectors.npy asks for a file, and should not quietly become a folder.
    is_file = Path(place.path).suffix[1:].isalpha()
    if is_file:
        check_output(Path(place.path), (".parquet",))
    elif shards := shards_of([source]):
        request, _ = split_options(options)
        found = resolve(shards[0].read(request, known, only_named=False), request, known)
        columns = replace(found, id=found.id or ("",))
        return _write_folder(revision, shards, columns, place, order, [shards[0].file, shards[-1].file])
    products = read_products(source, known, options)
    revision.labels.report_new(products)
    if not is_file:
        return _write_folder(revision, pieces(products), Columns(), place, order)

    def parts() -> Iterator[pa.Table]:
        done = 0
        for vectors, shelves in order.embedder.stream(products, order.runner):
            ids = products["id"].slice(done, len(vectors))
            yield feature_rows(revision.manifest, order.embedder.space, order.form, vectors, shelves).add_column(
                0, "id", ids
            )
            done += len(vectors)

    if not is_uri(out):
        return write_table(Path(out).expanduser(), parts())
    with TemporaryDirectory() as scratch, explaining("write", place):
        rows = write_table(Path(scratch, "vectors.parquet"), parts())
        locate(Path(scratch, "vectors.parquet")).copy_to(place)
        return rows


def export_catalog(revision: Revision, out: str | os.PathLike[str], order: Order) -> int:
    place, rows = locate(out), np.flatnonzero(revision.stock.live)
    check_apart(place, list(map(locate, own_paths(revision.stored.folder))))
    products = revision.products(rows).add_column(0, "id", revision.stock.ids(rows))
    return _write_folder(revision, pieces(products), Columns(), place, order)


def _write_folder(
    revision: Revision,
    sources: Sequence[Shard | pa.Table],
    columns: Columns,
    out: Location,
    order: Order,
    inputs: Sequence[Location] = (),
) -> int:
    with drafting_folder(out) as draft:
        writer = PartWriter(order.embedder, revision.manifest, order.form, columns, draft.folder)
        numbered = [Piece(*pair) for pair in enumerate(sources)]
        parts = list(order.runner.stream("embedding", writer, numbered, [*inputs, draft.marker]))
        describe_parts(draft, parts, _facts(revision.manifest, order))
    return sum(part.rows for part in parts)


def _facts(model: Manifest, order: Order) -> dict[str, Any]:
    space, form = order.embedder.space, order.form
    aligned_to = model.alignment.to if model.alignment and space == DEFAULT_SPACE else []
    return {
        "space": space,
        "size": model.spaces[space].size if form.axes is None else form.axes.shape[1],
        "type": "float16" if form.float16 else "float32",
        "meaning": "of unit length",
        "aligned_to": list(map(form.space_id, aligned_to)),
        "trained_on": {part: names for part, names in model.columns.by_part().items() if part != "id" and any(names)},
    }
