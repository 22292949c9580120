"""What is known of the items or the users beside their events: text, labels and vectors."""

import logging
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, counted, listed, quoted
from embedder.tables.cells import MIXED, as_prose, as_text, codes, is_list, is_number, joined, mask, whole
from embedder.tables.columns import USUAL_NAMES as PRODUCT_NAMES
from embedder.tables.reader import Source, read_table
from embedder.tables.table import Expected, ReadOptions, Table
from embedder.text.ragged import Ragged
from recsys.tables.columns import USUAL_NAMES, EventColumns, find_column, ids_in, is_headerless, need_column

log = logging.getLogger(__name__)

_DESCRIPTIONS = ("text", "description", "product_description", "body_html", "plot", "overview", "summary", "synopsis")
_TAG = r"</?[a-zA-Z][^<>]*>"
_BETWEEN_LABELS = r"\s*[|>;,]\s*"
_LEVELS, _LONGEST_LABEL = 12, 80


class SideColumns(NamedTuple):
    id: str | None = None
    title: tuple[str, ...] = ()
    description: tuple[str, ...] = ()


def read_side(source: Source, part: str, request: SideColumns, known: EventColumns, options: ReadOptions) -> pa.Table:
    """One row for each id, with `title`, `text`, `labels` and `vector`. Users have no text."""
    id_names = (vars(known)[part], *USUAL_NAMES[part], "id")
    named = tuple(filter(None, (request.id, *request.title, *request.description)))
    table = read_table(source, Expected(named, (*filter(None, id_names), *PRODUCT_NAMES["title"])), options)
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows. Give a file with one {part} a row.")
    positions = ("1", "2") if is_headerless(table) else (None, None)
    found = find_column(table, request.id, positions[0], *id_names)
    id_column = need_column(table, found, f"{part} id", "--catalog-id" if part == "item" else None)
    titles = _columns(table, request.title, positions[1], *PRODUCT_NAMES["title"]) if part == "item" else []
    texts = _columns(table, request.description, *_DESCRIPTIONS) if part == "item" else []
    table = _once_each(table, id_column)
    others = [name for name in table.data.column_names if name not in (id_column, *titles, *texts, "space_id")]
    if (
        part == "item"
        and not is_headerless(table)
        and all(table.lookup(name or "") for name in (known.user, known.item))
    ):
        others = []  # It is a log, whose other columns tell of an event, and perhaps of one that is being tested.
    vector = next((name for name in others if _holds_vectors(table.data[name].type)), None)
    labels = {name: pairs for name in others if name != vector and len((pairs := _labels(table, name))[0])}
    used = {"title": titles, "description": texts, "labels": list(labels), "vectors": [vector] * bool(vector)}
    if not any(used.values()):
        raise InputError(
            f"{table.name} has no text, labels or vectors beside its ids. Name the title with --title, or leave it out."
        )
    log.info(f"{table.name}: " + "; ".join(f"{use} from {listed(names, 8)}" for use, names in used.items() if names))
    return pa.table(
        {
            "id": ids_in(table, id_column),
            "title": _prose(table, titles),
            "text": pc.replace_substring_regex(_prose(table, texts), _TAG, " "),
            "labels": _listed_by_row(list(labels.values()), len(table)),
            "vector": _vectors(table, vector) if vector else pa.nulls(len(table), pa.list_(pa.float32())),
        }
    )


def _columns(table: Table, given: tuple[str, ...], *usual: str | None) -> list[str]:
    return list(filter(None, [find_column(table, name) for name in given] or [find_column(table, None, *usual)]))


def _prose(table: Table, names: list[str]) -> pa.Array:
    parts = [as_prose(table.data[name]) for name in names]
    return joined(parts, " ") if parts else pa.nulls(len(table), pa.large_string())


def _once_each(table: Table, id_column: str) -> Table:
    ids = ids_in(table, id_column)
    kept = np.zeros(len(table), bool)
    kept[np.unique(codes(ids), return_index=True)[1]] = True
    kept &= mask(ids.is_valid())
    if len(rows := np.flatnonzero(~kept)):
        skipped = f"{counted(len(rows), 'row')} with no id or an earlier row's"
        log.warning(f"{table.name}: skipped {skipped} {table.examples(rows, ids)}.")
    return table.keep(kept)


def _labels(table: Table, column: str) -> tuple[np.ndarray, pa.Array]:
    """Rows and their labels, as `column<TAB>value`. Only what some rows share, and not all, can say anything."""
    cells = whole(table.data[column])
    if pa.types.is_struct(cells.type) and cells.type != MIXED:
        return np.empty(0, np.int64), pa.array([], pa.large_string())
    text = as_prose(cells)
    with suppress(pa.ArrowException):
        numbers = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        known = np.isfinite(numbers)
        # Whole numbers with few values are codes, such as an occupation's.
        if len(np.unique(numbers[known])) > 3 * _LEVELS:
            edges = np.quantile(numbers[known], np.linspace(0, 1, _LEVELS + 1)[1:-1])
            text = pa.array(np.searchsorted(edges, numbers), mask=~known).cast(pa.large_string())
    lists = pc.split_pattern_regex(pc.utf8_lower(text), _BETWEEN_LABELS)
    rows, values = pc.list_parent_indices(lists).to_numpy(), pc.list_flatten(lists)
    uses, lengths = np.bincount(distinct := codes(values))[distinct], pc.utf8_length(values).to_numpy()
    kept = (uses > 1) & (uses != len(table)) & (lengths > 0) & (lengths <= _LONGEST_LABEL)
    name = re.sub(r"\s", " ", column)
    return rows[kept], pc.utf8_replace_slice(values.filter(kept), 0, 0, f"{name}\t")


def _listed_by_row(labels: list[tuple[np.ndarray, pa.Array]], count: int) -> pa.Array:
    rows = np.concatenate([np.empty(0, np.int64), *(rows for rows, _ in labels)])
    values = pa.concat_arrays([pa.array([], pa.large_string()), *(values for _, values in labels)])
    grouped = Ragged.grouped(np.arange(len(rows)), rows, count)
    return pa.LargeListArray.from_arrays(grouped.offsets, values.take(grouped.values))


def _holds_vectors(kind: pa.DataType) -> bool:
    return is_list(kind) and is_number(kind.value_type) and not pa.types.is_integer(kind.value_type)


def _vectors(table: Table, column: str) -> pa.Array:
    if (space := table.lookup("space_id")) and len(spaces := as_text(table.data[space]).unique()) > 1:
        raise InputError(
            f"{table.name} has vectors of {len(spaces)} spaces, which cannot be compared. "
            "Embed one language at a time, or with --space multilingual."
        )
    vectors = whole(table.data[column]).cast(pa.large_list(pa.float32()))
    sizes = pc.list_value_length(vectors).drop_null().unique().to_pylist()
    if len(sizes) > 1 or 0 in sizes or not np.isfinite(vectors.flatten().to_numpy(zero_copy_only=False)).all():
        raise InputError(f"{table.name}: the vectors in {quoted(column)} differ in size or have gaps. Write it again.")
    return vectors
