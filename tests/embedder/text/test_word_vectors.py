import numpy as np
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from embedder.text.ragged import Ragged
from embedder.text.spelling import Spelling
from embedder.text.tfidf import tfidf
from embedder.text.tokeniser import tokenise
from embedder.text.word_vectors import WordVectors

KNOWN = ["running", "shoes", "bottle", "headphones", "2500"]


def vectors_of(*words):
    known = WordVectors(KNOWN, np.eye(5, 256, dtype=np.float32), Spelling.fit(KNOWN, np.full(5, 100)))
    known = WordVectors.from_arrays(known.to_arrays())
    return known.look_up(list(words)).vectors


@pytest.mark.parametrize(
    ("unseen", "meant"),
    [
        ("runing", "running"),
        ("shose", "shoes"),
        ("bottlle", "bottle"),
        ("headphomes", "headphones"),
        ("waterbottle", "bottle"),
    ],
)
def test_an_unseen_word_lands_by_the_word_it_resembles(unseen, meant):
    vector = vectors_of(unseen)[0]
    assert vector[KNOWN.index(meant)] / np.linalg.norm(vector) > 0.7


def test_words_like_nothing_known_still_differ_and_repeat():
    first, second, number, again = vectors_of("zzqx", "vvkj", "2400", "zzqx")
    assert np.linalg.norm(first - second) > 0.2
    assert abs(number[KNOWN.index("2500")]) < 0.05
    np.testing.assert_array_equal(first, again)


def test_tfidf_matches_scikit_learn():
    titles = ["red mug", "blue mug mug", "red shoes for running", "mug"]
    tokens = tokenise(pa.array(titles))
    ours = tfidf(tokens.titles, len(tokens.words), 100)
    theirs = TfidfVectorizer(binary=True, vocabulary=[tokens.words[term] for term in ours.terms]).fit_transform(titles)
    np.testing.assert_allclose(ours.vectors.toarray(), theirs.toarray(), atol=1e-6)


def test_dropout_never_empties_a_title():
    thinned = Ragged.from_lengths(np.arange(600), np.full(200, 3)).thinned(0.9, np.random.default_rng(0))
    assert thinned.lengths.min() == 1
    assert len(thinned.values) < 250
    np.testing.assert_array_equal(thinned.values // 3, np.repeat(np.arange(200), thinned.lengths))
