"""From a catalog to a published model folder."""

import logging
import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import faiss
import numpy as np
import pyarrow as pa
import safetensors.numpy

from embedder.devices import choose_device
from embedder.errors import TrainingError, counted
from embedder.model import Model, load
from embedder.progress import Progress, silent
from embedder.search.tuning import build_index
from embedder.settings import IndexSettings, LoggerSettings, Recipe, Settings, checked, named_recipe
from embedder.shelves import UNKNOWN, ShelfFinder
from embedder.spaces import DEFAULT_SPACE
from embedder.store.manifest import Manifest
from embedder.store.segment import MAIN, write_segment
from embedder.store.writing import check_destination, writing
from embedder.tables.catalog import read_catalog
from embedder.tables.columns import Columns, Names
from embedder.tables.reader import Source
from embedder.tables.table import ReadOptions
from embedder.training.jobs import Run
from embedder.training.loggers import check_installed
from embedder.training.pipeline import Networks, train_networks
from embedder.training.runner import LocalRunner, Runner
from embedder.vectoriser import Embedded, Vectoriser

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
    options = ReadOptions.of(reading)
    read = read_catalog(sources, request, options)
    progress("reading", 1, 1)

    with writing(folder) as writer:
        writer.work_folder.mkdir(exist_ok=True)
        started = datetime.now(UTC)
        name = started.strftime("%Y%m%d-%H%M%S-%f")[:-3]
        run = Run(name, settings.seed, settings.device, settings.logger, writer.work_folder, writer.log_folder / name)
        networks = train_networks(read, settings.recipe, run, runner or LocalRunner(progress))
        vectors, shelves = _embed_catalog(read.products, networks, settings.device, progress)
        built, report = build_index(vectors, settings.index, progress)
        del vectors
        writer.add("weights", ".safetensors", lambda path: path.write_bytes(safetensors.numpy.save(networks.arrays)))
        write_segment(writer, MAIN, read.products.append_column("shelf", pa.array(shelves)), read.originals, built)
        del built
        writer.publish(
            Manifest(
                created=started.isoformat(timespec="seconds"),
                products=len(read.products),
                columns=read.columns,
                settings=asdict(settings),
                architecture=networks.architecture,
                spaces=networks.spaces,
                training=networks.report,
                libraries={library: version(library) for library in _LIBRARIES} | {"faiss": faiss.__version__},
                files=writer.files,
                index=report,
                decimal=options.decimal,
            )
        )
        shutil.rmtree(writer.work_folder, ignore_errors=True)
        return load(folder, device=settings.device)


def _embed_catalog(products: pa.Table, networks: Networks, device: str, progress: Progress) -> Embedded:
    if routed := int(np.sum(ShelfFinder(networks.architecture.shelves).given(products) == UNKNOWN)):
        log.info(f"Predicting the missing group or language of {counted(routed, 'product')}.")
    embedded = Vectoriser(networks.architecture, networks.arrays, device).all(products, DEFAULT_SPACE, progress)
    if not np.isfinite(embedded.vectors.sum()):
        raise TrainingError("Training gave vectors that are not finite. Lower the learning rates and train again.")
    return embedded
