"""A job and its files, sent through Ray's object store, so that training needs no storage that the nodes share."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import ray

from embedder.locations import locate
from embedder.progress import silent
from embedder.training.jobs import Job, Team


class Finished(NamedTuple):
    result: bytes
    logs: dict[str, bytes]

    def save(self, job: Job) -> None:
        for name, content in self.logs.items():
            (locate(job.run.log_folder) / name).write(content)
        job.save(self.result)


class Parcel(NamedTuple):
    job: Job
    contents: Mapping[str, ray.ObjectRef]

    @staticmethod
    def of(job: Job, sent: dict[Path, ray.ObjectRef]) -> "Parcel":
        """`sent` remembers the files that other jobs read too. A sample is one job's own, and goes when it is done."""
        for role, path in job.inputs.items():
            if role != "sample" and path not in sent:
                sent[path] = ray.put(path.read_bytes())
        contents = {role: sent.get(path) or ray.put(path.read_bytes()) for role, path in job.inputs.items()}
        return Parcel(replace(job, run=replace(job.run, mirror=None)), contents)

    def run(self, device: str, team: Team) -> Finished:
        with TemporaryDirectory(prefix="shelfvec-") as scratch:
            inputs, logs = (
                {role: Path(scratch, path.name) for role, path in self.job.inputs.items()},
                Path(scratch, "logs"),
            )
            for role, path in inputs.items():
                path.write_bytes(ray.get(self.contents[role]))
            run = replace(self.job.run, device=device, work_folder=Path(scratch), log_folder=logs)
            result = self.job.stage(replace(self.job, run=run, inputs=inputs, team=team), silent)
            written = (path for path in logs.rglob("*") if path.is_file() and not path.is_symlink())
            return Finished(
                result.to_bytes(), {path.relative_to(logs).as_posix(): path.read_bytes() for path in written}
            )
