"""Text, labels and vectors as numbers that a linear model can read."""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from embedder.text.ragged import Ragged
from embedder.text.tfidf import tfidf
from embedder.text.tokeniser import tokenise

_MOST_TERMS = 100_000


def words_of(texts: pa.Array) -> tuple[list[str], Ragged]:
    """The distinct words, and each text's. A blank text has none."""
    tokens = tokenise(texts)
    return tokens.words, tokens.titles.keep(tokens.titles.values > 0)


def terms(texts: pa.Array) -> sp.csr_array:
    words, rows = words_of(texts)
    return shared_terms(rows, len(words))


def shared_terms(rows: Ragged, symbols: int, idf_power: float = 1.0) -> sp.csr_array:
    """TF-IDF, less the terms that only one row has."""
    if not len(rows.values):
        return sp.csr_array((len(rows), 0), dtype=np.float32)
    vectors = tfidf(rows, symbols, _MOST_TERMS, idf_power).vectors
    return vectors[:, np.flatnonzero(np.bincount(vectors.indices) > 1)]


def leading_directions(matrix: sp.csr_array | np.ndarray, size: int, seed: int) -> np.ndarray:
    """Each row's place along them, centred, with a mean square length of 1."""
    left, lengths, _ = randomized_svd(matrix, min(size, *matrix.shape), n_iter=3, random_state=seed)
    places = left * lengths
    places -= places.mean(axis=0)
    return (places / max(1e-6, np.sqrt((places**2).sum(axis=1).mean()))).astype(np.float32)


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(normalize(matrix))
