"""What comes back from a worker. A user's mistake is a result, so that it is neither retried nor wrapped in a trace."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from typing import Generic, TypeVar, cast

import ray

from embedder.errors import ShelfvecError, TrainingError

Value = TypeVar("Value")


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    value: Value | None
    error: ShelfvecError | None
    warnings: list[str]

    @staticmethod
    def of(action: Callable[[], Value]) -> "Outcome[Value]":
        logger, handler = logging.getLogger("embedder"), BufferingHandler(capacity=10**6)
        handler.setLevel(logging.WARNING)
        logger.addHandler(handler)
        try:
            return Outcome(action(), None, [record.getMessage() for record in handler.buffer])
        except ShelfvecError as error:
            return Outcome(None, error, [])
        finally:
            logger.removeHandler(handler)

    def unwrap(self) -> Value:
        for message in self.warnings:
            logging.getLogger("embedder.cluster").warning(message)
        if self.error:
            raise self.error
        return cast(Value, self.value)


@contextmanager
def explaining_failures(work: str) -> Iterator[None]:
    try:
        yield
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        summary = repr(cause) if cause else f"{type(error).__name__}: {str(error).strip().splitlines()[0]}"
        raise TrainingError(
            f"{work} failed on the cluster ({summary}). Run the same command again to go on from what has finished."
        ) from error
