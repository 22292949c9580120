"""A trained model: vectors for products, the nearest products in its catalog, and changes to that catalog."""

import os
import weakref
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import TYPE_CHECKING, Any, cast

import msgspec
import numpy as np
import pyarrow as pa

from embedder.errors import InputError, counted, listed
from embedder.features import Form, feature_rows
from embedder.lookup import Request, look_up
from embedder.progress import Progress, silent
from embedder.revision import Revision
from embedder.runner import LocalRunner, Runner
from embedder.search.selection import Where
from embedder.settings import Settings
from embedder.spaces import DEFAULT_SPACE
from embedder.store.manifest import MODEL
from embedder.store.places import open_place
from embedder.store.reading import StoredModel, read_manifest
from embedder.tables.columns import Names, names_in
from embedder.tables.conditions import parse_conditions
from embedder.tables.queries import products_from_texts, read_products
from embedder.tables.reader import Source
from embedder.tables.table import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from embedder.updating.updates import Update


def load(folder: str | os.PathLike[str], *, device: str = Settings.device) -> "Model":
    """Opens a folder that `train` wrote. A snapshot at a URI is downloaded first, and cannot be updated."""
    stored, copy = open_place(folder, MODEL)
    return Model(Revision(stored, device), copy)


class Model:
    """Methods that read a table take `id`, `title`, `group` and `language` column names, and `ReadOptions` fields.

    Threads may share a model. Each call sees it wholly before or wholly after an `update` or a `refresh`.
    """

    def __init__(self, revision: Revision, snapshot: TemporaryDirectory | None = None) -> None:
        self._revision, self._refreshing = revision, Lock()
        self._snapshot = snapshot
        if snapshot:
            weakref.finalize(self, snapshot.cleanup)

    def __repr__(self) -> str:
        return f"<shelfvec model of {counted(self._revision.manifest.products, 'product')} in {self.folder}>"

    @property
    def folder(self) -> Path:
        return self._revision.stored.folder

    @property
    def current(self) -> Revision:
        """For the library's own use."""
        return self._revision

    @property
    def revision(self) -> str:
        """A hash that changes with every update or retrain."""
        return self._revision.name

    def embed(
        self,
        products: "Iterable[str] | Source",
        space: str = DEFAULT_SPACE,
        *,
        progress: Progress = silent,
        **options: Any,
    ) -> np.ndarray:
        """One float32 vector of unit length for each title of a list, or each row of a DataFrame or Path.

        With titles, `group` and `language` are values for them all, not column names.
        """
        revision = self._revision
        revision.space(space)
        return revision.vectoriser.all(_every_row(revision, products, options), space, progress).vectors

    def embed_table(self, products: "Iterable[str] | Source", space: str = DEFAULT_SPACE, **options: Any) -> pa.Table:
        """As `embed`, with each vector's `language` if the model has one, `group` and `space_id`."""
        revision = self._revision
        revision.space(space)
        return feature_rows(
            revision.manifest, space, Form(), *revision.vectoriser.all(_every_row(revision, products, options), space)
        )

    def embed_file(
        self,
        source: Source,
        out: str | os.PathLike[str],
        space: str = DEFAULT_SPACE,
        *,
        dimensions: int | None = None,
        float16: bool = False,
        progress: Progress = silent,
        runner: Runner | None = None,
        **options: Any,
    ) -> int:
        """Writes a Parquet file of vectors, or a folder of parts if `out` is no .parquet. Returns the row count."""
        from embedder.feature_files import Order, embed_source

        revision = self._revision
        order = Order.of(revision, space, dimensions, float16, runner or LocalRunner(revision.device, progress))
        return embed_source(revision, source, out, order, options)

    def export(
        self,
        out: str | os.PathLike[str],
        space: str = DEFAULT_SPACE,
        *,
        dimensions: int | None = None,
        float16: bool = False,
        progress: Progress = silent,
        runner: Runner | None = None,
    ) -> int:
        """Writes the vectors of the model's own products as a folder of Parquet parts, and returns their number."""
        from embedder.feature_files import Order, export_catalog

        revision = self._revision
        order = Order.of(revision, space, dimensions, float16, runner or LocalRunner(revision.device, progress))
        return export_catalog(revision, out, order)

    def evaluate(
        self,
        labels: Source,
        out: str | os.PathLike[str] | None = None,
        space: str = DEFAULT_SPACE,
        *,
        classify: Names = None,
        regress: Names = None,
        sample: int = 5_000,
        seed: int = Settings.seed,
        progress: Progress = silent,
        **options: Any,
    ) -> "pd.DataFrame":
        """How well the vectors predict a table's labels, beside TF-IDF and its SVD. `out` gets an HTML report."""
        from embedder.evaluation.evaluating import evaluate

        return evaluate(self._revision, labels, out, space, classify, regress, sample, seed, progress, options)

    def similar(self, **request: Any) -> "pd.DataFrame":
        """The nearest products, as query, rank, id, score, title and group. Takes the arguments of `iter_similar`."""
        return pa.concat_tables(self.iter_similar(**request)).to_pandas()

    def iter_similar(
        self,
        *,
        id: str | int | Sequence[str | int] | None = None,
        text: str | Sequence[str] | None = None,
        queries: "Source | None" = None,
        all: bool = False,
        k: int = 10,
        space: str | None = None,
        group: str | None = None,
        language: str | None = None,
        where: str | Iterable[str] | None = None,
        decimal: str | None = None,
        min_score: float | None = None,
        show: Names = None,
        progress: Progress = silent,
        id_column: Names = None,
        **reading: Any,
    ) -> Iterator[pa.Table]:
        """The nearest products to catalog ids, to texts, to a table's products or to all the catalog's, in pieces.

        `group` and `language` say what the queries are, where that is known. `where` takes conditions such as
        "price<20", and `show` adds catalog columns. The space is `global`, or `multilingual` if the model has it
        and a condition is on the language. `id_column`, `title` and `ReadOptions` say how to read `queries`.
        """
        revision = self._revision
        mark = ReadOptions.of({"decimal": decimal}).decimal or revision.manifest.decimal
        filters, reading = Where(parse_conditions(where), mark), reading | {"id": id_column}
        request = Request(
            id, text, queries, all, k, space, group, language, filters, min_score, names_in(show), reading
        )
        return look_up(revision, request, progress)

    def update(
        self,
        *,
        upsert: "Source | Sequence[Source] | None" = None,
        delete: "Source | Iterable[str | int] | None" = None,
        sync: "Source | Sequence[Source] | None" = None,
        allow_mass_delete: bool = False,
        compact: bool = False,
        progress: Progress = silent,
        **options: Any,
    ) -> "Update":
        """Adds, changes and deletes products without retraining, saves the result, and returns how many of each.

        `upsert` needs only the ids and the columns that change. `delete` is a table or a list of ids. `sync` is the
        whole catalog, and may remove half of the products or more only with `allow_mass_delete`.
        """
        from embedder.updating.updates import Orders, update

        if self._snapshot:
            raise InputError("A model at a URI is a snapshot, and takes no updates. Copy it to a local folder first.")
        done = update(self._revision, Orders(upsert, delete, sync, allow_mass_delete, compact, options), progress)
        self.refresh(prepare=False)
        return done

    def refresh(self, prepare: bool = True) -> bool:
        """Takes up whatever has been saved in the folder since, and says whether there was anything.

        With `prepare`, the spaces and filters in use are opened first, so that other threads never wait for them.
        """
        with self._refreshing:
            before = self._revision
            if read_manifest(self.folder, MODEL) == before.manifest:
                return False
            revision = Revision(StoredModel(self.folder, MODEL), before.device, before)
            if prepare:
                revision.prepare_like(before)
            self._revision = revision
            return True

    def info(self) -> dict[str, Any]:
        """The manifest (columns, settings, spaces, groups, metrics, files), and the index of each indexed space."""
        revision = self._revision
        facts = {"catalog_columns": revision.stock.header.data.column_names, "indexes": revision.index_reports()}
        manifest, more = (msgspec.json.decode(msgspec.json.encode(part)) for part in (revision.manifest, facts))
        return manifest | more

    def verify(self) -> None:
        """Raises ModelError unless every file has the hash that was recorded for it."""
        self._revision.verify()


def _every_row(revision: Revision, products: "Iterable[str] | Source", options: dict[str, Any]) -> pa.Table:
    if isinstance(products, os.PathLike | pa.Table) or hasattr(products, "columns"):
        table = read_products(products, revision.manifest.columns, options, every_row=True)
        revision.labels.report_new(table)
        return table
    group, language = (revision.labels.known(part, options.pop(part, None)) for part in ("group", "language"))
    if options:
        raise InputError(f"A list of titles takes group and language, but not {listed(options)}.")
    return products_from_texts(cast(Iterable[str], products), group, language)
