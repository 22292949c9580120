"""A catalog, read and checked: everything that can be wrong with it comes out here, before training starts."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, counted, listed, quoted
from embedder.tables import limits
from embedder.tables.cells import as_labels, as_text, storable
from embedder.tables.columns import NONE, Columns, expected_by, resolve
from embedder.tables.numbers import as_numbers, parse_numbers
from embedder.tables.products import ids_of, products_of
from embedder.tables.reader import Source, read_table
from embedder.tables.table import ReadOptions, Table, stacked

log = logging.getLogger(__name__)

_SHARED_TEXT_SHARE = 0.05
_ADVICE_SAMPLE = 2_000


@dataclass(frozen=True)
class Catalog:
    products: pa.Table
    """id, language, title and group."""
    originals: pa.Table
    """Every column as it was read, row for row."""
    targets: dict[str, pa.Array]
    """By task: `classify/COLUMN` holds labels, and `regress/COLUMN` floats."""
    columns: Columns
    pair_keys: pa.Array | None
    """Equal for one product in several languages."""


def read_catalog(sources: Sequence[Source], request: Columns, options: ReadOptions) -> Catalog:
    if not sources:
        raise InputError("There is no catalog to read. Give at least one file.")
    tables = [read_table(source, expected_by(request), options) for source in sources]
    table, columns = _as_one(tables, request)
    products, table = products_of(table, columns)
    for part in ("group", "language"):
        if products[part].null_count == len(products):
            columns = replace(columns, **{part: ()})
        else:
            _check_classes(table, columns.by_part()[part][0], products[part], f"--{part}")

    if columns.pair_by and pc.count_distinct(products["language"]).as_py() < 2:
        raise InputError(
            f"--pair-by joins languages, but {table.name} has only one. "
            "Name the column that holds each row's language with --language, or leave out --pair-by."
        )
    pair_keys = ids_of(table, columns.pair_by) if columns.pair_by else None

    targets = {f"classify/{name}": as_labels(table.data[name]) for name in columns.classify}
    for name, labels in zip(columns.classify, targets.values(), strict=True):
        _check_classes(table, name, labels, "--classify")
    targets |= {f"regress/{name}": pa.array(as_numbers(table, name, options.decimal)) for name in columns.regress}

    parts = "; ".join(f"{part.replace('_', ' ')} {listed(names)}" for part, names in columns.by_part().items() if names)
    log.info(f"Read {counted(len(products), 'product')}: {parts}{'' if columns.id else '; ids are row numbers'}.")
    _warn_of_shared_texts(products)
    if not targets:
        _suggest_tasks(table, columns)
    originals = pa.table([storable(column) for column in table.data.columns], table.data.column_names)
    columns = replace(columns, id=NONE) if request.id == NONE else columns
    return Catalog(products, originals, targets, columns, pair_keys)


def _as_one(tables: list[Table], request: Columns) -> tuple[Table, Columns]:
    """Each file finds its own columns, which then take the names of the first file that has them."""
    found = [resolve(table, request) for table in tables]
    parts = {part: next(filter(None, (own.by_part()[part] for own in found)), ()) for part in request.by_part()}
    renamed = []
    for table, own in zip(tables, found, strict=True):
        if parts["id"] and not own.id:
            raise InputError(f"{table.name} has no id column, though another file has. Add one, or give --id ''.")
        names = {old: new for part, olds in own.by_part().items() for old, new in zip(olds, parts[part], strict=False)}
        if clash := next((new for old, new in names.items() if new != old and new in table.data.column_names), None):
            raise InputError(
                f"{table.name} uses column {quoted(clash)} otherwise than the first file. Give both one header."
            )
        renamed.append(table.renamed(names))
    return stacked(renamed), Columns(**parts)


def _check_classes(table: Table, name: str, labels: pa.Array, flag: str) -> None:
    if (classes := pc.count_distinct(labels).as_py()) > limits.CLASSES:
        instead = "use --regress if it holds numbers" if flag == "--classify" else f"give {flag} '' for none"
        raise InputError(
            f"{table.name}: column {quoted(name)} has {classes:,} different values, and {flag} takes at most "
            f"{limits.CLASSES:,}. Name a coarser column, or {instead}."
        )


def _warn_of_shared_texts(products: pa.Table) -> None:
    tally = products.group_by(["language", "title"], use_threads=False).aggregate([([], "count_all")])
    counts = tally["count_all"].to_numpy()
    if (sharing := int(counts[counts > 1].sum())) > _SHARED_TEXT_SHARE * len(products):
        commonest = int(counts.argmax())
        log.warning(
            f"{sharing:,} of {len(products):,} products share their text with another, and cannot be told apart by it "
            f"({counts[commonest]:,} are called {quoted(tally['title'][commonest].as_py())}). "
            "A second --title column, such as the brand, size or colour, would help."
        )


def _suggest_tasks(table: Table, columns: Columns) -> None:
    sample = table.keep(np.arange(len(table)) % -(-len(table) // _ADVICE_SAMPLE) == 0)
    unused = (name for name in table.data.column_names if name not in columns.names())
    flags = [f"{flag} {shlex.quote(name)}" for name in unused if (flag := _suitable_flag(sample, name))]
    advice = f" These columns would suit as tasks: {' '.join(flags[:12])}" if flags else ""
    log.info(f"No --classify or --regress was given, so the model learns from the text alone.{advice}")


def _suitable_flag(sample: Table, name: str) -> str | None:
    cells = as_text(sample.data[name]).drop_null()
    distinct = len(cells.unique())
    if len(cells) < max(10, len(sample) / 5) or distinct < 2:
        return None
    try:
        values, unreadable, _ = parse_numbers(sample, name, decimal=".")
        values = values[~np.isnan(values)]
        is_code = len(values) and (values % 1 == 0).all() and (distinct > 0.95 * len(cells) or values.min() > 1e6)
        if len(unreadable) < len(cells) / 2 and distinct > 5:
            return None if is_code else "--regress"
    except InputError:
        pass
    return "--classify" if distinct <= len(cells) / 4 and pc.mean(pc.utf8_length(cells)).as_py() < 80 else None
