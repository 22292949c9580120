"""The kinds of evidence that one item leads to another. Each is a sparse matrix with a few entries to an item."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.linalg import inv

from embedder.search.tuning import build_index
from embedder.settings import IndexSettings
from recsys.events import Events
from recsys.kernels.ranking import Best, pruned_product
from recsys.problem import Side
from recsys.settings import NextItemSettings

_BASKETS_AHEAD, _DECAY = 6, 0.6
_ITEMS_PER_TERM = 1_000


def event_links(events: Events, settings: NextItemSettings) -> Iterator[tuple[str, sp.csr_array]]:
    k, baskets = settings.neighbours, events.baskets()
    by_basket, by_user = _damped(baskets, events), _damped(events.users, events)
    counts = np.bincount(events.items, minlength=events.shape[1]) + np.float32(3)

    def together(before: sp.csr_array, after: sp.csr_array) -> sp.csr_array:
        left, right = before @ sp.diags_array(counts**-0.5), after @ sp.diags_array(counts**-0.4)
        return pruned_product(left.T.tocsr(), right.tocsr(), k, diagonal=before is not after)

    later = _later_baskets(events.users[events.basket_starts()])
    near = {
        "basket": together(by_basket, by_basket),
        "after": together(by_basket, later @ by_basket),
        "before": together(by_basket, later.T @ by_basket),
    }
    yield from near.items()
    yield "user", together(by_user, by_user)
    one_step = near["basket"] + near["after"] + near["before"]
    yield "two_steps", pruned_product(one_step, one_step, k)
    yield "basket_ease", _ease(by_basket, settings)
    yield "user_ease", _ease(by_user, settings)


def text_links(items: Side, k: int) -> Iterator[tuple[str, sp.csr_array]]:
    blocks = dict(items.features)
    if blocks.pop("vector", None) is not None:
        yield "vector", _nearest(items.vectors, k).power(8)
    if "title" in blocks:
        yield "title", _alike(blocks["title"], k).power(3)
    if blocks:
        yield "all_text", _alike(sp.hstack(list(blocks.values()), "csr") / len(blocks) ** 0.5, k).power(2)


def _damped(rows: np.ndarray, events: Events) -> sp.csr_array:
    """Rows by items. One of many items says less about each of the others."""
    shape = (rows.max() + 1, events.shape[1])
    had = sp.csr_array((np.ones(len(rows), np.float32), (rows, events.items)), shape=shape).sign()
    return sp.csr_array(sp.diags_array(np.maximum(had.sum(axis=1), 1) ** -0.25) @ had)


def _later_baskets(owners: np.ndarray) -> sp.csr_array:
    gaps = range(1, min(_BASKETS_AHEAD + 1, len(owners)))
    diagonals = [(owners[:-gap] == owners[gap:]) * _DECAY ** (gap - 1) for gap in gaps]
    shape = (len(owners), len(owners))
    return sp.diags_array([np.zeros(len(owners)), *diagonals], offsets=[0, *gaps], shape=shape).tocsr().astype("f4")


def _ease(matrix: sp.csr_array, settings: NextItemSettings) -> sp.csr_array:
    """EASE (Steck, 2019) among the commonest items only, which bounds its memory."""
    size, counts = matrix.shape[1], np.bincount(matrix.indices, minlength=matrix.shape[1])
    head = np.argsort(-counts, kind="stable")[: min(settings.ease_items, np.count_nonzero(counts))]
    if len(head) < 2:
        return sp.csr_array((size, size), dtype=np.float32)
    gram = (matrix[:, head].T @ matrix[:, head]).toarray()
    gram[np.diag_indices(len(head))] += settings.ease_penalty * np.sqrt(gram.diagonal() * gram.diagonal().mean())
    weights = inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights /= -weights.diagonal().copy()
    k = min(settings.neighbours, len(head) - 1)
    columns = np.argpartition(-weights, k, axis=1)[:, :k]
    best = Best.empty(size, k)
    best.scores[head], best.columns[head] = np.take_along_axis(weights, columns, axis=1), head[columns]
    return best.matrix(size)


def _alike(features: sp.csr_array, k: int) -> sp.csr_array:
    """A common term reaches only the items in which it weighs most, or the time would grow with items squared."""
    by_term = features.T.tocsr()
    terms = np.repeat(np.arange(by_term.shape[0]), np.diff(by_term.indptr))
    ranks = np.arange(by_term.nnz) - by_term.indptr[terms]
    by_term.data[np.lexsort((-by_term.data, terms))[ranks >= _ITEMS_PER_TERM]] = 0
    by_term.eliminate_zeros()
    return pruned_product(features, by_term, k)


def _nearest(vectors: np.ndarray, k: int) -> sp.csr_array:
    scores, rows = build_index(vectors, IndexSettings())[0].among(None)(vectors, min(k + 1, len(vectors)))
    return Best(scores * (rows != np.arange(len(rows))[:, None]), rows).matrix(len(vectors))
