"""An update: it rewrites the small recent segment and the list of deleted rows, and leaves the main segment alone."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from embedder.errors import InputError, counted, quoted
from embedder.progress import Progress
from embedder.revision import Revision
from embedder.search.index import NO_ROW, Index
from embedder.search.neighbours import vectors_of
from embedder.spaces import DEFAULT_SPACE
from embedder.store.manifest import MODEL
from embedder.store.reading import StoredModel, read_manifest
from embedder.store.segment import COLUMNS, MAIN, RECENT, roles_of, write_rows, write_segment
from embedder.store.stock import DELETED
from embedder.store.writing import ModelWriter, writing
from embedder.tables.reader import Source
from embedder.updating.changes import NewRows, embed_rows, new_rows
from embedder.updating.compaction import compact, is_due
from embedder.updating.deletions import read_deletions
from embedder.updating.listings import read_listings

log = logging.getLogger(__name__)

_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Orders:
    """The arguments of `Model.update`."""

    upsert: "Source | Sequence[Source] | None"
    delete: "Source | Iterable[str | int] | None"
    sync: "Source | Sequence[Source] | None"
    allow_mass_delete: bool
    compact: bool
    options: dict[str, Any]

    def __post_init__(self) -> None:
        by_hand = self.upsert is not None or self.delete is not None
        if by_hand and self.sync is not None:
            raise InputError("--sync works out the change itself. Give it without --upsert and --delete.")
        if not by_hand and self.sync is None and not self.compact:
            raise InputError("Say what to change: give --upsert, --delete or both, or --sync.")


class Update(NamedTuple):
    added: int
    changed: int
    deleted: int
    products: int
    """How many there are now."""


def update(known: Revision, orders: Orders, progress: Progress) -> Update:
    folder = known.stored.folder
    read_manifest(folder, MODEL)
    with writing(folder, MODEL) as writer:
        # Read again under the lock, or another writer's update could be lost.
        revision = Revision(StoredModel(folder, MODEL), known.device, known)
        _ = revision.stock.main
        progress("reading", 0, 1)
        new, deleted = _work_out(revision, orders)
        progress("reading", 1, 1)
        replaced = _NO_ROWS if new is None else new.replaced[new.replaced != NO_ROW]
        added = 0 if new is None else len(new.ids) - len(replaced)
        done = Update(added, len(replaced), len(deleted), revision.manifest.products + added - len(deleted))
        if not done.products:
            raise InputError("That would delete every product, and a model needs at least one. Nothing was changed.")
        if added or len(replaced) or len(deleted):
            _publish(writer, revision, new, np.append(deleted, replaced), progress)
            revision = Revision(StoredModel(folder, MODEL), known.device, revision)
        manifest = revision.manifest
        if is_due(manifest) or (orders.compact and (len(revision.stock.segments) > 1 or manifest.deleted)):
            try:
                compact(writer, revision, progress)
            except OSError as error:
                log.warning(f"The update is saved, but merging it into the main index failed, and will wait: {error}")
        return done


def _work_out(revision: Revision, orders: Orders) -> tuple[NewRows | None, np.ndarray]:
    """The rows to write, and those to delete."""
    stock, is_sync = revision.stock, orders.sync is not None
    # Paths can be told from ids, so a list may also be of several files.
    are_files = isinstance(orders.delete, list) and all(isinstance(item, os.PathLike) for item in orders.delete)
    sources: Any = [] if orders.delete is None else orders.delete if are_files else [orders.delete]
    deleted = np.unique(np.concatenate([_NO_ROWS, *(read_deletions(revision, one, orders.options) for one in sources)]))
    if (source := orders.sync if is_sync else orders.upsert) is None:
        return None, deleted
    listings = read_listings(
        revision, source if isinstance(source, list | tuple) else [source], orders.options, is_sync
    )
    if len(both := np.intersect1d(deleted, listings.held.values)):
        raise InputError(f"Product {quoted(stock.ids(both)[0])} is both upserted and deleted. Take it out of one file.")
    if is_sync:
        missing = stock.live.copy()
        missing[listings.held.values] = False
        deleted, products = np.flatnonzero(missing), revision.manifest.products
        if len(deleted) >= products / 2 and not orders.allow_mass_delete:
            raise InputError(
                f"{listings.table.name} lacks {len(deleted):,} of the model's {counted(products, 'product')}, such as "
                f"{quoted(stock.ids(deleted[:1])[0])}, so nothing was changed. Check that it is the whole catalog, "
                "with the same ids. If they really are gone, give --allow-mass-delete."
            )
    new = new_rows(revision, listings, orders.options.get("decimal") or revision.manifest.decimal)
    return new if len(new.ids) else None, deleted


def _publish(
    writer: ModelWriter, revision: Revision, new: NewRows | None, gone: np.ndarray, progress: Progress
) -> None:
    stock, manifest = revision.stock, revision.manifest
    live = stock.live.copy()
    live[gone] = False
    dead, staying = np.flatnonzero(~live[: stock.main.size]), np.flatnonzero(live[stock.main.size :]) + stock.main.size
    products, originals = stock.products(staying), stock.originals(staying)
    vectors = vectors_of(revision.indexes(DEFAULT_SPACE), staying)
    if new is not None:
        new_products, new_vectors = embed_rows(revision, new, progress)
        products, vectors = pa.concat_tables([products, new_products]), np.vstack([vectors, new_vectors])
        widened = originals.cast(new.originals.select(originals.column_names).schema, safe=False)
        originals = pa.concat_tables([widened, new.originals], promote_options="default")

    writer.files = {role: manifest.files[role] for role in ("weights", *roles_of(MAIN))}
    # Even with no rows, it may hold the only record of a column that an update added.
    if len(products) or originals.schema != stock.main.schema(COLUMNS):
        write_segment(writer, RECENT, products, originals, Index.exact(vectors))
    if len(dead):
        writer.add(DELETED, ".arrow", lambda path: write_rows(pa.table({"row": dead}), path))
    manifest = replace(manifest, products=stock.main.size - len(dead) + len(products), recent=len(products))
    now = datetime.now(UTC).isoformat(timespec="seconds")
    writer.publish(replace(manifest, files=writer.files, updated=now, deleted=len(dead)))
