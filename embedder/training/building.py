"""From a catalog to a published model folder."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import faiss
import numpy as np
import pyarrow as pa

from embedder.devices import choose_device
from embedder.errors import TrainingError, counted
from embedder.model import Model, load
from embedder.progress import Progress, silent
from embedder.search.index import Index
from embedder.settings import IndexSettings, LoggerSettings, Recipe, Settings, checked, named_recipe
from embedder.shelves import UNKNOWN, ShelfFinder
from embedder.store.contents import write_contents
from embedder.store.manifest import Manifest
from embedder.store.writing import check_destination, writing
from embedder.tables.catalog import read_catalog
from embedder.tables.columns import Columns, Names
from embedder.tables.reader import Source
from embedder.tables.table import ReadOptions
from embedder.training.jobs import Run
from embedder.training.loggers import check_installed
from embedder.training.pipeline import Networks, train_networks
from embedder.training.runner import LocalRunner, Runner
from embedder.vectoriser import Vectoriser

log = logging.getLogger(__name__)

_LIBRARIES = ("shelfvec", "torch", "lightning", "numpy", "pyarrow", "regex")


def train(
    catalog: "Source | Sequence[Source]",
    out: str | os.PathLike[str],
    *,
    id: Names = None,
    title: Names = None,
    group: str | int | None = None,
    language: str | int | None = None,
    pair_by: str | int | None = None,
    classify: Names = None,
    regress: Names = None,
    recipe: str | Recipe = "default",
    seed: int = Settings.seed,
    device: str = Settings.device,
    index: IndexSettings | None = None,
    logger: str | LoggerSettings = LoggerSettings.kind,
    progress: Progress = silent,
    runner: Runner | None = None,
    **reading: object,
) -> Model:
    """Trains a model on a DataFrame, a file or a list of them, and saves it in the folder `out`.

    Columns with the usual names need not be named. Beside the text and the group, only the `classify` and
    `regress` columns are learned. `reading` takes the fields of `ReadOptions`, such as `encoding`.
    """
    recipe = named_recipe(recipe) if isinstance(recipe, str) else recipe
    logger = LoggerSettings(logger) if isinstance(logger, str) else logger
    settings = checked(Settings(seed, device, recipe, index or IndexSettings(), logger))
    folder = Path(out).expanduser()
    choose_device(settings.device)
    check_installed(settings.logger)
    check_destination(folder)
    request = Columns.of(
        id=id, title=title, group=group, language=language, pair_by=pair_by, classify=classify, regress=regress
    )
    sources = catalog if isinstance(catalog, list | tuple) else [catalog]
    progress("reading", 0, 1)
    read = read_catalog(sources, request, ReadOptions.of(reading))
    progress("reading", 1, 1)

    with writing(folder) as writer:
        started = datetime.now(UTC)
        name = started.strftime("%Y%m%d-%H%M%S-%f")[:-3]
        run = Run(name, settings.seed, settings.device, settings.logger, writer.work_folder, writer.log_folder / name)
        networks = train_networks(read, settings.recipe, run, runner or LocalRunner(progress))
        index, shelves = _index_catalog(read.products, networks, settings.device, progress)
        products = read.products.select(["id", "title"]).append_column("shelf", pa.array(shelves, pa.int32()))
        write_contents(writer, networks.arrays, products, read.originals, index)
        del index
        writer.publish(
            Manifest(
                created=started.isoformat(timespec="seconds"),
                products=len(products),
                columns=read.columns,
                settings=asdict(settings),
                architecture=networks.architecture,
                spaces=networks.spaces,
                training=networks.report,
                libraries={library: version(library) for library in _LIBRARIES} | {"faiss": faiss.__version__},
                files=writer.files,
            )
        )
        return load(folder, device=settings.device)


def _index_catalog(products: pa.Table, networks: Networks, device: str, progress: Progress) -> tuple[Index, np.ndarray]:
    if routed := int(np.sum(ShelfFinder(networks.architecture.shelves).given(products) == UNKNOWN)):
        log.info(f"Predicting the missing group or language of {counted(routed, 'product')}.")
    index, shelves = Index.build(networks.spaces["global"].size, []), []
    for part in Vectoriser(networks.architecture, networks.arrays, device).stream(products, "global", progress):
        if not np.isfinite(part.vectors).all():
            raise TrainingError("Training gave vectors that are not finite. Lower the learning rates and train again.")
        index.add(part.vectors)
        shelves.append(part.shelves)
    return index, np.concatenate(shelves)
