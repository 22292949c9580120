"""The paper's protocol: a linear model and a forest on each set of features, in five folds."""

import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from os import cpu_count
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from embedder.progress import Progress

FOLDS = 5
LEARNERS = ("linear", "forest")
_TREES, _UNFAMILIAR_SHARE = 40, 0.25


class Score(NamedTuple):
    features: str
    learner: str
    auc: float | None
    score: float
    """Accuracy, or R² for numbers."""
    unfamiliar: float
    """The same, on the quarter of titles that share the fewest words with those fitted on."""


def folds_of(titles: np.ndarray, seed: int) -> np.ndarray:
    """`titles` numbers the distinct ones. Equal titles share a fold, or a model would be scored on what it has seen."""
    distinct, numbers = np.unique(titles, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(distinct)) % FOLDS)[numbers]


def probe(
    features: Mapping[str, Any],
    values: np.ndarray,
    is_number: bool,
    folds: np.ndarray,
    words: sp.csr_array,
    work: str,
    progress: Progress,
) -> list[Score]:
    """Every row is predicted once, by a model fitted on the other folds."""
    targets = values if is_number else np.unique(values, return_inverse=True)[1]
    cases, width = list(product(features, LEARNERS)), 1 if is_number else targets.max() + 1
    predicted = {case: np.zeros((len(targets), width)) for case in cases}

    def predict(task: tuple[tuple[str, str], int]) -> None:
        (name, learner), tested = task[0], np.flatnonzero(folds == task[1])
        fitted = np.flatnonzero(folds != task[1])
        if not is_number and len(classes := np.unique(targets[fitted])) == 1:
            predicted[task[0]][tested, classes[0]] = 1
            return
        model = _learner(learner, is_number).fit(features[name][fitted], targets[fitted])
        if is_number:
            predicted[task[0]][tested, 0] = model.predict(features[name][tested])
        else:
            predicted[task[0]][np.ix_(tested, model.classes_)] = model.predict_proba(features[name][tested])

    tasks = list(product(cases, range(FOLDS)))
    with threadpool_limits(1), warnings.catch_warnings(), ThreadPoolExecutor(cpu_count()) as pool:
        warnings.simplefilter("ignore", ConvergenceWarning)
        progress(work, 0, len(tasks))
        for done, _ in enumerate(pool.map(predict, tasks), start=1):
            progress(work, done, len(tasks))
    unfamiliar = _least_familiar(words, folds)

    def scored(outputs: np.ndarray, rows: Any) -> float:
        return float(
            r2_score(targets[rows], outputs[rows, 0])
            if is_number
            else np.mean(outputs[rows].argmax(1) == targets[rows])
        )

    return [
        Score(
            *case,
            None if is_number else _auc(targets, outputs),
            scored(outputs, slice(None)),
            scored(outputs, unfamiliar),
        )
        for case, outputs in predicted.items()
    ]


def _learner(name: str, is_number: bool) -> Any:
    if name == "linear":
        return Ridge(1.0) if is_number else LogisticRegression(C=30)
    forest = RandomForestRegressor if is_number else RandomForestClassifier
    return forest(_TREES, max_features="sqrt", random_state=0)


def _auc(classes: np.ndarray, chances: np.ndarray) -> float:
    """The mean over the classes, each against the rest."""
    return float(np.mean([roc_auc_score(classes == number, chances[:, number]) for number in range(chances.shape[1])]))


def _least_familiar(words: sp.csr_array, folds: np.ndarray) -> np.ndarray:
    words, nearest = normalize(words), np.empty(len(folds))
    for fold in range(FOLDS):
        fitted = words[np.flatnonzero(folds != fold)].T.tocsr()
        for rows in np.array_split(tested := np.flatnonzero(folds == fold), -(-len(tested) // 500)):
            nearest[rows] = (words[rows] @ fitted).max(axis=1).toarray().ravel()
    return np.argsort(nearest, kind="stable")[: round(_UNFAMILIAR_SHARE * len(folds))]
