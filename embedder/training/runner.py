"""Where jobs run."""

from collections.abc import Callable, Sequence
from typing import Protocol

from embedder.progress import Progress, silent
from embedder.training.jobs import Job, Result

Stage = Callable[[Job, Progress], Result]


class Runner(Protocol):
    """Both methods return once each job's result is at its `output`."""

    def map(self, stage: Stage, jobs: Sequence[Job]) -> None:
        """Runs independent jobs, which come largest first."""

    def fit(self, stage: Stage, job: Job) -> None:
        """Runs one training, with everything that the runner has."""


class LocalRunner:
    def __init__(self, progress: Progress = silent) -> None:
        self._progress = progress

    def map(self, stage: Stage, jobs: Sequence[Job]) -> None:
        for job in jobs:
            self.fit(stage, job)

    def fit(self, stage: Stage, job: Job) -> None:
        if not job.output.exists():
            stage(job, self._progress).write(job.output)
