"""The runner for Ray."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import ray

from embedder.errors import TrainingError, counted
from embedder.locations import Location
from embedder.progress import Progress
from embedder.runner import Item
from embedder.runner import Outcome as Made
from embedder.training.jobs import Job, Team
from jobs.cluster.outcomes import Outcome, explaining_failures
from jobs.cluster.parcels import Finished, Parcel
from jobs.cluster.resources import Share, check_shared
from jobs.settings import RunnerSettings

log = logging.getLogger("embedder.cluster")

# A team's step waits for its slowest member, and beyond this the members' batches add up to too few steps.
_LARGEST_TEAM = 8


class RayRunner:
    def __init__(self, settings: RunnerSettings, device: str, progress: Progress) -> None:
        self._settings, self._progress, self._share = settings, progress, Share.of(settings, device)
        workers, share = self._room(), self._share
        log.info(
            f"Ray has room for {counted(workers, 'worker')} with {counted(share.cpus, 'CPU')} and {share.gpus:g} GPU."
        )

    def map(self, jobs: Sequence[Job]) -> None:
        """A job that would leave the other workers idle for most of its time is shared among them instead."""
        waiting = [job for job in jobs if not job.is_done()]
        fair_share = sum(job.divisible_products for job in waiting) / max(1, self._team_size())
        for job in waiting:
            if job.divisible_products > 1.5 * fair_share:
                self._as_a_team(job)
        self._side_by_side([job for job in waiting if not job.is_done()])

    def fit(self, job: Job) -> None:
        self.map([job])

    def stream(
        self,
        work: str,
        prepare: Callable[[str], Callable[[Item], Made]],
        items: Sequence[Item],
        shared: Sequence[Location] = (),
    ) -> Iterator[Made]:
        from jobs.cluster.streaming import streamed  # Ray Data is slow to import.

        self._room()
        with explaining_failures(work):
            if shared:
                check_shared(shared, self._share)
            self._progress(work, 0, len(items))
            made = streamed(prepare, items, self._share, self._settings.workers, self._settings.retries)
            for done, one in enumerate(made, start=1):
                self._progress(work, done, len(items))
                yield one

    def _room(self) -> int:
        room = self._share.wait_for_room(self._settings.wait)
        return min(room, self._settings.workers or room)

    def _side_by_side(self, jobs: list[Job]) -> None:
        # Ray keeps no order among waiting tasks, so only as many are handed over as can start.
        share, waiting = self._share, deque(jobs)
        sent: dict[Path, ray.ObjectRef] = {}
        running: dict[ray.ObjectRef, Job] = {}
        task = _run_alone.options(num_cpus=share.cpus, num_gpus=share.gpus, max_retries=self._settings.retries)
        try:
            while waiting or running:
                # One more than fits makes an autoscaler add a node.
                most = min(self._room() + 1, self._settings.workers or len(jobs))
                while waiting and len(running) < most:
                    job = waiting.popleft()
                    running[task.remote(Parcel.of(job, sent), share.device)] = job
                    self._progress(job.name, 0, 1)
                for ready in ray.wait(list(running), timeout=1)[0]:
                    job = running.pop(ready)
                    with explaining_failures(job.name):
                        ray.get(ready).unwrap().save(job)
                    self._progress(job.name, 1, 1)
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)

    def _team_share(self) -> Share:
        """NCCL takes a whole GPU for each member."""
        return self._share._replace(gpus=1 if self._share.gpus else 0)

    def _team_size(self) -> int:
        return min(sum(self._team_share().slots().values()), self._settings.workers or _LARGEST_TEAM, _LARGEST_TEAM)

    def _as_a_team(self, job: Job) -> None:
        """Leaves the job undone if it is too small to repay Ray Train's start, or if no team is left."""
        if job.divisible_products < self._settings.parallel_from:
            return
        from ray.train import TrainingFailedError

        from jobs.cluster.teams import train_together

        for retries_left in reversed(range(self._settings.retries + 1)):
            if (size := self._team_size()) < 2:
                return
            log.info(f"Training {job.name} on {size} workers together.")
            self._progress(job.name, 0, 1)
            try:
                train_together(Parcel.of(job, {}), self._team_share(), size)[0].save(job)
            except TrainingFailedError as error:
                cause = str(error).strip().splitlines()[-1]
                if not retries_left:
                    raise TrainingError(
                        f"{job.name} failed on the cluster ({cause}). Run the same command again."
                    ) from error
                log.warning(f"{job.name} lost a worker, and starts again ({cause}).")
            else:
                self._progress(job.name, 1, 1)
                return


# With max_calls at its default, a GPU's worker would end after each task, and import torch anew for the next.
@ray.remote(max_calls=0)
def _run_alone(parcel: Parcel, device: str) -> Outcome[Finished]:
    return Outcome.of(partial(parcel.run, device, Team()))
