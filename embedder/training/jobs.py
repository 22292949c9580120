"""A job is one stage's work, described by value, with files for its inputs and its result.

Each file is named by a hash of what determines it. So a job can run anywhere, and a finished one never runs again.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

import embedder
from embedder.files import replacing
from embedder.locations import Location, locate
from embedder.progress import Progress
from embedder.settings import LoggerSettings, RunSettings
from embedder.store.writing import ModelWriter
from embedder.text.word_vectors import WordVectors

StageSettings = TypeVar("StageSettings")


class Result(NamedTuple):
    arrays: dict[str, np.ndarray]
    facts: dict[str, Any]

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(self.arrays, {"facts": json.dumps(self.facts)})

    @staticmethod
    def read(path: Path) -> "Result":
        with safetensors.safe_open(path, "np") as file:
            return Result({name: file.get_tensor(name) for name in file.keys()}, json.loads(file.metadata()["facts"]))  # noqa: SIM118


@dataclass(frozen=True)
class Run:
    """What all the jobs of one training share."""

    name: str
    seed: int
    device: str
    logger: LoggerSettings
    work_folder: Path
    log_folder: Path
    mirror: Location | None = None
    """Where results are also kept, if the work folder will not outlast the process."""

    @staticmethod
    def of(settings: RunSettings, writer: ModelWriter, started: datetime, mirror: Location | None) -> "Run":
        name, work = started.strftime("%Y%m%d-%H%M%S-%f")[:-3], writer.work_folder
        work.mkdir(exist_ok=True)
        return Run(name, settings.seed, settings.device, settings.logger, work, writer.log_folder / name, mirror)

    def put(self, table: pa.Table) -> Path:
        sink = pa.BufferOutputStream()
        pq.write_table(table.combine_chunks(), sink)
        content = sink.getvalue()
        path = self.work_folder / f"sample-{sha256(content).hexdigest()[:24]}.parquet"
        with replacing(path) as draft:
            draft.write_bytes(content)
        return path


@dataclass(frozen=True)
class Team:
    """The processes that train one network together. Each has its own rows, and all take the same steps."""

    rank: int = 0
    size: int = 1
    trainer_options: Mapping[str, Any] = field(default_factory=dict)

    def share(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.rank :: self.size] if len(rows) >= self.size else rows


@dataclass(frozen=True)
class Job(Generic[StageSettings]):
    name: str
    stage: Callable[["Job", Progress], Result]
    run: Run
    settings: StageSettings
    inputs: Mapping[str, Path]
    divisible_products: int = 0
    """The size of its sample, if a team can share the work."""
    team: Team = field(default_factory=Team)

    @cached_property
    def output(self) -> Path:
        settings: Any = self.settings
        inputs = {role: path.name for role, path in self.inputs.items()}
        recipe = json.dumps([embedder.__version__, self.run.seed, asdict(settings), inputs], sort_keys=True)
        return self.run.work_folder / f"{self.name}-{sha256(recipe.encode()).hexdigest()[:24]}.safetensors"

    def is_done(self) -> bool:
        if not self.output.exists() and self.run.mirror and (kept := self.run.mirror / self.output.name).exists():
            locate(self.output).write(kept.read())
        return self.output.exists()

    def save(self, result: bytes) -> None:
        locate(self.output).write(result)
        if self.run.mirror:
            (self.run.mirror / self.output.name).write(result)

    def sample(self) -> pa.Table:
        return pq.read_table(self.inputs["sample"])

    def word_vectors(self) -> WordVectors:
        return WordVectors.from_arrays(Result.read(self.inputs["words"]).arrays)

    def random(self, *purpose: int) -> np.random.Generator:
        """Seeded by purpose, such as a step's number, so a draw never depends on the draws before it."""
        return np.random.default_rng([self.run.seed, *purpose])
