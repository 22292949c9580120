"""A trained model: vectors for products, and the nearest products in its catalog."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pyarrow as pa
import safetensors.numpy

from embedder.errors import InputError, counted, listed, quoted, suggestion
from embedder.progress import Progress, silent
from embedder.search.index import NO_ROW, Index
from embedder.search.neighbours import Queries, Searcher
from embedder.settings import Settings
from embedder.spaces import DEFAULT_SPACE
from embedder.store.contents import interpreting, read_index
from embedder.store.manifest import FORMAT_VERSION, Space
from embedder.store.reading import StoredModel, own_paths
from embedder.store.stock import Stock
from embedder.tables.cells import cell_text
from embedder.tables.columns import Names, names_in
from embedder.tables.queries import products_from_texts, read_products
from embedder.tables.reader import Source
from embedder.tables.writer import check_output, write_table

if TYPE_CHECKING:
    import pandas as pd

    from embedder.vectoriser import Vectoriser

_HITS_AT_ONCE = 50_000


def load(folder: str | os.PathLike[str], *, device: str = Settings.device) -> "Model":
    """Opens a folder that `train` wrote."""
    return Model(StoredModel(Path(folder).expanduser()), device)


class Model:
    """Methods that read a table take `id`, `title`, `group` and `language` column names, and `ReadOptions` fields."""

    def __init__(self, stored: StoredModel, device: str) -> None:
        self._stored, self._device = stored, device
        self._manifest = stored.manifest
        self._stock = Stock(stored)
        self._searchers: dict[str, Searcher] = {}

    def __repr__(self) -> str:
        return f"<shelfvec model of {counted(self._manifest.products, 'product')} in {self._stored.folder}>"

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
        size = self._space(space).size
        if isinstance(products, os.PathLike | pa.Table) or hasattr(products, "columns"):
            table = read_products(products, self._manifest.columns, options, every_row=True)
            self._stock.report_new_labels(table)
        else:
            group, language = (self._stock.known(part, options.pop(part, None)) for part in ("group", "language"))
            if options:
                raise InputError(f"A list of titles takes group and language, but not {listed(options)}.")
            table = products_from_texts(products, group, language)
        vectors, done = np.empty((len(table), size), np.float32), 0
        for part in self._vectoriser.stream(table, space, progress):
            vectors[done : done + len(part.vectors)] = part.vectors
            done += len(part.vectors)
        return vectors

    def embed_file(
        self,
        source: Source,
        out: str | os.PathLike[str],
        space: str = DEFAULT_SPACE,
        *,
        progress: Progress = silent,
        **options: Any,
    ) -> int:
        """Writes a Parquet feature file with one row for each product, and returns their number."""
        space_ids, path = pa.array(self._space(space).ids), Path(out).expanduser()
        inputs = [Path(source)] if isinstance(source, str | os.PathLike) else []
        check_output(path, (".parquet",), [*inputs, *own_paths(self._stored.folder)])
        products = self._read(source, options)

        def parts() -> Iterator[pa.Table]:
            done = 0
            for vectors, shelves in self._vectoriser.stream(products, space, progress):
                columns = {"id": products["id"].slice(done, len(vectors)), **self._stock.labels(shelves)}
                embedding = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
                yield pa.table(columns | {"space_id": space_ids.take(shelves), "embedding": embedding})
                done += len(vectors)

        return write_table(path, parts())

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
        space: str = DEFAULT_SPACE,
        group: str | None = None,
        language: str | None = None,
        min_score: float | None = None,
        show: Names = None,
        progress: Progress = silent,
        id_column: Names = None,
        **reading: Any,
    ) -> Iterator[pa.Table]:
        """The nearest products to catalog ids, to texts, to a table's products or to all the catalog's, in pieces.

        `group` and `language` say what the queries are, where that is known. `show` adds catalog columns.
        `id_column`, `title` and the fields of `ReadOptions` say how to read `queries`.
        """
        if sum([id is not None, text is not None, queries is not None, all]) != 1:
            raise InputError("Give exactly one of id, text, queries and all.")
        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k is the number of neighbours, so it must be 1 or more, not {quoted(k)}.")
        if min_score is not None and not -1 <= min_score <= 1:
            raise InputError(f"A score is a cosine, so the minimum must be between -1 and 1, not {min_score}.")
        if group is not None and text is None and queries is None:
            raise InputError("Catalog products have their own group. Give a group only with a text or a query file.")
        if queries is None and (unused := [name for name, value in reading.items() if value is not None]):
            raise InputError(f"Only a query file takes {listed(unused)}. Check the spelling, or leave it out.")
        searcher, k = self._searcher(space), min(int(k), self._manifest.products)
        group, language = self._stock.known("group", group), self._stock.known("language", language)
        shown = self._stock.originals(names_in(show))
        products = None
        if text is not None:
            products = self._texts([text] if np.isscalar(text) else text, group, language)
            names, rows = products["title"], np.full(len(products), NO_ROW)
        elif queries is not None:
            products = self._read(queries, reading | {"id": id_column}, group=group, language=language)
            names, rows = products["id"], self._stock.rows_like(products)
        else:
            ids = None if all else [cell_text(one) for one in np.atleast_1d(np.array(id, object)).tolist()]
            rows = self._stock.rows_with(ids, language)
            names = self._stock.products["id"].take(rows)
        if not len(rows):
            raise InputError("The list of queries is empty. Give at least one.")

        step = max(1, _HITS_AT_ONCE // max(k, 10))
        for start in range(0, len(rows), step):
            progress("searching", start, len(rows))
            part = rows[start : start + step]
            if products is None:
                asked = searcher.as_queries(part)
            else:
                asked = Queries(*self._vectoriser(products.slice(start, step), space), part)
            yield self._stock.describe(searcher.nearest(asked, k, min_score), names.slice(start, step), shown)
        progress("searching", len(rows), len(rows))

    def info(self) -> dict[str, Any]:
        """The manifest: columns, settings, spaces, groups, validation metrics and files."""
        return {"format_version": FORMAT_VERSION, **msgspec.json.decode(msgspec.json.encode(self._manifest))}

    def verify(self) -> None:
        """Raises ModelError unless every file has the hash that the manifest records."""
        self._stored.verify()

    def _space(self, name: str) -> Space:
        if name not in self._manifest.spaces:
            raise InputError(f"This model has no space {quoted(name)}. {suggestion(name, self._manifest.spaces)}")
        return self._manifest.spaces[name]

    def _texts(self, texts: Iterable[object], group: str | None, language: str | None) -> pa.Table:
        products = products_from_texts(texts, group, language)
        if products["title"].null_count:
            raise InputError("The query text is empty. Give a product's title, or a few words of one.")
        return products

    def _read(self, source: Source, options: dict[str, Any], **defaults: str | None) -> pa.Table:
        products = read_products(source, self._manifest.columns, options)
        for part, value in defaults.items():
            if value is not None:
                products = products.set_column(products.column_names.index(part), part, products[part].fill_null(value))
        self._stock.report_new_labels(products)
        return products

    def _searcher(self, space: str) -> Searcher:
        def index_of(rows: np.ndarray) -> Index:
            if space == DEFAULT_SPACE:
                whole = read_index(self._stored)
                return whole if len(rows) == self._manifest.products else whole.subset(rows)
            parts = self._vectoriser.stream(self._stock.take(rows), space)
            return Index.build(self._space(space).size, (part.vectors for part in parts))

        if space not in self._searchers:
            self._searchers[space] = Searcher(self._space(space).ids, self._stock.shelves, index_of)
        return self._searchers[space]

    @cached_property
    def _vectoriser(self) -> "Vectoriser":
        # Imported here, so that a look-up by id never pays for torch.
        from embedder.devices import choose_device
        from embedder.vectoriser import Vectoriser

        device = choose_device(self._device)
        with interpreting(self._stored, "weights") as content:
            return Vectoriser(self._manifest.architecture, safetensors.numpy.load(content.to_pybytes()), str(device))
