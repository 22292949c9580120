"""A vector for any word, seen in training or not."""

from collections.abc import Mapping
from hashlib import shake_128

import numpy as np

from embedder.text.spelling import Spelling

# Against a typical known word's length of 1: enough to tell model numbers apart, too little to hide what a thing is.
_SIGNATURE_LENGTH = 0.3


class WordVectors:
    def __init__(self, words: list[str], vectors: np.ndarray, spelling: Spelling) -> None:
        self.words = words
        self.vectors = vectors
        self.spelling = spelling
        self._positions = {word: position for position, word in enumerate(words)}

    @property
    def size(self) -> int:
        return self.vectors.shape[1]

    def positions(self, words: list[str]) -> np.ndarray:
        """Each word's place in the vocabulary. Unseen words all get the place after the last."""
        unseen = len(self.words)
        return np.array([self._positions.get(word, unseen) for word in words], np.int64)

    def table(self, words: list[str], positions: np.ndarray) -> np.ndarray:
        """One vector per word. An unseen word gets a blend of those it resembles, plus a signature of its own."""
        table = self.vectors.take(positions, axis=0, mode="clip")
        rows = np.flatnonzero(positions == len(self.words))
        if unseen := [words[row] for row in rows.tolist()]:
            table[rows] = self.spelling.resemblance(unseen, len(self.words)) @ self.vectors + self._signatures(unseen)
        return table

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
