"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from embedder.errors import InputError, listed
from embedder.tables import limits
from embedder.tables.formats.records import table_from_records
from embedder.tables.table import Expected, Table

_PARTS_OF_A_PRODUCT = {"variants", "variations", "options", "images", "videos", "attributes", "categories", "tags"}
_SPACE = re.compile(r"\s*")


def read_json(text: str, name: str, expected: Expected) -> Table:
    paths = [column for column in expected.named if "." in column]

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, record in _candidates(text, name):
            if not isinstance(record, dict):
                raise InputError(f'{name}, row {number}, is not an object. Write each product as {{"title": …}}.')
            if _is_too_deep(record):
                raise limits.too_deep(f"{name}, row {number},")
            yield number, {path: value for path in paths if (value := _follow(record, path)) is not None} | record

    try:
        return table_from_records(records(), name, expected)
    except RecursionError:
        raise limits.too_deep(name) from None


def _candidates(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """A file of many values gives each with its line. A file of one gives the items of its list."""
    decoder, line, start = json.JSONDecoder(strict=False), 1, 0
    position = first = _after_space(text, 0)
    while position < len(text):
        line += text.count("\n", start, position)
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {error.lineno}, character {error.colno}, is not valid JSON: {error.msg}. Mend it there."
            ) from None
        except ValueError:
            raise limits.too_long(f"{name}, line {line},") from None
        start, position = position, _after_space(text, end)
        if start == first and position == len(text):
            yield from enumerate(_unwrapped(value, name), start=1)
        else:
            yield line, value


def _after_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _unwrapped(value: Any, name: str) -> list[Any]:
    """The list itself, or the one in a wrapper such as {"products": [...]}."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    of_objects = (
        key for key, inner in value.items() if isinstance(inner, list) and inner and isinstance(inner[0], dict)
    )
    lists = [key for key in of_objects if key.casefold() not in _PARTS_OF_A_PRODUCT]
    if len(lists) > 1:
        raise InputError(f"{name} holds several lists ({listed(lists)}). Save the list of products on its own.")
    if not lists and value and all(isinstance(inner, dict) for inner in value.values()):
        raise InputError(
            f"{name} holds objects inside an object. Save a list of products (in pandas: orient='records')."
        )
    return value[lists[0]] if lists else [value]


def _is_too_deep(record: dict[str, Any]) -> bool:
    level: list[Any] = [record]
    for _ in range(limits.NESTING):
        inner = (value for outer in level for value in (outer.values() if isinstance(outer, dict) else outer))
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return False
    return True


def _follow(record: Any, path: str) -> Any:
    for key in path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record
