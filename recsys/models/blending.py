"""How much each kind of link counts, chosen to make the validation events likely."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import log_softmax

from recsys.events import Events
from recsys.kernels.ranking import NO_COLUMN, best_of_sparse
from recsys.serving.graph import profiles

_CANDIDATES, _MOST_EVENTS = 150, 5_000
_FIRST_WEIGHT, _FIRST_POWER, _FIRST_SHARPNESS = 2.0, 0.1, 1.5
_PULL = 1.0


@dataclass
class Blend:
    """An item's score is (1 + the weighted links from a user's items to it) times powers of its popularity."""

    weights: dict[str, list[float]]
    """For each kind of link: from the last basket, and from the whole history."""
    powers: list[float]

    @staticmethod
    def even(names: list[str]) -> "Blend":
        return Blend({name: [_FIRST_WEIGHT] * 2 for name in names}, [_FIRST_POWER] * 2)

    def graph(self, links: dict[str, sp.csr_array], popularity: np.ndarray) -> tuple[sp.csr_array, np.ndarray]:
        """The matrix that a user's profile is multiplied by, and each item's score for a user with none."""
        base = np.exp(popularity @ self.powers).astype(np.float32)
        base /= base.max()
        parts = [sum(self.weights[name][part] * matrix for name, matrix in links.items()) for part in (0, 1)]
        return sp.csr_array(sp.vstack(parts) @ sp.diags_array(base), dtype=np.float32), base


def fit_blend(
    links: dict[str, sp.csr_array], popularity: np.ndarray, events: Events, held: Events, random: np.random.Generator
) -> Blend:
    blend, size = Blend.even(list(links)), events.shape[1]
    held = held.keep(random.permutation(len(held))[:_MOST_EVENTS])
    asked, (graph, base) = profiles(events)[held.users], blend.graph(links, popularity)
    candidates = best_of_sparse(asked, graph, _CANDIDATES, events.had()[held.users], np.ones(size, bool), base).columns
    rows, answers = np.nonzero(candidates == held.items[:, None])
    if not len(rows):
        return blend
    asked, candidates = asked[rows], candidates[rows]
    parts = (asked[:, :size], asked[:, size:])
    evidence = np.stack([_entries(part @ matrix, candidates) for matrix in links.values() for part in parts], axis=-1)
    fame, barred = popularity[candidates].astype(np.float32), np.where(candidates == NO_COLUMN, -1e9, 0).astype("f4")
    start = np.array([np.log(_FIRST_WEIGHT)] * evidence.shape[-1] + [_FIRST_POWER] * 2 + [_FIRST_SHARPNESS])

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, powers, sharpness = np.exp(values[:-3], dtype="f4"), values[-3:-1].astype("f4"), float(values[-1])
        linked = 1 + evidence @ weights
        scores = np.log(linked) + fame @ powers
        chances = log_softmax(sharpness * scores + barred, axis=1)
        slope = np.exp(chances)
        slope[np.arange(len(rows)), answers] -= 1
        by_weight, by_power = np.tensordot(slope / linked, evidence) * weights, np.tensordot(slope, fame)
        gradient = np.concatenate([sharpness * by_weight, sharpness * by_power, [(slope * scores).sum()]])
        pull = _PULL * (values - start)
        return pull @ (values - start) / 2 - chances[np.arange(len(rows)), answers].sum(), gradient + pull

    bounds = [(-10, 10)] * (len(start) - 3) + [(-1, 1)] * 2 + [(0.1, 10)]
    values = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60}).x
    return Blend(dict(zip(links, np.exp(values[:-3]).reshape(-1, 2).tolist(), strict=True)), values[-3:-1].tolist())


def _entries(matrix: sp.csr_array, columns: np.ndarray) -> np.ndarray:
    matrix.sort_indices()
    return matrix[np.arange(len(columns)).repeat(columns.shape[1]), columns.ravel()].reshape(columns.shape)
