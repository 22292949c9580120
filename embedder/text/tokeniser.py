"""One tokeniser for every script.

A saved model's vocabulary depends on these rules, so a change to them needs a new format version.
"""

import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from embedder.text.ragged import Ragged

MAX_WORDS = 256
BLANK = ""
"""The only word of a title that has no letters, digits or pictographs."""

# Trade marks go before normalising, which would turn "Nike™" into "NikeTM".
_INVISIBLE = regex.compile(r"[™®©℠\p{Cf}\p{Variation_Selector}\u0640]")
_APOSTROPHE = regex.compile(r"[’‘ʼ´]")
# Marks that writers leave out at will. Those of Indic scripts, Thai and kana spell the word, and stay.
_OPTIONAL_MARKS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{M}+|(?<=е)\u0308")
_SYLLABIC = r"\p{Han}\p{Hangul}"
_UNSPACED_LETTER = rf"[[{_SYLLABIC}\p{{Hiragana}}\p{{Katakana}}ー\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]&&\p{{L}}]"
_CHARACTER = regex.compile(rf"{_UNSPACED_LETTER}\p{{M}}*", regex.V1)
_UNSPACED_RUN = regex.compile(rf"(?:{_CHARACTER.pattern})+", regex.V1)
_MEANINGFUL_ALONE = regex.compile(rf"[{_SYLLABIC}]")
_WORD = regex.compile(r"\n|\p{L}[\p{L}\p{M}]*|\d+(?:[.,]\d+)?|\p{So}")


class Tokens(NamedTuple):
    words: list[str]
    """Each distinct word once."""
    titles: Ragged
    """Each title as positions in `words`. None is empty."""
    attached: np.ndarray | None = None
    """For each of `titles.values`, whether no space parts it from the word before, as with the 40 of WD-40."""

    def spelled_out(self) -> list[list[str]]:
        words = np.array(self.words, dtype=object)[self.titles.values]
        return [title.tolist() for title in np.split(words, self.titles.offsets[1:])[:-1]]


def tokenise(titles: pa.Array | pa.ChunkedArray) -> Tokens:
    """Splits at spaces in Arrow, so that Python's slower rules see each distinct chunk only once."""
    if isinstance(titles, pa.ChunkedArray):
        titles = titles.combine_chunks()
    chunks = pc.utf8_split_whitespace(pc.ascii_lower(titles.fill_null("")))
    distinct = chunks.flatten().dictionary_encode()
    words, chunk_words = _split_chunks(distinct.dictionary)
    # The lowest bit carries `attached` through the steps below.
    flagged = chunk_words.values * 2 + 1
    flagged[chunk_words.offsets[:-1][chunk_words.lengths > 0]] -= 1
    in_order = Ragged(flagged, chunk_words.offsets).take(distinct.indices.to_numpy())
    whole = Ragged(in_order.values, in_order.offsets[chunks.offsets.to_numpy()])
    if (wordless := whole.lengths == 0).any():
        whole = Ragged.from_lengths(np.insert(whole.values, whole.offsets[:-1][wordless], 0), whole.lengths + wordless)
    if (whole.lengths > MAX_WORDS).any():
        whole = whole.take(np.arange(len(whole)), MAX_WORDS)
    return Tokens(words, Ragged(whole.values >> 1, whole.offsets), (whole.values & 1).astype(bool))


def _split_chunks(chunks: pa.Array) -> tuple[list[str], Ragged]:
    """The distinct words, with BLANK first, and each chunk's words."""
    lines = (chunk if chunk.isascii() else _normalised(chunk) for chunk in chunks.to_numpy(zero_copy_only=False))
    text = "\n".join(["", *lines, ""])
    found = pa.array(_WORD.findall(text.replace("'", ""), concurrent=False), pa.string()).dictionary_encode()
    codes = found.indices.to_numpy().astype(np.int64)
    is_line_break = codes == 0
    words = [BLANK, *found.dictionary[1:].to_numpy(zero_copy_only=False)]
    return words, Ragged(codes, np.flatnonzero(is_line_break)).keep(~is_line_break)


def _normalised(chunk: str) -> str:
    chunk = _APOSTROPHE.sub("'", _INVISIBLE.sub("", chunk.replace("\u200b", " ")))
    chunk = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chunk).casefold())
    chunk = unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", chunk))
    return _UNSPACED_RUN.sub(_overlapping_pairs, chunk)


def _overlapping_pairs(run: regex.Match[str]) -> str:
    """Where no spaces mark the words, pairs of characters stand in for them, and no dictionary is needed."""
    characters = _CHARACTER.findall(run[0])
    words = []
    for position, character in enumerate(characters):
        if len(characters) == 1 or _MEANINGFUL_ALONE.match(character):
            words.append(character)
        if position + 1 < len(characters):
            words.append(character + characters[position + 1])
    return f" {' '.join(words)} "
