"""From a file of labels to a table of scores and a report."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from embedder.errors import InputError, quoted
from embedder.evaluation.comparison import FEWEST_ROWS, compare
from embedder.evaluation.labelled import read_labelled
from embedder.evaluation.report import report_html
from embedder.locations import explaining, locate
from embedder.progress import Progress
from embedder.revision import Revision
from embedder.store.reading import own_paths
from embedder.tables.columns import Names
from embedder.tables.reader import Source
from embedder.tables.writer import check_output


def evaluate(
    revision: Revision,
    labels: Source,
    out: str | os.PathLike[str] | None,
    space: str,
    classify: Names,
    regress: Names,
    sample: int,
    seed: int,
    progress: Progress,
    options: dict[str, Any],
) -> pd.DataFrame:
    revision.space(space)
    if sample < FEWEST_ROWS:
        raise InputError(f"The sample must be at least {FEWEST_ROWS} products, not {quoted(sample)}.")
    if place := None if out is None else locate(out):
        inputs = [Path(labels)] if isinstance(labels, str | os.PathLike) else []
        check_output(Path(place.path), (".html",), [*inputs, *own_paths(revision.stored.folder)])
    products, targets = read_labelled(revision, labels, classify, regress, options)
    comparisons = compare(revision, products, targets, space, sample, seed, progress)
    if place:
        progress("report", 0, 1)
        with explaining("write", place):
            place.write(report_html(revision, comparisons, products, space, seed).encode())
        progress("report", 1, 1)
    return pd.DataFrame(
        {"label": one.label, "trained_on": one.trained_as is not None, "rows": one.rows}
        | {"metric": "accuracy" if one.classes else "r2"}
        | score._asdict()
        for one in comparisons
        for score in sorted(one.scores, key=lambda score: score.learner, reverse=True)
    )
