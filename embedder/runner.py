"""Where work runs. `jobs.cluster` has the runner for Ray."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

from embedder.locations import Location
from embedder.progress import Progress, silent
from embedder.settings import Settings

if TYPE_CHECKING:
    from embedder.training.jobs import Job

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Runner(Protocol):
    def map(self, jobs: Sequence["Job"]) -> None:
        """Runs independent jobs, which come largest first, and returns once each has saved its result."""

    def fit(self, job: "Job") -> None:
        """Runs one training, with everything that the runner has."""

    def stream(
        self,
        work: str,
        prepare: Callable[[str], Callable[[Item], Outcome]],
        items: Sequence[Item],
        shared: Sequence[Location] = (),
    ) -> Iterator[Outcome]:
        """The outcome of each item, in order. An item may be tried more than once.

        Each worker calls `prepare` once, with its device, for the function to apply. It must see the `shared` files.
        """


class LocalRunner:
    def __init__(self, device: str = Settings.device, progress: Progress = silent) -> None:
        self._device, self._progress = device, progress

    def map(self, jobs: Sequence["Job"]) -> None:
        for job in jobs:
            self.fit(job)

    def fit(self, job: "Job") -> None:
        if not job.is_done():
            job.save(job.stage(job, self._progress).to_bytes())

    def stream(
        self,
        work: str,
        prepare: Callable[[str], Callable[[Item], Outcome]],
        items: Sequence[Item],
        shared: Sequence[Location] = (),
    ) -> Iterator[Outcome]:
        function = prepare(self._device)
        for done, item in enumerate(items):
            self._progress(work, done, len(items))
            yield function(item)
        self._progress(work, len(items), len(items))
