"""A vector for any word, seen in training or not."""

from collections.abc import Mapping
from hashlib import shake_128
from itertools import repeat
from typing import NamedTuple

import numpy as np

from embedder.text.spelling import Spelling

# Against a typical known word's length of 1: enough to tell model numbers apart, too little to hide what a thing is.
_SIGNATURE_LENGTH = 0.3


class WordTable(NamedTuple):
    vectors: np.ndarray
    positions: np.ndarray
    """Each word's place in the vocabulary: its own, or that of the word it misspells, or the one after the last."""


class WordVectors:
    def __init__(self, words: list[str], vectors: np.ndarray, spelling: Spelling) -> None:
        self.words = words
        self.vectors = vectors
        self.spelling = spelling
        self._positions = {word: position for position, word in enumerate(words)}

    @property
    def size(self) -> int:
        return self.vectors.shape[1]

    def look_up(self, words: list[str]) -> WordTable:
        """An unseen word gets a blend of the words that it resembles, plus a signature of its own."""
        nowhere = len(self.words)
        positions = np.fromiter(map(self._positions.get, words, repeat(nowhere)), np.int64, len(words))
        vectors = self.vectors.take(positions, axis=0, mode="clip")
        rows = np.flatnonzero(positions == nowhere)
        if unseen := [words[row] for row in rows.tolist()]:
            resemblance = self.spelling.resemblance(unseen, len(self.words))
            vectors[rows] = resemblance @ self.vectors + self._signatures(unseen)
            majority = resemblance.data > 0.5
            positions[np.repeat(rows, np.diff(resemblance.indptr))[majority]] = resemblance.indices[majority]
        return WordTable(vectors, positions)

    def _signatures(self, words: list[str]) -> np.ndarray:
        digests = b"".join(shake_128(word.encode()).digest(self.size // 8 + 1) for word in words)
        bits = np.unpackbits(np.frombuffer(digests, np.uint8).reshape(len(words), -1), axis=1, count=self.size)
        return (bits - np.float32(0.5)) * np.float32(2 * _SIGNATURE_LENGTH / self.size**0.5)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "vocabulary": np.frombuffer("\n".join(self.words).encode(), np.uint8),
            "vectors": self.vectors,
            "pieces": self.spelling.pieces,
            "piece_words": self.spelling.words,
            "piece_votes": self.spelling.votes,
        }

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "WordVectors":
        spelling = Spelling(arrays["pieces"], arrays["piece_words"], arrays["piece_votes"])
        return WordVectors(arrays["vocabulary"].tobytes().decode().split("\n"), arrays["vectors"], spelling)
