"""From the `runner` setting to a runner."""

from collections.abc import Iterator
from contextlib import contextmanager

from embedder.progress import Progress, silent
from embedder.runner import Runner
from jobs.extras import require
from jobs.settings import RunnerSettings


@contextmanager
def runner_for(settings: RunnerSettings, device: str = "auto", progress: Progress = silent) -> Iterator[Runner | None]:
    """None is the library's own, local runner."""
    if settings.kind == "local":
        yield None
        return
    require("ray", "runner=ray")
    from jobs.cluster.session import connected

    with connected(settings.address):
        from jobs.cluster.runner import RayRunner

        yield RayRunner(settings, device, progress)
