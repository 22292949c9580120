"""Who had what and when, with users and items as row numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp


@dataclass(frozen=True)
class Events:
    """In order of user, time and item. A user's events at one time are a basket."""

    users: np.ndarray
    items: np.ndarray
    times: np.ndarray
    ratings: np.ndarray
    """1 for plain events."""
    shape: tuple[int, int]

    @staticmethod
    def ordered(
        users: np.ndarray, items: np.ndarray, times: np.ndarray, ratings: np.ndarray, shape: tuple[int, int]
    ) -> "Events":
        """An item counts once in a basket."""
        keys = pa.table({"user": users, "time": times, "item": items, "rating": ratings})
        events = Events.of(keys.sort_by([(name, "ascending") for name in ("user", "time", "item")]), shape)
        return events.keep(events.basket_starts() | (np.diff(events.items, prepend=-1) != 0))

    @staticmethod
    def of(table: pa.Table, shape: tuple[int, int]) -> "Events":
        users, items, times, ratings = (table[name].to_numpy() for name in ("user", "item", "time", "rating"))
        return Events(users.astype(np.int32), items.astype(np.int32), times, ratings.astype(np.float32), shape)

    def table(self) -> pa.Table:
        return pa.table({"user": self.users, "item": self.items, "time": self.times, "rating": self.ratings})

    def __len__(self) -> int:
        return len(self.users)

    def __add__(self, other: "Events") -> "Events":
        both = Events.of(pa.concat_tables([self.table(), other.table()]), self.shape)
        return Events.ordered(both.users, both.items, both.times, both.ratings, self.shape)

    def keep(self, kept: np.ndarray) -> "Events":
        return Events(self.users[kept], self.items[kept], self.times[kept], self.ratings[kept], self.shape)

    def matrix(self, values: np.ndarray) -> sp.csr_array:
        """Users by items. Repeats add up."""
        return sp.csr_array((values.astype(np.float32), (self.users, self.items)), shape=self.shape)

    def had(self) -> sp.csr_array:
        return self.matrix(np.ones(len(self))).sign()

    def pairs(self) -> np.ndarray:
        """A number for each event that is equal where the user and the item are."""
        return self.users.astype(np.int64) * self.shape[1] + self.items

    def basket_starts(self) -> np.ndarray:
        return (np.diff(self.users, prepend=-1) != 0) | (np.diff(self.times, prepend=np.nan) != 0)

    def baskets(self) -> np.ndarray:
        return np.cumsum(self.basket_starts()) - 1

    def shuffled_in_baskets(self, random: np.random.Generator) -> np.ndarray:
        """The events' positions in time order. A basket has no order, so it gets a random one."""
        return np.argsort(self.baskets() + random.random(len(self)) / 2)

    def ages(self) -> np.ndarray:
        """How many baskets the user has after each event's."""
        baskets = self.baskets()
        return baskets[self.last_rows()] - baskets

    def last_rows(self) -> np.ndarray:
        """For each event, the position of its user's last."""
        return (np.cumsum(np.bincount(self.users)) - 1)[self.users]
