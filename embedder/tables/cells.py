"""Columns of cells as text, titles and labels."""

import html.entities
import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

Column: TypeAlias = pa.Array | pa.ChunkedArray

MIXED = pa.struct({"text": pa.large_string(), "number": pa.float64()})
"""For a column with both text and true numbers, so that the number 1.299 is never read again as the text 1.299."""

# Only with the semicolon: html.unescape alone would also turn "salt&pepper&copy" into "salt&pepper©".
_ENTITY = r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});"
_ODD_SPACE = r"[\x00-\x1f\x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}]|  "
# Arrow compiles a pattern anew for each call, which takes as long as mending this many cells.
_FEW_CELLS = 32


def whole(column: Column) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def mask(column: Column) -> np.ndarray:
    return whole(column).fill_null(False).to_numpy(zero_copy_only=False)


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def cell_text(value: object) -> str | None:
    """Any cell as text. A whole number gains no `.0`, and a list of plain values reads as a list."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal):
        return re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", format(value, "f"))
    if isinstance(value, float):
        return None if value != value else str(int(value)) if value.is_integer() and abs(value) < 1e15 else str(value)
    if isinstance(value, list | tuple) and not any(isinstance(item, list | tuple | dict) for item in value):
        return ", ".join(text for item in value if (text := cell_text(item)))
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        # Bytes that are not text, such as a packed UUID, must still differ from one another.
        text = value.decode(errors="replace")
        return value.hex() if "\ufffd" in text or "\0" in text else text
    return None if type(value).__name__ in ("NAType", "NaTType") else str(value)


def text_array(cells: Sequence[object]) -> pa.Array:
    # An export that cuts an emoji in half leaves a surrogate, which UTF-8 cannot hold.
    texts = (cell_text(cell) for cell in cells)
    return pa.array([text and text.encode(errors="replace").decode() for text in texts], pa.large_string())


def typed_array(cells: Sequence[Any]) -> pa.Array:
    """Numbers stay numbers where the whole column holds them exactly."""
    kinds = set(map(type, cells)) - {type(None)}
    try:
        if kinds <= {str}:
            return pa.array(cells, pa.large_string())
        if kinds <= {int, float}:
            return pa.array(cells, pa.float64() if float in kinds else pa.int64())
    except (OverflowError, UnicodeEncodeError, pa.ArrowInvalid):
        pass
    if not kinds & {int, float}:
        return text_array(cells)
    numbers = [float(cell) if type(cell) in (int, float) and abs(cell) < 1e300 else None for cell in cells]
    return pa.StructArray.from_arrays([text_array(cells), pa.array(numbers, pa.float64())], fields=list(MIXED))


def as_mixed(column: Column) -> pa.Array:
    if column.type == MIXED:
        return whole(column)
    numbers = (
        whole(column).cast(pa.float64(), safe=False) if is_number(column.type) else pa.nulls(len(column), pa.float64())
    )
    return pa.StructArray.from_arrays([as_text(column), numbers], fields=list(MIXED))


def storable(column: Column) -> Column:
    """Numbers, truth values, text and lists of those stay as they are. Anything else becomes text."""
    if is_text(column.type):
        return column.cast(pa.large_string())
    inner = column.type.value_type if is_list(column.type) else column.type
    return column if is_number(inner) or pa.types.is_boolean(inner) or is_text(inner) else as_text(column)


def as_text(column: Column) -> pa.Array:
    """Trimmed text, with null for a blank."""
    if column.type == MIXED:
        column = whole(column).field("text")
    if pa.types.is_dictionary(column.type):
        column = whole(column).dictionary_decode()
    plain = is_text(column.type) or pa.types.is_integer(column.type) or pa.types.is_temporal(column.type)
    text = pc.utf8_trim_whitespace(whole(column.cast(pa.large_string())) if plain else text_array(column.to_pylist()))
    return pc.if_else(pc.equal(text, ""), None, text)


def as_prose(column: Column) -> pa.Array:
    """Text as a shop's page would show it: entities decoded, and on one line."""
    text = as_text(column)
    if len(text) <= _FEW_CELLS:
        return _mended(text)
    marked = pc.match_substring_regex(text, f"{_ENTITY}|{_ODD_SPACE}").fill_null(False)
    return pc.replace_with_mask(text, marked, _mended(text.filter(marked)))


def _mended(text: pa.Array) -> pa.Array:
    cells = (re.sub(_ENTITY, _unescaped, cell or "").replace("\0", " ") for cell in text.to_pylist())
    return pa.array([" ".join(cell.split()) or None for cell in cells], text.type)


def _unescaped(entity: re.Match[str]) -> str:
    once = re.sub(r"^&(?:amp;)+(?=.+;)", "&", entity[0])
    return html.unescape(once) if once[1] == "#" else html.entities.html5.get(once[1:], entity[0].replace("&amp;", "&"))


def joined(parts: Sequence[pa.Array], separator: str) -> pa.Array:
    """The parts side by side, with a blank part left empty. Null where all are blank."""
    if len(parts) == 1:
        return parts[0]
    text = pc.binary_join_element_wise(*parts, pa.scalar(separator, parts[0].type), null_handling="replace")
    return pc.if_else(np.any([mask(part.is_valid()) for part in parts], axis=0), text, None)


def codes(column: Column) -> np.ndarray:
    """A number from 0 for each distinct value, a blank included."""
    return whole(column).dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.int64)


def map_distinct(column: Column, function: Callable[[str], object], kind: pa.DataType) -> pa.Array:
    distinct = whole(column).dictionary_encode()
    return pa.array([function(text) for text in distinct.dictionary.to_pylist()], kind).take(distinct.indices)


def label_key(label: str) -> str:
    # A space between digits matters: size 1 1/2 is not size 11/2.
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(unicodedata.normalize("NFKC", label).casefold().split()))


def label_keys(labels: Column) -> pa.Array:
    """Equal for labels that differ only in case or spacing."""
    return map_distinct(labels, label_key, pa.large_string())


def name_key(name: str) -> str:
    """Equal for `user_id`, `User ID` and `userId`."""
    return regex.sub(r"[^\p{L}\p{M}\p{N}]", "", label_key(name)) or name


def as_labels(column: Column) -> pa.Array:
    """Each label in its commonest spelling."""
    labels = as_prose(column)
    tally = labels.drop_null().value_counts().to_pylist()
    spellings: dict[str, str] = {}
    for entry in sorted(tally, key=lambda entry: (-entry["counts"], entry["values"])):
        spellings.setdefault(label_key(entry["values"]), entry["values"])
    return map_distinct(labels, lambda label: spellings[label_key(label)], labels.type)
