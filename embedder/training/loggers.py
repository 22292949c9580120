"""Where a stage's losses are recorded."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger

from embedder.errors import InputError
from embedder.settings import LoggerSettings
from embedder.training.jobs import Job


def check_installed(settings: LoggerSettings) -> None:
    if settings.kind == "wandb" and find_spec("wandb") is None:
        raise InputError("logger=wandb needs the wandb extra. In shelfvec's folder, run: pip install '.[wandb]'")


@contextmanager
def logger_for(job: Job) -> Iterator[Logger | None]:
    run, settings = job.run, job.run.logger
    if job.team.rank or settings.kind == "none":
        yield None
    elif settings.kind == "wandb":
        import wandb

        run.log_folder.mkdir(parents=True, exist_ok=True)
        # An offline run must send nothing, crash reports included.
        mode = wandb.Settings(mode="offline" if settings.offline else "online", quiet=True, console="off")
        session = wandb.init(
            project=settings.project,
            group=run.name,
            name=job.name,
            dir=run.log_folder,
            settings=mode,
            reinit="create_new",
        )
        with session:
            yield WandbLogger(experiment=session)
    else:
        yield CSVLogger(run.log_folder, name=None, version=job.name, flush_logs_every_n_steps=1_000)
