"""Products that a trained model is asked about."""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from embedder.errors import InputError
from embedder.tables.cells import typed_array
from embedder.tables.columns import Columns, expected_by, resolve
from embedder.tables.products import describe, products_of
from embedder.tables.reader import Source, read_table
from embedder.tables.table import ReadOptions, Table

_PARTS = ("id", "title", "group", "language")


def split_options(options: dict) -> tuple[Columns, ReadOptions]:
    request = Columns.of(**{part: options.get(part) for part in _PARTS})
    return request, ReadOptions.of({name: value for name, value in options.items() if name not in _PARTS})


def read_products(source: Source, remembered: Columns, options: dict, every_row: bool = False) -> pa.Table:
    """`options` holds column names and the fields of `ReadOptions`.

    With `every_row`, the result matches the source row for row and has no ids. Else it is cleaned as a catalog is.
    """
    request, reading = split_options(options)
    table = read_table(source, expected_by(request, remembered), reading)
    columns = resolve(table, request, remembered, with_id=not every_row)
    return describe(table, columns) if every_row else products_of(table, columns).products


def products_from_texts(texts: Iterable[object], group: str | None, language: str | None) -> pa.Table:
    titles = list(texts)
    if isinstance(texts, str | Mapping) or {list, tuple, dict} & set(map(type, titles)):
        raise InputError("Give a list of titles, such as ['red mug'], a DataFrame or a pathlib.Path.")
    labels = {"group": group, "language": language}
    data = {part: pa.repeat(pa.scalar(str(label)), len(titles)) for part, label in labels.items() if label is not None}
    data["title"] = typed_array(titles)
    return describe(Table.numbered(pa.table(data), "the titles"), Columns.of(**{part: part for part in data}))
