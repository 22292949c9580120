"""Texts as rows of symbols. The words or characters are those of the training text, in whatever script."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from embedder.text.ragged import Ragged
from recsys.features import words_of
from recsys.settings import AlphabetSettings


class Spelled(NamedTuple):
    symbols: list[str]
    """The first is padding."""
    texts: Ragged


def spell(texts: pa.Array, is_training: np.ndarray, settings: AlphabetSettings) -> Spelled:
    """A symbol that only one training text has could only name that text, so it is left out."""
    names, rows = words_of(texts) if settings.unit == "words" else _characters(texts, settings)
    training = rows.take(np.flatnonzero(is_training), settings.max_length)
    owners = np.bincount(np.unique(training.owners * len(names) + training.values) % len(names), minlength=len(names))
    kept = np.argsort(-owners, kind="stable")[: min(settings.max_symbols, np.sum(owners > 1))]
    codes = np.zeros(len(names), np.int32)
    codes[kept] = np.arange(1, len(kept) + 1)
    known = Ragged(codes[rows.values], rows.offsets).keep(codes[rows.values] > 0)
    return Spelled(["", *(names[n] for n in kept)], known.take(np.arange(len(known)), settings.max_length))


def padded(rows: Ragged) -> Tensor:
    grid = np.zeros((len(rows), rows.lengths.max(initial=1)), np.int64)
    grid[np.arange(grid.shape[1]) < rows.lengths[:, None]] = rows.values
    return torch.from_numpy(grid)


def _characters(texts: pa.Array, settings: AlphabetSettings) -> tuple[list[str], Ragged]:
    texts = pc.utf8_normalize(pc.utf8_slice_codeunits(texts.fill_null(""), 0, 3 * settings.max_length), "NFC")
    texts = pc.utf8_lower(texts) if settings.fold_case else texts
    points = np.frombuffer("".join(texts.to_pylist()).encode("utf-32-le"), np.uint32)
    is_used = np.bincount(points, minlength=1) > 0
    is_used[0] = True
    rows = Ragged.from_lengths((np.cumsum(is_used) - 1)[points], pc.utf8_length(texts).to_numpy())
    return list(map(chr, np.flatnonzero(is_used))), rows
