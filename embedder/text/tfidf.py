"""Term counts, TF-IDF vectors, and the directions in which they vary most."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from embedder.text.ragged import Ragged


class TfIdf(NamedTuple):
    vectors: sp.csr_array
    """One row per title, of unit length unless the title has none of the terms."""
    terms: np.ndarray
    """The word that each column stands for."""
    weights: np.ndarray


def presence(titles: Ragged, words: int) -> sp.csr_array:
    """1 where a title has a word. Titles repeat words to please search engines, so a repeat adds nothing."""
    ones = np.ones(len(titles.values), np.float32)
    matrix = sp.csr_array((ones, titles.values, titles.offsets), shape=(len(titles), words), copy=True)
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def commonest(counts: np.ndarray, most: int) -> np.ndarray:
    return np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]


def tfidf(titles: Ragged, words: int, max_terms: int, idf_power: float = 1.0) -> TfIdf:
    present = presence(titles, words)
    counts = np.bincount(present.indices, minlength=words)
    terms = commonest(counts, max_terms)
    weights = ((np.log((1 + len(titles)) / (1 + counts[terms])) + 1) ** idf_power).astype(np.float32)
    return TfIdf(normalize(sp.csr_array(present[:, terms] @ sp.diags_array(weights))), terms, weights)


def lexical_vectors(titles: Ragged, words: int, size: int, idf_power: float, seed: int) -> np.ndarray:
    """Word vectors whose sum over a title is its TF-IDF vector's best summary in `size` dimensions.

    They are scaled so that the whole TF-IDF vector would have unit length. The sum is therefore long
    where few terms explain a catalog, and short where its vocabulary is too rich for such a summary.
    """
    fitted = tfidf(titles, words, words, idf_power)
    # Rare terms never reach the leading directions, and would only slow the factorisation.
    leading = fitted.vectors[:, : 20 * size]
    _, _, directions = randomized_svd(leading, min(size, *leading.shape), n_iter=4, random_state=seed)
    typical_length = np.sqrt((fitted.vectors != 0) @ fitted.weights**2).mean()
    vectors = np.zeros((words, size), np.float32)
    kept = slice(leading.shape[1])
    vectors[fitted.terms[kept], : len(directions)] = directions.T * fitted.weights[kept, None] / typical_length
    return vectors
