"""A file of labels, as products and targets."""

import logging
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.stats import spearmanr

from embedder.errors import InputError, counted, listed, quoted
from embedder.revision import Revision
from embedder.search.index import NO_ROW
from embedder.tables.cells import as_labels, as_text, mask, name_key
from embedder.tables.columns import Names, names_in
from embedder.tables.numbers import as_numbers, parse_numbers
from embedder.tables.products import describe
from embedder.tables.queries import split_options
from embedder.tables.reader import Source, read_table
from embedder.tables.table import Expected, Table
from embedder.updating.listings import held_rows
from embedder.updating.naming import Naming, present_in

log = logging.getLogger(__name__)

_FEWEST_DISTINCT_NUMBERS, _MOST_CLASSES = 20, 500
_SAME_COLUMN = 0.98


class Target(NamedTuple):
    name: str
    values: np.ndarray
    """Numbers, or classes numbered from 0. NaN where there is none."""
    is_number: bool
    trained_as: str | None
    """The model's column that it is, by its name or by its values."""


def read_labelled(
    revision: Revision, source: Source, classify: Names, regress: Names, options: dict[str, Any]
) -> tuple[pa.Table, list[Target]]:
    """A row is the product that its title describes, or else the catalog's product with its id."""
    request, reading = split_options(options)
    known, asked = revision.manifest.columns, [*names_in(classify), *names_in(regress)]
    names = dict.fromkeys([*revision.stock.header.data.column_names, *known.names()])
    naming = Naming(Table.numbered(pa.table({name: [] for name in names}), "the catalog"), known, request)
    raw = read_table(source, Expected((*naming.expected.named, *asked), naming.expected.usual), reading)
    table, ids = naming.apply(raw, is_whole=False)
    columns, rows = present_in(known, table), np.full(len(table), NO_ROW)
    if ids is not None and revision.manifest.products:
        held = held_rows(revision, table, ids, new_languages=True)
        rows[held.owners[::-1]] = held.values[::-1]
    if columns.title == known.title:
        products = describe(table, columns)
        usable = mask(products["title"].is_valid())
        products = products.filter(usable)
    elif ids is not None:
        usable = rows != NO_ROW
        products = revision.products(rows[usable]) if usable.any() else None
    else:
        raise InputError(f"{raw.name} needs ids or titles. Name its column with --id or --title.")
    if not usable.any():
        raise InputError(f"No row of {raw.name} has a title, or the id of one of the model's products.")
    if not usable.all():
        missing = np.flatnonzero(~usable)
        log.warning(
            f"{raw.name}: skipped {counted(len(missing), 'row')} with no title or known id "
            f"{raw.examples(missing, ids)}."
        )

    raw, rows = raw.keep(usable), rows[usable]
    kinds = {raw.find(name): False for name in names_in(classify)} | {
        raw.find(name): True for name in names_in(regress)
    }
    if not kinds:
        parts = {*known.id, *known.title, *known.group, *known.language}
        others = (own for name in table.data.column_names if name not in parts and (own := raw.lookup(name)))
        kinds = {name: kind for name in others if (kind := _is_number(raw, name, reading.decimal)) is not None}
    if not kinds:
        raise InputError(
            f"{raw.name} has no column of labels. "
            f"Name one of {listed(raw.data.column_names)} with --classify or --regress."
        )
    targets = [Target(name, _values(raw, name, kind, reading.decimal), kind, None) for name, kind in kinds.items()]
    return products, [target._replace(trained_as=_trained_as(revision, target, rows)) for target in targets]


def _is_number(table: Table, name: str, decimal: str | None) -> bool | None:
    """None for a column that is no label, such as a description."""
    cells = as_text(table.data[name]).drop_null()
    if (distinct := len(cells.unique())) >= _FEWEST_DISTINCT_NUMBERS and _numbers_if_any(
        table, name, decimal
    ) is not None:
        return True
    if 2 <= distinct <= min(_MOST_CLASSES, len(cells) / 5):
        return False
    log.info(f"Column {quoted(name)} has {counted(distinct, 'different value')}, so it is not taken for a label.")
    return None


def _numbers_if_any(table: Table, name: str, decimal: str | None) -> np.ndarray | None:
    try:
        values, unreadable, _ = parse_numbers(table, name, decimal)
    except InputError as error:
        log.info(str(error))
        return None
    return values if len(unreadable) < np.count_nonzero(values == values) else None


def _values(table: Table, name: str, is_number: bool, decimal: str | None) -> np.ndarray:
    if is_number:
        return as_numbers(table, name, decimal)
    return as_labels(table.data[name]).dictionary_encode().indices.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _trained_as(revision: Revision, target: Target, rows: np.ndarray) -> str | None:
    known = revision.manifest.columns
    trained = (*known.classify, *known.regress, *known.group, *known.title, *known.language)
    if same_name := next((name for name in trained if name_key(name) == name_key(target.name)), None):
        return same_name
    both = (rows != NO_ROW) & ~np.isnan(target.values)
    if len(np.unique(target.values[both])) < 2:
        return None
    for name in (*known.regress,) if target.is_number else (*known.classify, *known.group):
        table = Table.numbered(pa.table({name: revision.stock.cells(name, rows[both])}), "the catalog")
        own = (
            _numbers_if_any(table, name, revision.manifest.decimal)
            if target.is_number
            else _values(table, name, False, None)
        )
        if own is not None and _agree(own, target.values[both], target.is_number):
            return name
    return None


def _agree(own: np.ndarray, theirs: np.ndarray, are_numbers: bool) -> bool:
    """Numbers in the same order, or classes that follow from the trained ones, however they are named."""
    own, theirs = own[own == own], theirs[own == own]
    if min(len(np.unique(own)), len(np.unique(theirs))) < 2:
        return False
    if are_numbers:
        return abs(spearmanr(own, theirs).statistic) >= _SAME_COLUMN
    pairs, counts = np.unique(np.stack([own, theirs]).astype(int), axis=1, return_counts=True)
    best = np.zeros(pairs[0].max() + 1)
    np.maximum.at(best, pairs[0], counts)
    by_chance = np.unique(theirs, return_counts=True)[1].max()
    return best.sum() - by_chance >= _SAME_COLUMN * (len(own) - by_chance)
