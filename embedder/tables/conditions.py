"""The grammar of a filter: `colour=red`, `price<20`, `title~mug`, `size in (S, M)`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from embedder.errors import InputError, quoted

_QUOTED = r"""  "(?:[^"]|"")*"  |  '(?:[^']|'')*'  """
_FLAGS = re.VERBOSE | re.DOTALL | re.IGNORECASE
_OPERATOR = re.compile(r"(?<!\S)(?P<negated>not\s+)?in\s*\( | [!=<>]= | !~ | [=<>~]", _FLAGS)
_LEADING_QUOTE = re.compile(rf"\s*(?:{_QUOTED})", _FLAGS)
_WHOLLY_QUOTED = re.compile(_QUOTED, _FLAGS)
_ITEM = re.compile(rf"\s*(?:{_QUOTED})\s*, | [^,]*,", _FLAGS)
_EXAMPLES = "Write it as in colour=red, colour!=red, price<20, title~mug or size in (S, M)."
ORDERINGS = ("<", "<=", ">", ">=")


class Condition(NamedTuple):
    column: str
    operator: str
    """`=`, `~` or one of ORDERINGS."""
    values: tuple[str, ...]
    """Several only with `=`, where any may match."""
    negated: bool = False


def parse_conditions(where: str | Iterable[str] | None) -> tuple[Condition, ...]:
    several = [] if where is None else [where] if isinstance(where, str) else where
    if not isinstance(several, Iterable) or isinstance(several, dict):
        raise InputError(f"A filter is text, or a list of texts. {_EXAMPLES}")
    return tuple(dict.fromkeys(map(parse_condition, several)))


def parse_condition(text: str) -> Condition:
    """The first operator ends the column's name, and all the rest is the value. Nothing is ever evaluated."""
    if not isinstance(text, str):
        raise InputError(f"A filter is text, not {quoted(text)}. {_EXAMPLES}")
    # A command line can hand over bytes that are no text, as lone surrogates.
    text = text.encode(errors="replace").decode().strip()
    start = name.end() if (name := _LEADING_QUOTE.match(text)) else 0
    for found in _OPERATOR.finditer(text, start):
        column, operator, rest = _unquoted(text[: found.start()]), found[0], text[found.end() :].strip()
        if not column:
            break
        if not operator.endswith("("):
            return _comparison(text, column, operator, rest)
        if rest.endswith(")"):
            values = tuple(_unquoted(item[:-1]) for item in _ITEM.findall(rest[:-1] + ","))
            return Condition(column, "=", values, negated=bool(found["negated"]))
    raise InputError(f"The filter {quoted(text)} needs a column, an operator and a value. {_EXAMPLES}")


def _comparison(text: str, column: str, operator: str, rest: str) -> Condition:
    negated, value = operator.startswith("!"), _unquoted(rest)
    operator = operator if operator in ORDERINGS else operator[-1]
    if rest.startswith(tuple("=<>~")):
        raise InputError(
            f"The filter {quoted(text)} has no known operator. Use =, !=, <, <=, >, >=, ~ or !~, "
            "and put quotes around a value that starts with one of those signs."
        )
    if not value and operator != "=":
        raise InputError(f"The filter {quoted(text)} has no value. {_EXAMPLES}")
    return Condition(column, operator, (value,), negated)


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace(text[0] * 2, text[0]) if _WHOLLY_QUOTED.fullmatch(text) else text
