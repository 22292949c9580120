"""What the factors miss: a user who rates one product above its prediction does so for those described like it."""

import numpy as np
import scipy.sparse as sp

from recsys.events import Events
from recsys.features import leading_directions
from recsys.kernels.solving import NO_BIAS, Prior, row_products, solve_rows
from recsys.serving.factors import unit_length

_PENALTY, _PENALTY_PER_RATING = 8.0, 0.2


def with_likeness(
    users: np.ndarray, items: np.ndarray, events: Events, features: sp.csr_array, size: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Longer vectors, which start with the items' features and each user's regression of their errors on those."""
    traits = unit_length(leading_directions(features, size, seed)) * (np.diff(features.indptr) > 0)[:, None]
    errors = events.matrix(events.ratings - row_products(users, items, events.users, events.items))
    size, weights = traits.shape[1], 1 / (_PENALTY + _PENALTY_PER_RATING * np.diff(errors.indptr))
    no_bias = Prior(np.zeros((len(users), size + 1), np.float32), np.diag([1.0] * size + [NO_BIAS]))
    tastes = solve_rows(errors, np.insert(traits, size, 0, axis=1), no_bias, weights).means[:, :-1]
    return np.hstack([tastes, users]), np.hstack([traits, items])
