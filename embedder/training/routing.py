"""The router's stage: learning a product's shelf from its title."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from embedder.networks.losses import classification_loss
from embedder.networks.router import Router, RouterShape
from embedder.networks.titles import Titles
from embedder.networks.weights import arrays_of
from embedder.progress import Progress
from embedder.settings import RouterSettings
from embedder.training.batching import held_out, shuffled_batches
from embedder.training.corpus import Corpus
from embedder.training.fitting import VALIDATION_LOSS, StageModule, fit, seeded
from embedder.training.jobs import Job, Result

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.05, 3_000
_WORD_DROPOUT = 0.2
_PATIENCE = 3


@dataclass
class RoutingSettings:
    router: RouterSettings
    shelves: int


class RoutingBatch(NamedTuple):
    titles: Titles
    shelves: Tensor


class RoutingModule(StageModule):
    table: Tensor
    positions: Tensor

    def __init__(self, job: Job, shape: RouterShape, corpus: Corpus, shelves: np.ndarray, rows: np.ndarray) -> None:
        super().__init__(job, job.settings.router.schedule, len(rows))
        self.corpus, self.shelves = corpus, torch.tensor(shelves).long()
        self.rows = shuffled_batches(rows, self.schedule.batch_size, job.random())
        self.router = Router(shape)
        self.register_buffer("table", corpus.table, persistent=False)
        self.register_buffer("positions", torch.from_numpy(corpus.positions), persistent=False)

    def batch(self, step: int) -> RoutingBatch:
        rows = next(self.rows)
        titles = self.corpus.titles.take(rows).thinned(_WORD_DROPOUT, self.job.random(1, step))
        return RoutingBatch(Titles.of(titles), self.shelves[rows])

    def forward(self, titles: Titles) -> Tensor:
        return self.router(Titles(self.positions[titles.words], titles.offsets), titles.word_mean(self.table)).float()

    def losses(self, batch: RoutingBatch) -> dict[str, Tensor]:
        return {"route": classification_loss(self(batch.titles), batch.shelves)}

    def validation_step(self, batch: RoutingBatch) -> None:
        scores = self(batch.titles)
        accuracy = (scores.argmax(dim=1) == batch.shelves).float().mean()
        loss = classification_loss(scores, batch.shelves)
        self.log_dict({VALIDATION_LOSS: loss, "valid/accuracy": accuracy}, batch_size=1)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adagrad(self.parameters(), self.schedule.learning_rate)


def train_router(job: Job[RoutingSettings], progress: Progress) -> Result:
    sample, word_vectors = job.sample(), job.word_vectors()
    corpus, shelves = Corpus(sample["title"], word_vectors), sample["shelf"].to_numpy()
    training, validation = held_out(len(sample), _HELD_OUT_SHARE, _MOST_HELD_OUT, job.random(2))
    shape = RouterShape(len(word_vectors.words), word_vectors.size, job.settings.router.size, job.settings.shelves)
    with seeded(job):
        module = RoutingModule(job, shape, corpus, shelves, training)
    batches = [RoutingBatch(corpus.take(validation), module.shelves[validation])] if len(validation) else []
    metrics = fit(module, progress, batches, _PATIENCE)
    return Result(arrays_of(module.router), {"shape": asdict(shape), "accuracy": metrics.get("valid/accuracy")})
