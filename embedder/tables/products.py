"""A table's rows as products: an id, a language, a title and a group."""

import logging
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, counted, quoted
from embedder.tables.cells import as_labels, as_prose, as_text, codes, joined, label_keys, mask
from embedder.tables.columns import Columns
from embedder.tables.table import Table

log = logging.getLogger(__name__)

_ID_SEPARATOR = "|"
_ROUNDED_NUMBER = r"^[1-9]([.,][0-9]+)?[eE]\+[0-9]{2}$"


class Products(NamedTuple):
    products: pa.Table
    table: Table
    """The rows that they came from, with every column."""


def describe(table: Table, columns: Columns) -> pa.Table:
    """What a vector depends on, for every row."""

    def label(names: tuple[str, ...]) -> pa.Array:
        return as_labels(table.data[names[0]]) if names else pa.nulls(len(table), pa.large_string())

    title = joined([as_prose(table.data[name]) for name in columns.title], " ") if columns.title else label(())
    title = as_prose(title) if len(columns.title) > 1 else title
    return pa.table({"language": label(columns.language), "title": title, "group": label(columns.group)})


def products_of(table: Table, columns: Columns) -> Products:
    """Each product once. Rows that are left out are counted and reported."""
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows. Give a file with one product a row.")
    products = describe(table, columns).add_column(0, "id", ids_of(table, columns.id))
    titled = mask(products["title"].is_valid())
    if not titled.any():
        raise InputError(f"{table.name}: column {quoted(columns.title[0])} is empty. Name another with --title.")
    if pc.all(pc.starts_with(products["title"], '{"')).as_py():
        raise InputError(
            f"{table.name}: column {quoted(columns.title[0])} holds objects, "
            f"such as {quoted(products['title'].drop_null()[0])}. "
            f"Name the field with the text, as in --title {columns.title[0]}.FIELD."
        )
    report_untitled(table, products["id"].combine_chunks(), titled)
    products, table = products.filter(titled), table.keep(titled)
    check_ids(table, products["id"], columns)
    check_languages(table, products, columns)
    first = first_listings(table, products, columns)
    return Products(products.filter(first), table.keep(first))


def ids_of(table: Table, names: tuple[str, ...]) -> pa.Array:
    """The named columns as one id, or the row numbers if none is named."""
    if not names:
        return pa.array(np.arange(1, len(table) + 1)).cast(pa.large_string())
    texts = [as_text(table.data[name]) for name in names]
    for name, text in zip(names, texts, strict=True):
        cells = table.data[name]
        if pa.types.is_floating(cells.type):
            exact = min(1e15, 2.0 ** (np.finfo(cells.type.to_pandas_dtype()).nmant + 1))
            rounded = pc.greater_equal(pc.abs(cells), exact)
        else:
            rounded = pc.match_substring_regex(text, _ROUNDED_NUMBER)
        if (row := pc.index(rounded, True).as_py()) >= 0:
            raise InputError(
                f"{table.place(row, name)}: the id {quoted(text[row])} was rounded like a number, "
                "and its last digits are lost. Export the file again with that column as text."
            )
    return joined([as_ids(text) for text in texts], _ID_SEPARATOR)


def as_ids(text: pa.Array) -> pa.Array:
    """Undoes what other programs do to ids: ="007" to shield zeros from Excel, and pandas's 7.0 for 7."""
    if pc.any(pc.starts_with(text, '="')).as_py():
        text = pc.replace_substring_regex(text, r'^="(.+)"$', r"\1")
    if pc.all(pc.ends_with(text, ".0")).as_py():
        text = pc.replace_substring_regex(text, r"^([0-9]+)\.0$", r"\1")
    return text


def report_untitled(table: Table, ids: pa.Array, titled: np.ndarray) -> None:
    if titled.all():
        return
    continues = mask(pc.is_in(ids, ids.filter(titled), skip_nulls=True))
    if len(rows := np.flatnonzero(~titled & continues)):
        log.info(
            f"{table.name}: skipped {counted(len(rows), 'row')} with no title and another row's id, "
            f"as variant and image rows have {table.examples(rows, ids)}."
        )
    if len(rows := np.flatnonzero(~titled & ~continues)):
        log.warning(f"{table.name}: skipped {counted(len(rows), 'row')} with no title {table.examples(rows, ids)}.")


def check_ids(table: Table, ids: pa.ChunkedArray, columns: Columns) -> None:
    if ids.null_count:
        raise InputError(
            f"{table.place(pc.index(ids.is_null(), True).as_py(), columns.id[0])}: this product has no id "
            f"({counted(ids.null_count, 'row')} in all). Fill it in, name another column with --id, "
            "or give --id '' to number the rows."
        )


def check_languages(table: Table, products: pa.Table, columns: Columns) -> None:
    """A blank language will be predicted, and might come out as that of another row with the same id."""
    given = products["language"].is_valid()
    if columns.language and products["language"].null_count:
        clashes = pc.and_not(pc.is_in(products["id"], products["id"].filter(given)), given)
        if (row := pc.index(clashes, True).as_py()) >= 0:
            raise InputError(
                f"{table.place(row, columns.language[0])}: id {quoted(products['id'][row])} is listed more than once, "
                "so it needs its language here. Fill it in."
            )


def first_listings(table: Table, products: pa.Table, columns: Columns) -> np.ndarray:
    _, firsts, key_of = np.unique(
        codes(products["language"]) * len(products) + codes(products["id"]), return_index=True, return_inverse=True
    )
    first_of = firsts[key_of]
    repeats = np.flatnonzero(first_of != np.arange(len(products)))
    ids, titles = products["id"].combine_chunks(), products["title"]
    retitled = repeats[mask(pc.not_equal(label_keys(titles.take(repeats)), label_keys(titles.take(first_of[repeats]))))]
    if len(retitled):
        row, first = int(retitled[0]), int(first_of[retitled[0]])
        raise InputError(
            f"{table.place(row, columns.id[0])}: id {quoted(ids[row])} has the title {quoted(titles[row])}, "
            f"but {table.place(first)} gives it {quoted(titles[first])} ({counted(len(retitled), 'such row')}). "
            "Give each product its own id, or add a second --id column, or --language, that tells them apart."
        )
    groups = codes(products["group"])
    regrouped = groups[repeats] != groups[first_of[repeats]]
    for rows, how in ((repeats[regrouped], "under a second group"), (repeats[~regrouped], "under the same id")):
        if len(rows):
            log.warning(
                f"{table.name}: skipped {counted(len(rows), 'row')} listing a product again {how}; "
                f"the first listing is kept {table.examples(rows, ids)}."
            )
    return first_of == np.arange(len(products))
