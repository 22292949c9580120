"""Bytes to text."""

import logging

import chardet

from embedder.errors import InputError, quoted

log = logging.getLogger(__name__)

# What spreadsheets and shop systems write. Rarer look-alikes would only win on short files, wrongly.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = [*(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))), "euc-jp", "gb18030", "big5"]


def decoded(content: bytes, name: str, encoding: str | None) -> str:
    if content.endswith(b"\n\x1a"):  # the end-of-file mark of DOS
        content = content[:-1]
    chosen = (
        encoding
        or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_UNICODE + _LEGACY)["encoding"]
    )
    if chosen is None:
        raise InputError(f"{name} does not look like text. Save it as UTF-8 CSV, xlsx or Parquet, or give --encoding.")
    try:
        text = content.decode(chosen).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"{quoted(chosen)} is not an encoding. Give one such as utf-8, cp1252 or shift_jis.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}, is not {chosen} text. Give the file's encoding with --encoding."
        ) from None
    if not encoding and not content.isascii() and chosen.lower() not in _UNICODE:
        log.warning(f"{name} is not UTF-8, and was read as {chosen}. If its titles look wrong, give --encoding.")
    return text
