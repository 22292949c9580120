"""A sample's titles, ready for the networks."""

import numpy as np
import pyarrow as pa
import torch

from embedder.networks.losses import Terms
from embedder.networks.titles import Titles
from embedder.text.tfidf import tfidf
from embedder.text.tokeniser import tokenise
from embedder.text.word_vectors import WordVectors


class Corpus:
    def __init__(self, titles: pa.ChunkedArray, word_vectors: WordVectors, decode_terms: int = 1) -> None:
        tokens = tokenise(titles)
        self.titles = tokens.titles
        vectors, self.positions = word_vectors.look_up(tokens.words)
        self.table = torch.from_numpy(vectors)
        self.tfidf = tfidf(tokens.titles, len(tokens.words), decode_terms).vectors

    def take(self, rows: np.ndarray) -> Titles:
        return Titles.of(self.titles.take(rows))

    def terms(self, rows: np.ndarray) -> Terms:
        return Terms.of(self.tfidf[rows])


def principal_axes(vectors: torch.Tensor) -> torch.Tensor:
    """An orthonormal basis as columns, from the direction that holds most of the vectors' length to the least."""
    return torch.linalg.eigh((vectors.T @ vectors).double()).eigenvectors.flip(1).float()
