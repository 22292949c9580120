"""A function over many items, through Ray Data."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa
import ray
import ray.data

from jobs.cluster.outcomes import Outcome
from jobs.cluster.resources import Share


def streamed(prepare: Callable, items: Sequence[Any], share: Share, workers: int | None, retries: int) -> Iterator[Any]:
    """Tasks, not an actor pool: a lost node's items then go to any other node, even one that has no spare CPU."""
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars, context.execution_options.preserve_order = False, True
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    with ray.data.DataContext.current(context):
        # Batches of one: each item is seconds of work already.
        dataset = ray.data.from_arrow([_boxed(item) for item in items]).map_batches(
            partial(_apply, (ray.put(prepare), share.device)),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.TaskPoolStrategy(size=workers),
            num_cpus=share.cpus,
            num_gpus=share.gpus,
            # Ray Data would retry for ever. This option goes in Ray 2.64, hence the pin.
            max_retries=retries,
            # Ray would otherwise end a GPU's worker after every task.
            max_calls=0,
        )
        for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
            for outcome in _unboxed(batch):
                yield outcome.unwrap()


def _boxed(value: object) -> pa.Table:
    return pa.table({"pickled": pa.array([pickle.dumps(value, pickle.HIGHEST_PROTOCOL)], pa.large_binary())})


def _unboxed(batch: pa.Table) -> list[Any]:
    return [pickle.loads(cell.as_buffer()) for cell in batch["pickled"]]


@lru_cache(maxsize=1)
def _prepared(prepare: ray.ObjectRef, device: str) -> Callable:
    """A worker's process outlives its tasks, and with it the model."""
    return ray.get(prepare)(device)


def _apply(preparation: tuple[ray.ObjectRef, str], batch: pa.Table) -> pa.Table:
    def outcome_of(item: Any) -> Outcome:
        return Outcome.of(lambda: _prepared(*preparation)(item))

    return pa.concat_tables(_boxed(outcome_of(item)) for item in _unboxed(batch))
