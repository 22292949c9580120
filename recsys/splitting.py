"""Setting events aside to validate on."""

import numpy as np

from embedder.training.batching import capped
from recsys.events import Events
from recsys.settings import SplitSettings

_FEWEST = 10


def split(events: Events, is_rated: bool, settings: SplitSettings, seed: int) -> tuple[Events, Events]:
    """Training and validation events. A handful would say nothing, so a tiny log holds none out."""
    random, most = np.random.default_rng(seed), int(settings.share * len(events))
    if is_rated:
        rows = capped(np.arange(len(events)), min(most, settings.max_ratings), random)
    else:
        rows = capped(_last_of_each_user(events, random), min(most, settings.max_users), random)
    held = np.zeros(len(events), bool)
    held[rows] = len(rows) >= _FEWEST
    return events.keep(~held), events.keep(held)


def _last_of_each_user(events: Events, random: np.random.Generator) -> np.ndarray:
    """An item of the last basket that was new to the user. It is drawn at random, since a basket has no order."""
    _, pair, uses = np.unique(events.pairs(), return_inverse=True, return_counts=True)
    has_others = np.bincount(events.users)[events.users] > 1
    rows = random.permutation(np.flatnonzero((events.ages() == 0) & (uses[pair] == 1) & has_others))
    return rows[np.unique(events.users[rows], return_index=True)[1]]
