"""The library's settings, and where the work runs."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from embedder.settings import Count, Settings, Weight


@dataclass
class RunnerSettings:
    kind: Annotated[str, Meta(pattern="^(local|ray)$")] = "local"
    address: str | None = None
    workers: Count | None = None
    cpus: Count = 1
    gpus: Annotated[float, Meta(ge=0, le=1)] | None = None
    retries: Annotated[int, Meta(ge=0)] = 3
    wait: Weight = 5.0
    parallel_from: Count = 200_000


@dataclass
class JobSettings(Settings):
    runner: RunnerSettings = field(default_factory=RunnerSettings)

    def for_training(self) -> dict[str, Any]:
        """As keyword arguments of `embedder.train`."""
        return {name: value for name, value in vars(self).items() if name != "runner"}
