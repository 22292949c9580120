"""Runs one stage's LightningModule: seeded, quiet, with early stopping and a guard against NaN."""

import logging
import math
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor

from embedder.devices import choose_device, has_fast_bfloat16
from embedder.errors import TrainingError, quoted
from embedder.progress import Progress
from embedder.settings import Schedule
from embedder.threads import half_the_threads
from embedder.training.jobs import Job
from embedder.training.loggers import logger_for

VALIDATION_LOSS = "valid/loss"
_VALIDATIONS = 10
_LOG_EVERY = 10


class StageModule(LightningModule):
    """A subclass says what a batch's named losses are; this class steps, logs and checks them."""

    def __init__(self, job: Job, schedule: Schedule, products: int) -> None:
        super().__init__()
        self.job = job
        self.schedule = schedule
        self.steps = schedule.steps(products // job.team.size)

    def batch(self, step: int) -> Any:
        raise NotImplementedError

    def losses(self, batch: Any) -> dict[str, Tensor]:
        raise NotImplementedError

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.schedule.learning_rate, fused=True)

    def training_step(self, batch: Any) -> Tensor:
        losses = self.losses(batch)
        values = self.finite(losses)
        if self.logger and self.global_step % _LOG_EVERY == 0:
            self.logger.log_metrics({f"train/{task}": value for task, value in values.items()}, self.global_step)
        return torch.stack(list(losses.values())).sum()

    def finite(self, losses: dict[str, Tensor]) -> dict[str, float]:
        values = {task: loss.item() for task, loss in losses.items()}
        for task, value in values.items():
            if not math.isfinite(value):
                raise TrainingError(
                    f"The loss of task {quoted(task)} became {value} at step {self.global_step} of {self.job.name}, "
                    "so nothing was saved. Lower that stage's schedule.learning_rate and train again."
                )
        return values

    def configure_optimizers(self) -> Any:
        optimiser = self.optimiser()
        level_then_falling = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min(1, 2 * (1 - n / self.steps)))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": level_then_falling, "interval": "step"}}


@contextmanager
def seeded(job: Job) -> Iterator[None]:
    """Weights are drawn on the CPU, and the caller's own random state is put back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(job.run.seed)
        yield


def fit(module: StageModule, progress: Progress, validation: Sequence[Any] = (), patience: int = 1) -> dict[str, float]:
    """Leaves the module on the CPU with its best weights, and returns the validation metrics that go with them."""
    job, device = module.job, choose_device(module.job.run.device)
    best = _KeepBest()
    callbacks: list[Callback] = [_ReportProgress(progress, job.name)]
    if validation:
        callbacks += [best, EarlyStopping(VALIDATION_LOSS, patience=patience, check_on_train_epoch_end=False)]
    # Without that plugin, Lightning would take a surrounding SLURM or MPI job for its own cluster.
    alone: dict[str, Any] = {
        "devices": [device.index] if device.type == "cuda" else 1,
        "plugins": [LightningEnvironment()],
    }
    with _contained(), half_the_threads(), logger_for(job) as logger:
        if logger:
            logger.log_hyperparams(asdict(job.settings))
        trainer = Trainer(
            accelerator=device.type,
            precision="bf16-mixed" if has_fast_bfloat16(device) else "32-true",
            max_steps=module.steps,
            val_check_interval=max(1, module.steps // _VALIDATIONS),
            check_val_every_n_epoch=None,
            limit_val_batches=len(validation),
            num_sanity_val_steps=0,
            callbacks=callbacks,
            logger=logger or False,
            default_root_dir=job.run.work_folder,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **(job.team.trainer_options or alone),
        )
        trainer.fit(module, map(module.batch, range(module.steps)), _Replay(validation) if validation else None)
    progress(job.name, module.steps, module.steps)
    module.cpu().eval()
    if best.weights:
        module.load_state_dict(best.weights)
    return best.metrics


class _Replay:
    """The same batches at each validation. Lightning would read a plain list as several loaders."""

    def __init__(self, batches: Sequence[Any]) -> None:
        self._batches = batches

    def __iter__(self) -> Iterator[Any]:
        return iter(self._batches)

    def __len__(self) -> int:
        return len(self._batches)


class _ReportProgress(Callback):
    def __init__(self, progress: Progress, work: str) -> None:
        self._progress, self._work = progress, work

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self._progress(self._work, trainer.global_step, trainer.max_steps)


class _KeepBest(Callback):
    def __init__(self) -> None:
        self.metrics: dict[str, float] = {}
        self.weights: dict[str, Tensor] = {}

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
        if metrics[VALIDATION_LOSS] < self.metrics.get(VALIDATION_LOSS, math.inf):
            self.metrics = metrics | {"step": trainer.global_step}
            self.weights = deepcopy(module.state_dict())


@contextmanager
def _contained() -> Iterator[None]:
    """Keeps Lightning from printing, and from turning an interruption into an exit of its own choosing."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings(), torch.sparse.check_sparse_tensor_invariants(False):
            warnings.filterwarnings("ignore", module="lightning")
            yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    finally:
        if threading.current_thread() is threading.main_thread() and on_interrupt is not None:
            signal.signal(signal.SIGINT, on_interrupt)
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
