"""`train --multirun`: a model for each setting, and one table that compares them."""

import time
from collections.abc import Callable, Sequence

from embedder import Model
from embedder.errors import TrainingError
from jobs.config import compose_settings, sweep
from jobs.console import print_table
from jobs.reports import validation_figures
from jobs.settings import JobSettings


def run_sweep(
    overrides: Sequence[str], out: str, train: Callable[[JobSettings, str], Model], note: Callable[[str], None]
) -> None:
    trials = sweep(overrides)
    settings, rows = [compose_settings(trial, JobSettings) for trial in trials], []
    for number, (trial, own) in enumerate(zip(trials, settings, strict=True)):
        swept = " ".join(word for word in trial if not all(word in other for other in trials))
        address, mark, options = out.partition("?") if "://" in out else (out, "", "")
        folder, started = f"{address.rstrip('/')}/{number}", time.perf_counter()
        note(f"Training {number + 1} of {len(trials)}: {swept}")
        row = {"model": str(number), "settings": swept}
        try:
            figures = validation_figures(train(own, folder + mark + options).info())
        except TrainingError as error:
            # A setting that diverges is a finding, and no reason to lose the others.
            note(str(error))
            rows.append(row | {"seconds": "failed"})
            continue
        rows.append(
            row | {"seconds": f"{time.perf_counter() - started:.0f}"} | {n: f"{v:.3f}" for n, v in figures.items()}
        )
    names = list(dict.fromkeys(name for row in rows for name in row))
    print_table(names, ([row.get(name) for name in names] for row in rows))
    if failed := sum(row["seconds"] == "failed" for row in rows):
        raise TrainingError(f"{failed} of the {len(rows)} trainings failed.")
