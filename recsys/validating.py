"""A recommender's figure on validation events, beside that of the simplest thing that could work."""

import numpy as np

from recsys.events import Events
from recsys.kernels.ranking import NO_COLUMN
from recsys.kernels.solving import row_products
from recsys.manifest import Validation
from recsys.models.factorising import Factorisation
from recsys.models.trust import typical
from recsys.serving.ranker import Ranker
from recsys.settings import FactorSettings

_K, _MOST_USERS = 10, 20_000
_BIAS_ROUNDS = 5


def validate(ranker: Ranker, training: Events, held: Events) -> Validation | None:
    if ranker.scale is None:
        return _validate_lists(ranker, training, held)
    predictions = (ranker.predict(held.users, held.items), _by_biases(training, held).clip(*ranker.scale))
    figure, baseline = (rmse(predicted, held) for predicted in predictions)
    return Validation("RMSE", figure, "biases", baseline, len(held))


def rmse(predicted: np.ndarray, held: Events) -> float:
    return float(np.sqrt(np.mean((predicted - held.ratings) ** 2, dtype=np.float64)))


def _by_biases(training: Events, held: Events) -> np.ndarray:
    mean = training.ratings.mean(dtype=np.float64)
    centred = Events(training.users, training.items, training.times, training.ratings - mean, training.shape)
    model = Factorisation(centred, FactorSettings(factors=0), np.random.default_rng(0))
    for _ in range(_BIAS_ROUNDS):
        model.alternate()
    for half in (model.users, model.items):
        half.factors[half.counts == 0] = typical(half.factors, half.counts)
    return mean + row_products(*model.vectors(), held.users, held.items)


def _validate_lists(ranker: Ranker, training: Events, held: Events) -> Validation | None:
    """A list never has what the user has had, so only new items can be hits."""
    held = held.keep(~np.isin(held.pairs(), training.pairs()))
    if not len(held):
        return None
    users = np.random.default_rng(0).permutation(np.unique(held.users))[:_MOST_USERS]
    wanted, everything = held.had()[users], np.ones(held.shape[1], bool)
    discounts = 1 / np.log2(np.arange(_K) + 2)
    ideal = np.cumsum(discounts)[np.minimum(np.diff(wanted.indptr), _K) - 1]

    def ndcg(columns: np.ndarray) -> float:
        hits = wanted[np.arange(len(users)).repeat(_K), columns.ravel()].reshape(-1, _K) * (columns != NO_COLUMN)
        return float(np.mean(hits @ discounts / ideal))

    personal = ranker.for_users(users, _K, everything, repeats=False)
    popular = ranker.popular(_K, ranker.had[users], everything)
    return Validation("NDCG@10", ndcg(personal.best.columns), "popularity", ndcg(popular.best.columns), wanted.nnz)
