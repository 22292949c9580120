"""Google Merchant feeds, in RSS or Atom."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from embedder.errors import InputError
from embedder.tables import limits
from embedder.tables.formats.records import table_from_records
from embedder.tables.table import Expected, Table

_GOOGLE = "{http://base.google.com/ns/1.0}"


class _Pieces:
    """The text as a file. StringIO would copy it at four bytes a character."""

    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0

    def read(self, size: int) -> str:
        self._position += size
        return self._text[self._position - size : self._position]


def read_feed(text: str, name: str, expected: Expected) -> Table:
    try:
        return table_from_records(enumerate(_items(text.lstrip(), name), start=1), name, expected)
    except DefusedXmlException:
        raise InputError(f"{name} declares XML entities, which are refused. Remove its <!DOCTYPE> section.") from None
    except ParseError as error:
        raise InputError(f"{name} is not valid XML: {error}. Mend it there; a bare & must be written &amp;.") from None


def _items(text: str, name: str) -> Iterator[dict[str, str]]:
    depth = 0
    for event, element in ElementTree.iterparse(_Pieces(text), events=("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > limits.NESTING:
            raise limits.too_deep(name)
        if event == "end" and depth <= 2 and _local_name(element) in ("item", "entry"):
            yield _fields(element)
            element.clear()


def _fields(item: Element) -> dict[str, str]:
    """Google's own element wins over the feed format's of the same name, as g:id does over Atom's id."""
    by_tag: dict[str, list[str]] = {}
    for child in item:
        text = " ".join(piece.strip() for piece in child.itertext() if piece.strip()) or child.get("href", "")
        by_tag.setdefault(child.tag, []).append(text)
    in_order = sorted(by_tag, key=lambda tag: tag.startswith(_GOOGLE))
    return {tag.rpartition("}")[2]: ", ".join(by_tag[tag]) for tag in in_order}


def _local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
