"""A trained recommender: predictions, lists, similar items and vectors, all in the user's own ids."""

import logging
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

from embedder.errors import InputError, UnknownProductError, counted, listed, quoted
from embedder.store.places import open_place
from embedder.store.reading import StoredModel
from embedder.tables.reader import Source
from embedder.tables.table import ReadOptions
from recsys.events import Events
from recsys.ids import UNKNOWN, Ids
from recsys.kernels.ranking import NO_COLUMN
from recsys.manifest import RECOMMENDER, Manifest
from recsys.serving.ranker import SOURCES, Lists, Ranker
from recsys.tables.columns import EventColumns
from recsys.tables.requests import given_ids, is_table, read_ids, read_pairs

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1_000_000


def load(folder: str | os.PathLike[str]) -> "Recommender":
    """Opens a folder or a URI that `train` wrote."""
    return Recommender(*open_place(folder, RECOMMENDER))


class Recommender:
    """Methods that read a table also take the fields of `ReadOptions`."""

    def __init__(self, stored: StoredModel[Manifest], snapshot: TemporaryDirectory | None = None) -> None:
        self._stored, self._manifest = stored, stored.manifest
        if snapshot:
            weakref.finalize(self, snapshot.cleanup)
        with stored.interpreting("users") as content:
            self._users = Ids(pq.ParquetFile(pa.BufferReader(content)).read()["id"])
        with stored.interpreting("items") as content:
            items = pq.ParquetFile(pa.BufferReader(content)).read()
            self._items, self._titles = Ids(items["id"]), items["title"]
        with stored.interpreting("arrays") as content:
            arrays, shape = safetensors.numpy.load(content.to_pybytes()), (len(self._users), len(self._items))
            self._ranker = Ranker(arrays, self._manifest.scorer, shape, self._manifest.scale)

    def __repr__(self) -> str:
        return f"<shelfvec {self._manifest.recommender} of {counted(len(self._items), 'item')} in {self.folder}>"

    @property
    def folder(self) -> Path:
        return self._stored.folder

    def info(self) -> dict[str, Any]:
        return msgspec.to_builtins(self._manifest)

    def verify(self) -> None:
        self._stored.verify()

    def predict(self, pairs: Source, **options: Any) -> "pd.DataFrame":
        """`user_id`, `item_id` and `prediction` for each row. `user` and `item` name the columns."""
        return self.predict_table(pairs, **options).to_pandas()

    def predict_table(
        self, pairs: Source, *, user: str | int | None = None, item: str | int | None = None, **reading: Any
    ) -> pa.Table:
        request = EventColumns.of(user=user, item=item)
        users, items = read_pairs(pairs, request, self._manifest.columns, ReadOptions.of(reading))
        user_rows = self._rows(self._users, users, "user", "taken for an average one")
        item_rows = self._rows(self._items, items, "item", "taken for an average one")
        return pa.table({"user_id": users, "item_id": items, "prediction": self._ranker.predict(user_rows, item_rows)})

    def recommend(self, user: object = None, **request: Any) -> "pd.DataFrame":
        """`user_id`, `rank`, `item_id`, `score` and `source`. Takes the arguments of `iter_recommend`."""
        return pa.concat_tables(self.iter_recommend(user, **request)).to_pandas()

    def iter_recommend(
        self,
        user: object = None,
        *,
        history: Iterable[object] | Mapping[Any, float] | None = None,
        queries: "Source | Iterable[object] | None" = None,
        all: bool = False,
        k: int = 10,
        among: "Source | Iterable[object] | None" = None,
        repeats: bool = False,
        **reading: Any,
    ) -> Iterator[pa.Table]:
        """Lists for one `user`, a new one's `history` (oldest first), the users in `queries`, or `all`.

        A history is items that the user liked, or a mapping from items to ratings. `among` is the items to choose from.
        """
        if sum([user is not None, history is not None, queries is not None, bool(all)]) != 1:
            raise InputError("Give exactly one of user, history, queries and all.")
        if user is not None and (not np.isscalar(user) or not str(user).strip()):
            raise InputError(f"A user is one id, not {quoted(user)}. Give several as queries.")
        k, options, allowed = self._checked(k), ReadOptions.of(reading), np.full(len(self._items), among is None)
        if among is not None:
            stock = read_ids(among, "item", self._manifest.columns, options)
            rows = self._rows(self._items, stock, "item", "left out")
            if len(rows) and (rows == UNKNOWN).all():
                raise InputError("--among has none of this recommender's items. Check that it has the item ids.")
            allowed[rows[rows != UNKNOWN]] = True
        if history is not None:
            lists = self._ranker.for_history(self._history(history), k, allowed, repeats)
            return iter([self._table(pa.nulls(1, pa.large_string()), lists)])
        if all:
            users, rows = self._users.names, np.arange(len(self._users))
        else:
            users = read_ids([user] if queries is None else queries, "user", self._manifest.columns, options)
            rows = self._rows(self._users, users, "user", "served by popularity")
        step = max(1, _ROWS_AT_ONCE // k)
        parts = (slice(start, start + step) for start in range(0, max(1, len(rows)), step))
        return (self._table(users[part], self._ranker.for_users(rows[part], k, allowed, repeats)) for part in parts)

    def similar(self, id: object, k: int = 10) -> "pd.DataFrame":
        """`query`, `rank`, `item_id`, `score` and `title` of the items most like that one."""
        return self.similar_table(id, k).to_pandas()

    def similar_table(self, id: object, k: int = 10) -> pa.Table:
        query, allowed = given_ids([id], "item"), self._ranker.is_scored.copy()
        if (item := int(self._items.rows(query)[0])) == UNKNOWN or not allowed[item]:
            raise UnknownProductError(f"There is no item {quoted(id)} with events or text. Check the id.")
        allowed[item] = False
        best = self._ranker.scorer.similar(item, self._checked(k), allowed)
        rows = best.columns[best.columns != NO_COLUMN]
        columns = {"query": pa.repeat(query[0], len(rows)), "rank": np.arange(1, len(rows) + 1)}
        columns |= {"item_id": self._items.names.take(rows), "score": best.scores[0, : len(rows)]}
        return pa.table(columns | {"title": self._titles.take(rows)})

    def titles(self, items: Iterable[object]) -> list[str | None]:
        """None for an item that has no title, or is unknown."""
        rows = self._items.rows(given_ids(items, "item"))
        return self._titles.take(pa.array(rows, mask=rows == UNKNOWN)).to_pylist()

    def export(self, out: str | os.PathLike[str]) -> tuple[int, int]:
        """Writes the folders `out/users` and `out/items`, and returns their numbers of rows."""
        from recsys.exporting import export_vectors

        export_vectors(self._stored, (self._users, self._items), self._ranker.scorer.vectors(), out)
        return len(self._users), len(self._items)

    def _checked(self, k: int) -> int:
        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k must be a whole number from 1, not {quoted(k)}.")
        return min(int(k), len(self._items))

    def _rows(self, ids: Ids, names: pa.Array, part: str, fate: str) -> np.ndarray:
        rows = ids.rows(names)
        if len(unknown := names.filter(rows == UNKNOWN).unique()):
            shown = listed(unknown[:4].to_pylist(), 3)
            log.warning(f"{counted(len(unknown), f'unknown {part}')} ({shown}) will be {fate}.")
        return rows

    def _history(self, history: Iterable[object] | Mapping[Any, float]) -> Events:
        history = [history] if isinstance(history, str | int) else history
        if is_table(history):
            raise InputError("A history is a list of item ids, or a dict from item ids to ratings.")
        rows = self._rows(self._items, given_ids(history, "item"), "item", "left out of the history")
        ratings = np.full(len(rows), self._manifest.scale[1] if self._manifest.scale else 1.0)
        if isinstance(history, Mapping):
            lowest, highest = self._manifest.scale or (-np.inf, np.inf)
            if not all(isinstance(r, int | float | np.number) and lowest <= r <= highest for r in history.values()):
                raise InputError(f"Each rating in a history must be a number from {lowest:g} to {highest:g}.")
            ratings[:] = list(history.values())
        known = np.flatnonzero(rows != UNKNOWN)
        return Events(np.zeros(len(known), np.int32), rows[known], known * 1.0, ratings[known], (1, len(self._items)))

    def _table(self, users: pa.Array, lists: Lists) -> pa.Table:
        found = lists.best.columns != NO_COLUMN
        if len(found) and not found.any():
            log.warning("No item is left to offer: each has been had, is not in --among, or has no events and no text.")
        rows, ranks = np.nonzero(found)
        return pa.table(
            {
                "user_id": users.take(rows),
                "rank": ranks + 1,
                "item_id": self._items.names.take(lists.best.columns[found]),
                "score": lists.best.scores[found],
                "source": pa.array(SOURCES, pa.large_string()).take(lists.sources[found]),
            }
        )
