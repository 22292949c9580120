"""The libraries' settings, and where the work runs."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from embedder.settings import Count, RunSettings, Settings, Weight
from recsys.settings import SplitSettings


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


@dataclass
class RecJobSettings(RunSettings):
    recommender: Any = None
    validation: SplitSettings = field(default_factory=SplitSettings)
    runner: RunnerSettings = field(default_factory=RunnerSettings)


def settings_for(command: str) -> type[RunSettings]:
    return RecJobSettings if command.startswith("rec ") else JobSettings


def for_training(settings: RunSettings) -> dict[str, Any]:
    """As keyword arguments of a library's `train`."""
    return {name: value for name, value in vars(settings).items() if name != "runner"}
