"""Runs a recommender's stage through a runner, and turns its result into the arrays that are served."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from embedder.errors import TrainingError
from embedder.progress import Progress
from embedder.runner import Runner
from embedder.training.jobs import Job, Result, Run
from recsys.dataset import Dataset, reviews_within
from recsys.events import Events
from recsys.models.trust import typical
from recsys.problem import Side, Task
from recsys.serving.arrays import sparse_arrays
from recsys.serving.ranker import common_arrays
from recsys.settings import RecommenderSettings


@dataclass(frozen=True)
class Fitter:
    dataset: Dataset
    settings: RecommenderSettings
    word_vectors: pa.Table | None
    run: Run
    runner: Runner

    def __call__(self, name: str, events: Events, held: Events, tuned: dict[str, Any]) -> Result:
        mean, spread = events.ratings.mean(dtype=np.float64), events.ratings.std(dtype=np.float64) or 1.0
        reviews = reviews_within(self.dataset.reviews, events)
        stars = (reviews["rating"].to_numpy() - mean) / spread
        tables = {
            "sample": replace(events, ratings=(events.ratings - mean) / spread).table(),
            "validation": replace(held, ratings=(held.ratings - mean) / spread).table(),
            "users": self.dataset.users,
            "items": self.dataset.items,
            "reviews": reviews.drop_columns("rating").append_column("rating", [stars]),
        } | ({} if self.word_vectors is None else {"words": self.word_vectors})
        inputs = {role: self.run.put(table) for role, table in tables.items()}
        job = Job(name, _stage, self.run, Task(self.settings, tuned), inputs, len(events) * self.settings.has_network)
        self.runner.fit(job)
        arrays, facts = Result.read(job.output)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise TrainingError("Training diverged, so nothing was saved. Raise recommender.penalty and train again.")
        if self.settings.scorer == "ratings":
            arrays |= _on_the_scale(arrays["users"], arrays["items"], events, mean, spread)
        is_described = Side(self.dataset.items, np.zeros(events.shape[1]), reviews).is_described
        return Result(arrays | common_arrays(events, is_described), facts)


def _on_the_scale(
    users: np.ndarray, items: np.ndarray, events: Events, mean: float, spread: float
) -> dict[str, np.ndarray]:
    """People rate what suits them, so a real pair scores more than a typical user with a typical item.

    That is the lift, which a pair gets back wherever one of the two has no events.
    """
    had = events.had()
    user_counts, item_counts = had.sum(axis=1), had.sum(axis=0)
    lift = -spread * typical(users, user_counts) @ typical(items, item_counts)
    items = items * np.float32(spread)
    items[:, -1] += mean + lift * (item_counts == 0)
    return {"items": items, "lift": np.array([lift], np.float32)}


def also_had(result: Result, events: Events) -> Result:
    """Validation events are not learned from, but a user should still not be offered those items again."""
    return Result(result.arrays | sparse_arrays("had", events.had()), result.facts)


def _stage(job: Job[Task], progress: Progress) -> Result:
    """Imported only where it runs, since only some need torch."""
    return import_module(job.settings.recommender.stage).fit(job, progress)
