"""Which words get a vector of their own."""

import numpy as np

from embedder.settings import WordSettings
from embedder.text.ragged import Ragged
from embedder.text.tfidf import commonest, presence
from embedder.text.tokeniser import Tokens


def choose_vocabulary(tokens: Tokens, settings: WordSettings) -> tuple[Tokens, np.ndarray]:
    """The titles with their rare words left out, and the number of titles that have each remaining word."""
    counts = np.bincount(presence(tokens.titles, len(tokens.words)).indices, minlength=len(tokens.words))
    # In a small catalog nearly every word is rare, so the commonest `min_words` stay whatever their count.
    wanted = max(settings.min_words, int(np.count_nonzero(counts >= settings.min_count)))
    kept = commonest(counts, min(wanted, settings.max_words))
    renumbered = np.full(len(counts), -1)
    renumbered[kept] = np.arange(len(kept))
    values = renumbered[tokens.titles.values]
    titles = Ragged(values, tokens.titles.offsets).keep(values >= 0)
    return Tokens([tokens.words[word] for word in kept], titles.take(np.flatnonzero(titles.lengths))), counts[kept]
