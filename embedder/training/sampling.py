"""A sample of a catalog that is too large to hold: at most so many products of each group, drawn shard by shard."""

import logging
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import counted
from embedder.runner import Runner
from embedder.settings import EncoderSettings
from embedder.tables.cells import label_keys, mask
from embedder.tables.columns import Columns, resolve
from embedder.tables.products import describe, ids_of
from embedder.tables.shards import Shard
from embedder.tables.table import Table, stacked

log = logging.getLogger(__name__)

_BETWEEN = "\n"


def sample_catalog(
    shards: list[Shard], request: Columns, settings: EncoderSettings, seed: int, runner: Runner
) -> Table:
    found = resolve(shards[0].read(request, only_named=False), request)
    shared = [shards[0].file, shards[-1].file]
    sizes: Counter[str] = Counter()
    for tally in runner.stream("counting", partial(_applying, _tally, found), shards, shared):
        sizes.update(tally)
    cap = _cap(np.array(list(sizes.values())), settings, languages=len({key.split(_BETWEEN)[0] for key in sizes}))
    chances = {key: cap / size for key, size in sizes.items()}
    sample = stacked(list(runner.stream("sampling", partial(_applying, _draw, found, chances, seed), shards)))
    log.info(f"Drew {len(sample):,} of {counted(sizes.total(), 'row')}: about {cap:,} from each larger group.")
    return sample


def _cap(sizes: np.ndarray, settings: EncoderSettings, languages: int) -> int:
    """Groups that share an encoder share its allowance, or thousands of groups would add up to the whole catalog."""
    cap = settings.max_products
    while cap > 100 and np.minimum(sizes, cap).sum() > settings.max_products * settings.max_encoders * languages:
        cap = cap * 9 // 10
    return cap


def _applying(function: Callable, *arguments: object) -> Callable:
    """The last argument is the worker's device, which reading has no use for."""
    return partial(function, *arguments[:-1])


def _shelves(table: Table, columns: Columns) -> pa.DictionaryArray:
    products = describe(table, resolve(table, columns, columns))
    keys = [label_keys(products[part]).fill_null("") for part in ("language", "group")]
    return pc.binary_join_element_wise(*keys, pa.scalar(_BETWEEN, pa.large_string())).dictionary_encode()


def _tally(columns: Columns, shard: Shard) -> dict[str, int]:
    shelves = _shelves(shard.read(columns), columns)
    return dict(zip(shelves.dictionary.to_pylist(), np.bincount(shelves.indices).tolist(), strict=True))


def _draw(columns: Columns, chances: dict[str, float], seed: int, shard: Shard) -> Table:
    table = shard.read(columns)
    shelves, draws = _shelves(table, columns), np.random.default_rng([seed, shard.before]).random(len(table))
    if columns.pair_by:
        # A product's listings share a draw, so that pairs are kept or dropped together.
        keys = ids_of(table, tuple(map(table.find, columns.pair_by)))
        hashes = pd.util.hash_array(keys.fill_null("").to_numpy(zero_copy_only=False))
        draws = np.where(mask(keys.is_valid()), hashes / 2**64, draws)
    chance = np.array([chances.get(key, 1.0) for key in shelves.dictionary.to_pylist()])
    return table.keep(draws < chance[shelves.indices])
