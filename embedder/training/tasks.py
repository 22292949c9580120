"""What an encoder is asked to predict, and how often."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy.special import ndtri
from scipy.stats import rankdata
from torch import Tensor

from embedder.networks import losses
from embedder.networks.losses import MISSING_CLASS, Terms
from embedder.settings import TaskSettings
from embedder.training.corpus import Corpus


class Task(ABC):
    name: str
    outputs: int
    labelled: np.ndarray
    """Which of the sample's products have a target."""

    @abstractmethod
    def targets(self, rows: np.ndarray) -> Any: ...

    @abstractmethod
    def loss(self, outputs: Tensor, targets: Any) -> Tensor: ...

    def metrics(self, outputs: Tensor, targets: Any) -> dict[str, Tensor]:
        """Figures beside the loss, for a batch in which every product has a target."""
        return {}

    def varies(self, rows: np.ndarray) -> bool:
        return len(self.targets(rows).unique()) > 1


class Decoding(Task):
    def __init__(self, corpus: Corpus, loss: str) -> None:
        self.name, self.outputs = "decode", corpus.tfidf.shape[1]
        self.labelled = np.diff(corpus.tfidf.indptr) > 0
        self._corpus = corpus
        self._loss = losses.softmax_decoding_loss if loss == "softmax" else losses.squared_decoding_loss

    def targets(self, rows: np.ndarray) -> Terms:
        return self._corpus.terms(rows)

    def loss(self, outputs: Tensor, targets: Terms) -> Tensor:
        return self._loss(outputs, targets)


class Classification(Task):
    def __init__(self, name: str, labels: pa.ChunkedArray) -> None:
        coded = labels.combine_chunks().dictionary_encode()
        self._classes = coded.indices.fill_null(MISSING_CLASS).to_numpy().astype(np.int64)
        self.name, self.outputs, self.labelled = name, len(coded.dictionary), self._classes != MISSING_CLASS

    def targets(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self._classes[rows])

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return losses.classification_loss(outputs, targets)

    def metrics(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        return {
            "accuracy": (outputs.argmax(dim=1) == targets).float().mean(),
            "majority": targets.bincount().max() / len(targets),
        }


class Regression(Task):
    def __init__(self, name: str, values: pa.ChunkedArray, shelves: np.ndarray) -> None:
        self._values = normal_scores(values.to_numpy(), shelves)
        self.name, self.outputs, self.labelled = name, 1, ~np.isnan(self._values)

    def targets(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self._values[rows])

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return losses.regression_loss(outputs, targets)

    def metrics(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        spread = targets.var(correction=0)
        return {"r2": 1 - self.loss(outputs, targets) / spread} if spread > 0 else {}


def normal_scores(values: np.ndarray, shelves: np.ndarray) -> np.ndarray:
    """Each value's rank on its shelf, as a standard normal score, which no skew, unit or outlier can upset.

    A shelf whose values are all the same teaches nothing, and gets NaN, as missing values do.
    """
    scores = np.full(len(values), np.nan, np.float32)
    known = np.flatnonzero(np.isfinite(values))
    known = known[np.argsort(shelves[known], kind="stable")]
    for rows in np.split(known, np.flatnonzero(np.diff(shelves[known])) + 1):
        if len(rows) and np.ptp(values[rows]) > 0:
            scores[rows] = ndtri((rankdata(values[rows]) - 0.5) / len(rows))
    return scores


def tasks_for(sample: pa.Table, corpus: Corpus, training_rows: np.ndarray, settings: TaskSettings) -> list[Task]:
    """Decoding first, then each label column that this sample has enough of."""
    tasks: list[Task] = [Decoding(corpus, settings.decode_loss)]
    for name in sample.column_names:
        task: Task
        if name.startswith("classify/"):
            task = Classification(name, sample[name])
        elif name.startswith("regress/"):
            task = Regression(name, sample[name], sample["shelf"].to_numpy())
        else:
            continue
        rows = training_rows[task.labelled[training_rows]]
        if len(rows) >= settings.min_labels and task.varies(rows):
            tasks.append(task)
    return tasks


def task_shares(tasks: int, decode_share: float | None) -> np.ndarray:
    """Decoding gets its share and the label tasks split the rest. With no share set, all are equal."""
    if decode_share is None or tasks == 1:
        return np.full(tasks, 1 / tasks)
    return np.array([decode_share] + [(1 - decode_share) / (tasks - 1)] * (tasks - 1))


def draw_tasks(shares: np.ndarray, sampling: str, random: np.random.Generator) -> Sequence[int]:
    """The tasks that one step trains."""
    return range(len(shares)) if sampling == "joint" else [int(random.choice(len(shares), p=shares))]
