"""A job is one stage's work, described by value, with files for its inputs and its result.

Each file is named by a hash of what determines it. So a job can run anywhere, and a finished one never runs again.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

from embedder.files import replacing
from embedder.settings import LoggerSettings
from embedder.text.word_vectors import WordVectors

StageSettings = TypeVar("StageSettings")


class Result(NamedTuple):
    arrays: dict[str, np.ndarray]
    facts: dict[str, Any]

    def write(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(safetensors.numpy.save(self.arrays, {"facts": json.dumps(self.facts)}))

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

    def put(self, table: pa.Table) -> Path:
        sink = pa.BufferOutputStream()
        pq.write_table(table.combine_chunks(), sink)
        content = sink.getvalue()
        path = self.work_folder / f"sample-{sha256(content).hexdigest()[:24]}.parquet"
        with replacing(path) as draft:
            draft.write_bytes(content)
        return path


@dataclass(frozen=True)
class Job(Generic[StageSettings]):
    name: str
    run: Run
    settings: StageSettings
    inputs: Mapping[str, Path]

    @cached_property
    def output(self) -> Path:
        settings: Any = self.settings
        inputs = {role: path.name for role, path in self.inputs.items()}
        recipe = json.dumps([version("shelfvec"), self.run.seed, asdict(settings), inputs], sort_keys=True)
        return self.run.work_folder / f"{self.name}-{sha256(recipe.encode()).hexdigest()[:24]}.safetensors"

    def sample(self) -> pa.Table:
        return pq.read_table(self.inputs["sample"])

    def word_vectors(self) -> WordVectors:
        return WordVectors.from_arrays(Result.read(self.inputs["words"]).arrays)

    def random(self, *purpose: int) -> np.random.Generator:
        """Seeded by purpose, such as a step's number, so a draw never depends on the draws before it."""
        return np.random.default_rng([self.run.seed, *purpose])
