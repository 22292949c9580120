"""How the library reports on long work. Notes and warnings go to the `embedder` logger."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a piece of work, how much of it is done, and its total."""


def silent(work: str, done: int, total: int) -> None:
    """The callback for callers who do not want progress."""
