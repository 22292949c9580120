"""The second stage: one multi-task BiLSTM for a group, or for several small groups together."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from embedder.networks.encoder import EncoderShape, GroupEncoder
from embedder.networks.titles import Titles
from embedder.networks.weights import arrays_of
from embedder.progress import Progress
from embedder.settings import EncoderSettings
from embedder.training.batching import held_out, shuffled_batches
from embedder.training.corpus import Corpus, principal_axes
from embedder.training.fitting import VALIDATION_LOSS, StageModule, fit, seeded
from embedder.training.jobs import Job, Result
from embedder.training.tasks import Task, draw_tasks, task_shares, tasks_for

_MOST_HELD_OUT = 1_000
_STATISTICS_SAMPLE = 10_000


class TaskBatch(NamedTuple):
    titles: Titles
    targets: dict[int, Any]
    """By task number."""


class EncoderModule(StageModule):
    table: Tensor
    lstm_table: Tensor

    def __init__(self, job: Job[EncoderSettings], corpus: Corpus, tasks: list[Task], rows: np.ndarray) -> None:
        settings = job.settings
        super().__init__(job, settings.schedule, len(rows))
        self.corpus, self.tasks = corpus, tasks
        self.shares = task_shares(len(tasks), settings.tasks.decode_share)
        joint = settings.tasks.sampling == "joint"
        self.rows = [
            shuffled_batches(
                job.team.share(rows if joint else rows[task.labelled[rows]]),
                self.schedule.batch_size,
                job.random(0, number),
                corpus.titles.lengths,
            )
            for number, task in enumerate(tasks)
        ]
        self.weights = self.shares if joint else np.ones(len(tasks))
        self.encoder = _initial_encoder(settings, corpus, rows[:_STATISTICS_SAMPLE])
        self.heads = nn.ModuleList(nn.Linear(settings.size, task.outputs) for task in tasks)
        self.register_buffer("table", corpus.table, persistent=False)
        self.register_buffer("lstm_table", self.encoder.lstm_table(corpus.table), persistent=False)

    def batch(self, step: int) -> TaskBatch:
        random = self.job.random(1, step)
        drawn = draw_tasks(self.shares, self.job.settings.tasks.sampling, random)
        rows = next(self.rows[drawn[0]])
        titles = self.corpus.titles.take(rows).thinned(self.job.settings.word_dropout, random)
        return TaskBatch(Titles.of(titles), {number: self.tasks[number].targets(rows) for number in drawn})

    def validation_batch(self, rows: np.ndarray) -> tuple[Titles, dict[int, tuple[Tensor, Any]]]:
        """The titles, and for each task the positions of those with a target, and their targets."""
        labelled = {number: np.flatnonzero(task.labelled[rows]) for number, task in enumerate(self.tasks)}
        return self.corpus.take(rows), {
            number: (torch.from_numpy(positions), self.tasks[number].targets(rows[positions]))
            for number, positions in labelled.items()
            if len(positions)
        }

    def forward(self, titles: Titles) -> Tensor:
        return self.encoder(titles, self.lstm_table, titles.word_mean(self.table))

    def losses(self, batch: TaskBatch) -> dict[str, Tensor]:
        vectors = self(batch.titles)
        return {
            self.tasks[n].name: self.weights[n] * self.tasks[n].loss(self.heads[n](vectors).float(), targets)
            for n, targets in batch.targets.items()
        }

    def validation_step(self, batch: tuple[Titles, dict[int, tuple[Tensor, Any]]]) -> None:
        titles, by_task = batch
        vectors, total, metrics = self(titles), 0.0, {}
        for number, (positions, targets) in by_task.items():
            task, outputs = self.tasks[number], self.heads[number](vectors[positions]).float()
            loss = task.loss(outputs, targets)
            total += self.shares[number] * self.finite({task.name: loss})[task.name]
            for name, value in (task.metrics(outputs, targets) | {"loss": loss}).items():
                metrics[f"valid/{task.name}/{name}"] = value
        self.log_dict({**metrics, VALIDATION_LOSS: float(total)}, batch_size=1)


def _initial_encoder(settings: EncoderSettings, corpus: Corpus, rows: np.ndarray) -> GroupEncoder:
    word_size = corpus.table.shape[1]
    lstm_input = min(settings.lstm_input, word_size) if settings.lstm else 0
    shape = EncoderShape(
        word_size, settings.size, lstm_input, settings.pooling, settings.word_mean, settings.lstm_words
    )
    encoder = GroupEncoder(shape)
    if encoder.projection is not None:
        # Starting from this group's principal directions, even a brief training ends with useful vectors.
        axes = principal_axes(corpus.take(rows).word_mean(corpus.table))[:, : settings.size]
        with torch.no_grad():
            encoder.projection.weight[: axes.shape[1]] = axes.T
            encoder.projection.bias.zero_()
    return encoder


def train_encoder(job: Job[EncoderSettings], progress: Progress) -> Result:
    settings, sample = job.settings, job.sample()
    corpus = Corpus(sample["title"], job.word_vectors(), settings.tasks.decode_terms)
    training, validation = held_out(len(sample), settings.validation_share, _MOST_HELD_OUT, job.random(2))
    tasks = tasks_for(sample, corpus, training, settings.tasks)
    with seeded(job):
        module = EncoderModule(job, corpus, tasks, training)
    batches = [module.validation_batch(validation)] if len(validation) else []
    metrics = fit(module, progress, batches, settings.patience)
    by_task: dict[str, dict[str, float]] = {task.name: {} for task in tasks}
    for key, value in metrics.items():
        task, _, metric = key.removeprefix("valid/").rpartition("/")
        if task:
            by_task[task][metric] = value
    report = {"products": len(sample), "steps": int(metrics.get("step", module.steps)), "tasks": by_task}
    return Result(arrays_of(module.encoder), {"shape": asdict(module.encoder.shape), "report": report})
