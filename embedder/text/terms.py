"""The terms that identify a product, whatever its spaces and hyphens.

Each is a stretch of the title with its words run together, so `WD-40`, `wd40` and `WD 40` all have the term wd40.
A saved model's `match` vectors depend on these rules, so a change to them needs a new format version.
"""

from typing import NamedTuple

import numpy as np

from embedder.text.ragged import Ragged
from embedder.text.tokeniser import Tokens

_WORD, _COMPOUND, _PIECE = 1.0, 0.6, 0.4
_PIECE_LENGTH = 4
_BASE = 0x9E3779B97F4A7C15


class Terms(NamedTuple):
    """One entry for each distinct term of each title."""

    titles: np.ndarray
    hashes: np.ndarray
    weights: np.ndarray
    """By the kind of term. Compounds and pieces repeat what the words say, so they count for less."""
    has_digit: np.ndarray


def terms_of(tokens: Tokens) -> Terms:
    """Words; what stands between two spaces; a number with the word beside it; and the pieces of model numbers."""
    assert tokens.attached is not None
    words = tokens.titles.values
    spellings = Ragged.from_lengths(
        np.frombuffer("".join(tokens.words).encode("utf-32-le"), np.uint32),
        np.fromiter(map(len, tokens.words), np.int64, len(tokens.words)),
    )
    text = spellings.take(words)
    starts, ends = text.offsets[:-1], text.offsets[1:]
    title_of = tokens.titles.owners
    is_number = np.array([word[:1].isdecimal() for word in tokens.words])[words]
    digits_before = np.concatenate([[0], np.cumsum(np.repeat(is_number, text.lengths))])

    firsts = np.flatnonzero(~tokens.attached)
    chunk_starts, chunk_ends = starts[firsts], np.append(starts[firsts[1:]], len(text.values))
    pairs = np.flatnonzero((is_number[:-1] != is_number[1:]) & (title_of[:-1] == title_of[1:]))
    is_code = digits_before[chunk_ends] > digits_before[chunk_starts]
    pieces = np.maximum(chunk_ends - chunk_starts - _PIECE_LENGTH + 1, 0) * is_code
    piece_starts = np.arange(pieces.sum()) + np.repeat(chunk_starts - (np.cumsum(pieces) - pieces), pieces)
    kinds = [
        (title_of, starts, ends, _WORD),
        (title_of[firsts], chunk_starts, chunk_ends, _COMPOUND),
        (title_of[pairs], starts[pairs], ends[pairs + 1], _COMPOUND),
        (np.repeat(title_of[firsts], pieces), piece_starts, piece_starts + _PIECE_LENGTH, _PIECE),
    ]
    titles, starts, ends = (np.concatenate([kind[field] for kind in kinds]) for field in range(3))
    weights = np.repeat([kind[3] for kind in kinds], [len(kind[0]) for kind in kinds])
    hashes = scrambled(_stretch_hashes(text.values, starts, ends))
    # The first of a title's equal terms is of the heaviest kind.
    _, kept = np.unique(hashes + titles.astype(np.uint64), return_index=True)
    return Terms(titles[kept], hashes[kept], weights[kept], (digits_before[ends] > digits_before[starts])[kept])


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """The finishing steps of SplitMix64: each bit of the result depends on all of the number's."""
    numbers = numbers + np.uint64(_BASE)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ numbers >> np.uint64(shift)) * np.uint64(factor)
    return numbers ^ numbers >> np.uint64(31)


def _stretch_hashes(letters: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Polynomial hashes, which wrap around at 2**64, from one pass of prefix sums."""
    powers, inverses = (np.full(len(letters) + 1, pow(_BASE, sign, 2**64), np.uint64).cumprod() for sign in (1, -1))
    prefix = np.concatenate([np.zeros(1, np.uint64), np.cumsum(letters * powers[:-1])])
    return (prefix[ends] - prefix[starts]) * inverses[starts]
