"""Which known words an unseen word resembles.

A word is cut into pieces: itself, itself with each letter left out, and its runs of five letters. A typo
shares one of the first two kinds with the word that was meant; a compound or another inflection shares runs.
Each piece votes for the commonest known word that has it.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from embedder.text.ragged import Ragged

_SHORTEST, _LONGEST = 4, 30
_RUN = 5
_EDIT_VOTE, _RUN_VOTE = 1.0, 0.15
_BASE = 0x9E3779B97F4A7C15
_POWERS = np.array([pow(_BASE, n, 2**64) for n in range(_LONGEST + 2)], np.uint64)
_INVERSE_POWERS = np.array([pow(_BASE, -n, 2**64) for n in range(_LONGEST + 2)], np.uint64)


@dataclass(frozen=True)
class Spelling:
    pieces: np.ndarray
    """Sorted hashes."""
    words: np.ndarray
    votes: np.ndarray

    @staticmethod
    def fit(words: list[str], counts: np.ndarray) -> "Spelling":
        owners, hashes, kinds = _pieces(words)
        order = np.lexsort((owners, -counts[owners], hashes))
        owners, hashes, kinds = owners[order], hashes[order], kinds[order]
        pieces, first, piece_of = np.unique(hashes, return_index=True, return_inverse=True)
        top_counts = counts[owners[first]]
        # A piece says little if many words share it, or if its word is rare enough to be a typo itself.
        confidence = top_counts / np.bincount(piece_of, counts[owners]) * top_counts / (top_counts + 5)
        return Spelling(pieces, owners[first].astype(np.int32), (kinds[first] * confidence).astype(np.float32))

    def resemblance(self, unseen: list[str], vocabulary_size: int) -> sp.csr_array:
        """One row of weights over the vocabulary per unseen word. A row sums to at most 1."""
        owners, hashes, _ = _pieces(unseen)
        places = np.searchsorted(self.pieces, hashes)
        found = places < len(self.pieces)
        found[found] = self.pieces[places[found]] == hashes[found]
        owners, places = owners[found], places[found]
        totals = np.bincount(owners, self.votes[places], len(unseen))
        weights = (self.votes[places] / np.maximum(totals, 1)[owners]).astype(np.float32)
        rows = Ragged.grouped(np.arange(len(owners)), owners, len(unseen))
        entries = (weights[rows.values], self.words[places[rows.values]], rows.offsets.astype(np.int32))
        resemblance = sp.csr_array(entries, shape=(len(unseen), vocabulary_size))
        resemblance.sum_duplicates()
        return resemblance


def _pieces(words: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each piece's word, hash and full vote. Numbers have none: 2400 is no misspelling of 2500."""
    spelled = np.array([n for n, word in enumerate(words) if len(word) >= _SHORTEST and word[0].isalpha()], np.int64)
    marked = np.array([f"<{words[n][:_LONGEST]}>" for n in spelled.tolist()], dtype=f"U{_LONGEST + 2}")
    letters = marked.view(np.uint32).reshape(len(spelled), _LONGEST + 2)
    lengths = np.count_nonzero(letters, axis=1)[:, None]
    # A polynomial hash: any cut of a word follows from its prefix sums, which wrap around at 2**64.
    prefix = np.zeros((len(letters), _LONGEST + 3), np.uint64)
    np.cumsum(letters * _POWERS, axis=1, out=prefix[:, 1:])
    whole = prefix[:, -1]

    positions = np.arange(_LONGEST + 2)
    cut_word, cut = np.nonzero((positions > 0) & (positions < lengths - 1))
    shortened = prefix[cut_word, cut] + (whole[cut_word] - prefix[cut_word, cut + 1]) * _INVERSE_POWERS[1]
    run_word, start = np.nonzero(positions + _RUN <= lengths)
    runs = ~((prefix[run_word, start + _RUN] - prefix[run_word, start]) * _INVERSE_POWERS[start])

    owners = np.concatenate([spelled, spelled[cut_word], spelled[run_word]])
    votes = np.repeat([_EDIT_VOTE, _RUN_VOTE], [len(whole) + len(shortened), len(runs)])
    return owners, np.concatenate([whole, shortened, runs]), votes
