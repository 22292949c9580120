"""`text_cnn`: a user tower and an item tower on top of `bias_svd`, trained together by Adam."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from embedder.progress import Progress
from embedder.text.ragged import Ragged
from embedder.training import fitting
from embedder.training.batching import shuffled_batches
from embedder.training.jobs import Job, Result
from recsys.models.factorising import as_vectors, penalties_of
from recsys.models.trust import Trust
from recsys.networks.tower import Fields, Tower
from recsys.problem import Problem, Side, Task
from recsys.settings import TowerSettings
from recsys.training.alphabet import padded, spell
from recsys.training.reading import parameter_count, read_all

_MOST_LABELS = 32


class _Rows(NamedTuple):
    """One side of a batch of ratings."""

    distinct: Tensor
    fields: Fields
    positions: Tensor
    """Of each rating's row among the distinct ones."""


class _Half(nn.Module):
    """A row's factors and bias are what its tower says, plus an embedding of its id."""

    is_learned: Tensor
    row_penalties: Tensor
    column_penalties: Tensor

    def __init__(self, side: Side, settings: TowerSettings, random: np.random.Generator) -> None:
        super().__init__()
        (labels, label_count), self.vectors, self.tower_share = side.label_codes, side.vectors, settings.tower_penalty
        self.labels = Ragged(labels.values + 1, labels.offsets)
        symbols, self.texts = spell(side.documents(), side.counts > 0, settings.alphabet)
        self.trust = Trust(side.counts, side.is_described, random)
        self.tower = Tower(label_count + 1, len(symbols), self.vectors.shape[1], settings)
        self.ids = nn.Parameter(0.01 * torch.randn(len(side), settings.factors + 1))
        by_row, by_column = penalties_of(side.counts, settings)
        for name, values in {
            "is_learned": np.isin(np.arange(len(side)), self.trust.learning),
            "row_penalties": by_row / np.maximum(side.counts, 1).astype(np.float32),
            "column_penalties": by_column,
        }.items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)

    def fields(self, rows: np.ndarray) -> Fields:
        labels, texts = self.labels.take(rows, _MOST_LABELS), self.texts.take(rows)
        return Fields(padded(labels), padded(texts), torch.from_numpy(self.vectors[rows]))

    def rows(self, rows: np.ndarray) -> _Rows:
        distinct, positions = np.unique(rows, return_inverse=True)
        return _Rows(torch.from_numpy(distinct), self.fields(distinct), torch.from_numpy(positions))

    def forward(self, rows: _Rows) -> tuple[Tensor, Tensor]:
        """The factors for each rating, and their penalty."""
        said, own = self.tower(rows.fields), self.ids.index_select(0, rows.distinct)
        said = torch.where(self.is_learned[rows.distinct, None], said, said.detach())
        sizes = ((own.square() + self.tower_share * said.square()) * self.column_penalties).sum(1)
        penalty = (sizes * self.row_penalties[rows.distinct] * rows.positions.bincount()).sum()
        return (said + own).index_select(0, rows.positions), penalty

    def factors(self) -> np.ndarray:
        said = read_all(self, lambda rows: self.tower(self.fields(rows)), self.texts.lengths)
        return self.trust.with_new_rows(said, said + self.ids.detach().numpy())


class TowersModule(fitting.StageModule):
    def __init__(self, job: Job[Task[TowerSettings]], problem: Problem) -> None:
        settings = job.settings.recommender
        super().__init__(job, settings.schedule, len(problem.events))
        self.events = problem.events
        self.users = _Half(problem.users, settings, job.random(0))
        self.items = _Half(problem.items, settings, job.random(1))
        rows = job.team.share(np.arange(len(self.events)))
        self.rows = shuffled_batches(rows, self.schedule.batch_size, job.random(2))

    def optimiser(self) -> torch.optim.Optimizer:
        # An id is seen seldom and needs long steps; the towers are in every batch.
        rate, halves = self.schedule.learning_rate, (self.users, self.items)
        towers = [parameter for half in halves for parameter in half.tower.parameters()]
        groups: list[dict] = [{"params": [half.ids for half in halves]}, {"params": towers, "lr": rate / 10}]
        return torch.optim.Adam(groups, rate, fused=True)

    def batch(self, step: int) -> tuple[_Rows, _Rows, Tensor]:
        rows, events = next(self.rows), self.events
        ratings = torch.from_numpy(events.ratings[rows])
        return self.users.rows(events.users[rows]), self.items.rows(events.items[rows]), ratings

    def losses(self, batch: tuple[_Rows, _Rows, Tensor]) -> dict[str, Tensor]:
        (users, user_penalty), (items, item_penalty), ratings = self.users(batch[0]), self.items(batch[1]), batch[2]
        (tastes, user_biases), (traits, item_biases) = (
            side.split([side.shape[1] - 1, 1], 1) for side in (users, items)
        )
        errors = (tastes * traits).sum(1) + (user_biases + item_biases)[:, 0] - ratings
        return {"ratings": errors.square().mean(), "penalty": (user_penalty + item_penalty) / len(ratings)}


def fit(job: Job[Task[TowerSettings]], progress: Progress) -> Result:
    with fitting.seeded(job):
        module = TowersModule(job, Problem(job))
        fitting.fit(module, progress)
    users, items = as_vectors(module.users.factors(), module.items.factors())
    return Result({"users": users, "items": items}, {"parameters": parameter_count(module)})
