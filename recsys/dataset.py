"""Everything that a training was given, with ids turned into rows."""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, counted, listed
from embedder.tables.cells import mask
from recsys.events import Events
from recsys.ids import UNKNOWN, Ids
from recsys.tables.logs import Log

log = logging.getLogger(__name__)

_SIDE = pa.schema(
    {
        "title": pa.large_string(),
        "text": pa.large_string(),
        "labels": pa.large_list(pa.large_string()),
        "vector": pa.large_list(pa.float32()),
    }
)
_REVIEWS = pa.schema({"user": pa.int32(), "item": pa.int32(), "text": pa.large_string(), "rating": pa.float64()})
_ANYONE, _STRANGER = UNKNOWN, -2


@dataclass(frozen=True)
class Dataset:
    user_ids: Ids
    item_ids: Ids
    users: pa.Table
    items: pa.Table
    events: Events
    validation: Events | None
    reviews: pa.Table

    @staticmethod
    def of(
        events: Log, valid: Log | None, users: pa.Table | None, items: pa.Table | None, reviews: pa.Table | None
    ) -> "Dataset":
        logs = [events, valid] if valid else [events]
        user_ids = Ids.of([*(one.users for one in logs), *([] if users is None else [users["id"]])])
        named = [] if items is None else [items["id"]]
        named += [] if reviews is None else [reviews["item"].filter(reviews["user"].is_null())]
        item_ids = Ids.of([*(one.items for one in logs), *named])
        for table, column, ids, flag in (
            (users, "id", events.users, "--users"),
            (items, "id", events.items, "--items"),
            (reviews, "item", events.items, "--texts"),
        ):
            if table is not None:
                _check_overlap(table[column], ids.unique(), flag, events.name)
        training, held = _coded(events, user_ids, item_ids), _coded(valid, user_ids, item_ids) if valid else None
        training = training if held is None else _without(training, held, is_rated=events.ratings is not None)
        given = _coded_reviews(reviews, user_ids, item_ids)
        readable = reviews_within(given, training)
        if unread := len(given) - len(readable):
            log.info(f"--texts: left out {counted(unread, 'text')} whose user has no training event for that item.")
        sides = _in_order(users, user_ids), _in_order(items, item_ids)
        return Dataset(user_ids, item_ids, *sides, training, held, readable)


def reviews_within(reviews: pa.Table, events: Events) -> pa.Table:
    """A text by a user tells of that user's rating, so it is read only where that rating may be."""
    if not len(reviews):
        return reviews
    users, items = (reviews[name].to_numpy().astype(np.int64) for name in ("user", "item"))
    has_event = (items != UNKNOWN) & np.isin(users * events.shape[1] + items, events.pairs())
    return reviews.filter((users == _ANYONE) | has_event)


def _without(events: Events, held: Events, is_rated: bool) -> Events:
    """A purchase that is made again later is another event, but a rating is the same one."""
    is_held = np.isin(events.pairs(), held.pairs())
    if not is_rated:
        tested = set(zip(held.pairs().tolist(), held.times.tolist(), strict=True))
        own = zip(events.pairs()[is_held].tolist(), events.times[is_held].tolist(), strict=True)
        is_held[is_held] = [event in tested for event in own]
    if is_held.all():
        raise InputError("Every event is also in --valid, which leaves none to learn from. Give other events there.")
    if is_held.any():
        log.warning(f"Left out of training {counted(int(is_held.sum()), 'event')} that --valid also has.")
    return events.keep(~is_held)


def _check_overlap(described: pa.ChunkedArray, active: pa.Array, flag: str, name: str) -> None:
    missing = active.filter(Ids.of([described]).rows(active) == UNKNOWN)
    if len(missing) == len(active):
        raise InputError(
            f"{flag} has none of the ids in {name}: it has {listed(described[:4].to_pylist(), 3)}, and the events have "
            f"{listed(active[:4].to_pylist(), 3)}. Give files whose ids match, or name another id column."
        )
    if len(missing) and flag != "--texts":
        log.warning(
            f"{flag} lacks {len(missing):,} of the {len(active):,} ids in {name} "
            f"({listed(missing[:4].to_pylist(), 3)}). They are learned from their events alone."
        )


def _coded(events: Log, user_ids: Ids, item_ids: Ids) -> Events:
    users, items, shape = user_ids.rows(events.users), item_ids.rows(events.items), (len(user_ids), len(item_ids))
    if events.ratings is None:
        return Events.ordered(users, items, events.times, np.ones(len(users)), shape)
    keys = pa.table({"pair": users.astype(np.int64) * shape[1] + items, "time": events.times})
    order = pc.sort_indices(keys, [("pair", "ascending"), ("time", "ascending")]).to_numpy()
    latest = order[np.diff(keys["pair"].to_numpy()[order], append=-1) != 0]
    if repeats := len(users) - len(latest):
        log.info(f"{events.name}: {counted(repeats, 'rating')} gave way to a later one by the same user.")
    return Events.ordered(users[latest], items[latest], events.times[latest], events.ratings[latest], shape)


def _in_order(side: pa.Table | None, ids: Ids) -> pa.Table:
    if side is None:
        return pa.table([pa.nulls(len(ids), field.type) for field in _SIDE], _SIDE)
    return side.take(pc.index_in(ids.names, side["id"])).select(_SIDE.names).cast(_SIDE)


def _coded_reviews(reviews: pa.Table | None, user_ids: Ids, item_ids: Ids) -> pa.Table:
    if reviews is None:
        return _REVIEWS.empty_table()
    users = user_ids.rows(reviews["user"])
    users = np.where(mask(reviews["user"].is_valid()) & (users == UNKNOWN), _STRANGER, users)
    coded = pa.table([users, item_ids.rows(reviews["item"]), reviews["text"], reviews["rating"]], _REVIEWS.names)
    return coded.cast(_REVIEWS).sort_by([(name, "ascending") for name in ("item", "user", "text")])
