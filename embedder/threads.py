"""Using a processor's cores well. These networks are too small for torch to gain much by splitting one operation."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Part = TypeVar("Part")
Outcome = TypeVar("Outcome")


@contextmanager
def half_the_threads() -> Iterator[None]:
    """With a thread on every core, one other busy program makes each small operation wait, ten times over."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // 2))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def side_by_side(function: Callable[[Part], Outcome], parts: Iterable[Part], workers: int) -> Iterator[Outcome]:
    """Like `map`, with one part to a core, and never more than a few outcomes waiting."""
    if workers == 1:
        yield from map(function, parts)
        return
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, initializer=_use_one_thread)
    pending: deque[Future[Outcome]] = deque()
    try:
        for part in parts:
            pending.append(pool.submit(function, part))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        # The workers' setting has also become the default for new threads.
        torch.set_num_threads(threads)


def _use_one_thread() -> None:
    torch.get_num_threads()  # A thread's first call adopts the default, which would undo the next line.
    torch.set_num_threads(1)
