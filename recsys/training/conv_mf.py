"""ConvMF and CharMF. Each round fits the CNN to the items' factors, then solves the factors, drawn toward the CNN."""

import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from embedder.errors import InputError
from embedder.progress import Progress
from embedder.training import fitting
from embedder.training.batching import shuffled_batches
from embedder.training.jobs import Job, Result
from recsys.kernels.cores import one_blas_thread
from recsys.kernels.solving import row_products
from recsys.models.factorising import Factorisation, as_vectors
from recsys.models.ridge import fill_in
from recsys.models.trust import Trust, typical
from recsys.networks.text_cnn import TextCnn
from recsys.problem import Problem, Task
from recsys.settings import ConvMfSettings
from recsys.training.alphabet import padded, spell
from recsys.training.reading import check_readable, parameter_count, read_all

# Factors that are still random would teach the CNN noise.
_ROUNDS_WITHOUT_TEXT = 8


class ConvMfModule(fitting.StageModule):
    def __init__(self, job: Job[Task[ConvMfSettings]], problem: Problem) -> None:
        settings, counts = job.settings.recommender, problem.items.counts
        symbols, texts = spell(problem.items.documents(), counts > 0, settings.alphabet)
        trust = Trust(counts, texts.lengths > 0, job.random(0))
        check_readable(trust)
        super().__init__(job, settings.schedule, len(trust.learning))
        self.texts, self.trust, self.validation = texts, trust, problem.validation
        self.steps_in_round = -(-self.steps // settings.rounds)
        self.steps = self.steps_in_round * settings.rounds
        self.rows = shuffled_batches(
            job.team.share(trust.learning), self.schedule.batch_size, job.random(1), texts.lengths
        )
        self.cnn = _initial_cnn(symbols, settings, problem.word_vectors)
        self.model = Factorisation(problem.events, settings, job.random(2))
        with one_blas_thread():
            for _ in range(_ROUNDS_WITHOUT_TEXT):
                self.model.alternate()
        self.errors: list[float] = []
        self.best, self.best_round = self.model.vectors(), 0

    def batch(self, step: int) -> tuple[Tensor, Tensor]:
        rows = next(self.rows)
        return padded(self.texts.take(rows)), torch.from_numpy(rows)

    def losses(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        rows = batch[1].cpu().numpy()
        targets, weights = (
            torch.from_numpy(part[rows]).to(self.device) for part in (self.model.items.factors, self.trust.weights)
        )
        return {"factors": (weights * (self.cnn(batch[0]).float() - targets).square().sum(1)).mean()}

    def on_train_batch_end(self, *_: object) -> None:
        done, rest = divmod(self.global_step, self.steps_in_round)
        if not rest:
            self._solve(done)
            task = self.job.settings
            is_over = done - self.best_round >= task.recommender.patience or done == task.tuned.get("rounds")
            # A member that stopped alone would leave the others waiting.
            self.trainer.should_stop = self.trainer.strategy.reduce_boolean_decision(is_over, all=False)

    def _solve(self, round_number: int) -> None:
        users, items, held = self.model.users, self.model.items, self.validation
        said = read_all(self, lambda rows: self.cnn(padded(self.texts.take(rows)).to(self.device)), self.texts.lengths)
        items.draw_toward(self.trust.believed(said, items.factors))
        with one_blas_thread():
            self.model.alternate()
        users.factors[users.counts == 0] = typical(users.factors, users.counts)
        vectors = as_vectors(users.factors, self.trust.with_new_rows(said, items.factors))
        if len(held):
            self.errors.append(float(np.mean((row_products(*vectors, held.users, held.items) - held.ratings) ** 2)))
            if self.logger:
                self.logger.log_metrics({fitting.VALIDATION_LOSS: self.errors[-1]}, self.global_step)
        if not self.errors or self.errors[-1] == min(self.errors):
            self.best, self.best_round = vectors, round_number


def _initial_cnn(symbols: list[str], settings: ConvMfSettings, known: pa.Table | None) -> TextCnn:
    if known is None:
        return TextCnn(len(symbols), settings.cnn, settings.factors + 1)
    rows = pc.index_in(pa.array(symbols, pa.large_string()), pc.utf8_lower(known["word"]))
    if rows.null_count == len(rows):
        raise InputError("--word-vectors has none of the words in the items' text. Give vectors for their language.")
    vectors = torch.tensor(np.stack(known["vector"].take(rows.drop_null()).to_numpy()))
    cnn = TextCnn(len(symbols), replace(settings.cnn, embedding=vectors.shape[1]), settings.factors + 1)
    weights = cnn.embedding.weight.data
    weights[torch.tensor(rows.is_valid().to_pylist())] = vectors * weights.std() / vectors.std().clamp(1e-6)
    return cnn


def fit(job: Job[Task[ConvMfSettings]], progress: Progress) -> Result:
    problem = Problem(job)
    with fitting.seeded(job):
        module, started = ConvMfModule(job, problem), time.perf_counter()
        fitting.fit(module, progress)
    rounds = module.global_step // module.steps_in_round
    facts = {
        "tuned": {"rounds": module.best_round},
        "parameters": parameter_count(module.cnn),
        "seconds_a_round": (time.perf_counter() - started) / rounds,
    }
    return Result({"users": fill_in(module.best[0], problem.users), "items": module.best[1]}, facts)
