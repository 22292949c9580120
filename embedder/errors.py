"""Failures that the user can mend. Each message names the cause and the mend."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class ShelfvecError(Exception):
    """The base of every error that shelfvec raises on purpose."""


class InputError(ShelfvecError, ValueError):
    """A file, column, setting or query cannot be used."""


class EmptyFileError(InputError):
    """A file has no rows at all, not even a header."""


class UnknownProductError(InputError):
    """The catalog has no product with that id, or no longer."""


class ModelError(ShelfvecError):
    """A model folder cannot be read or written."""


class TrainingError(ShelfvecError):
    """Training went wrong, and nothing was published."""


def quoted(value: object, width: int = 60) -> str:
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def listed(values: Iterable[object], most: int = 20) -> str:
    shown = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most] + ["…"] * (len(shown) > most))


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_lower_case = {option.lower(): option for option in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {quoted(by_lower_case[nearest[0]])}?"
    return f"Choose from {listed(by_lower_case.values())}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
