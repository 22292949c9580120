"""The first stage of Char-DCNN-MF: a deep character CNN learns a text's stars."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from embedder.tables.cells import whole
from embedder.training.batching import shuffled_batches
from embedder.training.fitting import VALIDATION_LOSS, StageModule
from embedder.training.jobs import Job
from recsys.models.trust import Trust
from recsys.networks.deep_cnn import DeepCnn
from recsys.problem import Problem, Task
from recsys.settings import DcnnMfSettings
from recsys.training.alphabet import padded, spell
from recsys.training.reading import check_readable, read_all

_LEVELS = 5
_SHORTEST_POWER = 0.5


class StarsModule(StageModule):
    """Its rows are the items' texts, labelled by their training ratings, and then the reviews."""

    def __init__(self, job: Job[Task[DcnnMfSettings]], problem: Problem) -> None:
        settings, counts, reviews = job.settings.recommender, problem.items.counts, problem.reviews
        documents = pa.concat_arrays([problem.items.documents(), whole(reviews["text"])])
        owners = np.concatenate([np.arange(len(counts)), reviews["item"].to_numpy()])
        symbols, texts = spell(documents, counts[owners] > 0, settings.alphabet)
        trust = Trust(counts, texts.lengths[: len(counts)] > 0, job.random(0))
        check_readable(trust)
        votes = _votes(problem, settings.polarity)
        is_learned = np.isin(owners, trust.learning) & (texts.lengths > 0)
        super().__init__(job, settings.schedule, is_learned.sum())
        self.texts, self.trust, self.items = texts, trust, len(counts)
        # Each row's shares of the classes, times the root of its number of ratings.
        self.targets = votes / np.sqrt(np.maximum(votes.sum(axis=1, keepdims=True), 1))
        self.targets /= max(1e-6, self.targets[is_learned].sum(axis=1).mean())
        self.rows = shuffled_batches(
            job.team.share(np.flatnonzero(is_learned)), self.schedule.batch_size, job.random(1)
        )
        self.cnn = DeepCnn(len(symbols), int(texts.lengths.max()), settings.cnn)
        self.head = nn.Linear(settings.cnn.dense, votes.shape[1])
        self.head.bias.data = torch.from_numpy(np.log(self.targets[is_learned].mean(axis=0) + 1e-3))

    def batch(self, step: int) -> tuple[Tensor, Tensor]:
        # Cut at random, a text is harder to memorise, and quicker to read.
        longest = self.job.settings.recommender.alphabet.max_length
        return self.batch_of(next(self.rows), int(longest ** self.job.random(3, step).uniform(_SHORTEST_POWER, 1)))

    def batch_of(self, rows: np.ndarray, longest: int | None = None) -> tuple[Tensor, Tensor]:
        return padded(self.texts.take(rows, longest)), torch.from_numpy(self.targets[rows])

    def losses(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        return {"stars": functional.cross_entropy(self.head(self.cnn(batch[0])).float(), batch[1])}

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        self.log(VALIDATION_LOSS, self.losses(batch)["stars"], batch_size=len(batch[0]))

    def read_items(self) -> tuple[np.ndarray, np.ndarray]:
        """Each item's features, and the stars that they predict, from -2 to 2."""
        lengths = self.texts.lengths[: self.items]
        features = read_all(self, lambda rows: self.cnn(padded(self.texts.take(rows)).to(self.device)), lengths)
        with torch.no_grad():
            chances = self.head(torch.from_numpy(features).to(self.device)).softmax(1).cpu().numpy()
        return features, chances @ np.linspace(-2, 2, chances.shape[1], dtype=np.float32)


def _votes(problem: Problem, polarity: bool) -> np.ndarray:
    """For each item and each review, how many ratings fall in each class. Any scale is cut into five levels."""
    events, reviews = problem.events, problem.reviews
    users, items, ratings = (reviews[name].to_numpy() for name in ("user", "item", "rating"))
    if len(unsaid := np.flatnonzero(np.isnan(ratings) & (users >= 0))):
        ratings = ratings.copy()
        ratings[unsaid] = events.matrix(events.ratings)[users[unsaid], items[unsaid]]
    rows = np.concatenate([events.items, events.shape[1] + np.arange(len(reviews))])
    shares = (np.concatenate([events.ratings, ratings]) - events.ratings.min()) / (np.ptp(events.ratings) or 1)
    is_rated, votes = ~np.isnan(shares), np.zeros((events.shape[1] + len(reviews), _LEVELS), np.float32)
    np.add.at(votes, (rows[is_rated], np.rint(shares[is_rated].clip(0, 1) * (_LEVELS - 1)).astype(int)), 1)
    return np.column_stack([votes[:, :2].sum(axis=1), votes[:, 3:].sum(axis=1)]) if polarity else votes
