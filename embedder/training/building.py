"""From a catalog to a published model folder."""

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import faiss
import numpy as np
import pyarrow as pa
import safetensors.numpy

import embedder
from embedder.devices import choose_device
from embedder.errors import InputError, counted
from embedder.features import Embedder
from embedder.locations import Location
from embedder.model import Model
from embedder.progress import Progress, silent
from embedder.revision import Revision
from embedder.runner import LocalRunner, Runner
from embedder.search.tuning import build_index
from embedder.settings import AlignmentSettings, IndexSettings, LoggerSettings, Recipe, Settings, checked, named_recipe
from embedder.shelves import UNKNOWN, ShelfFinder
from embedder.spaces import DEFAULT_SPACE
from embedder.store.manifest import MODEL, IndexReport, Manifest
from embedder.store.places import build_at, reserve
from embedder.store.segment import MAIN, write_segment
from embedder.store.writing import writing
from embedder.tables.catalog import Catalog, read_catalog
from embedder.tables.columns import Columns, Names
from embedder.tables.reader import Source
from embedder.tables.shards import shards_of
from embedder.tables.table import ReadOptions
from embedder.training.aligning import Anchors, find_anchors, old_model
from embedder.training.finishing import finish
from embedder.training.jobs import Run
from embedder.training.loggers import check_installed
from embedder.training.pipeline import Networks, train_networks
from embedder.training.sampling import sample_catalog
from embedder.vectoriser import Embedded

log = logging.getLogger(__name__)

_LIBRARIES = ("torch", "lightning", "numpy", "pyarrow", "regex")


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
    align_to: str | os.PathLike[str] | None = None,
    recipe: str | Recipe = "default",
    seed: int = Settings.seed,
    device: str = Settings.device,
    index: IndexSettings | None = None,
    alignment: AlignmentSettings | None = None,
    logger: str | LoggerSettings = LoggerSettings.kind,
    progress: Progress = silent,
    runner: Runner | None = None,
    **reading: object,
) -> Model:
    """Trains a model on a DataFrame, a file or a list of them, and saves it in the folder `out`. Any path may be a URI.

    Columns with the usual names need not be named. Beside the text and the group, only the `classify` and
    `regress` columns are learned. `reading` takes the fields of `ReadOptions`, such as `encoding`.
    The `global` space is aligned to the model at `align_to`, or else to the one in `out`; "" starts afresh.
    """
    recipe = named_recipe(recipe) if isinstance(recipe, str) else recipe
    logger = LoggerSettings(logger) if isinstance(logger, str) else logger
    settings = checked(
        Settings(seed, device, logger, recipe, index or IndexSettings(), alignment or AlignmentSettings())
    )
    if runner is None:
        choose_device(settings.device)
    check_installed(settings.logger)
    request = Columns.of(
        id=id, title=title, group=group, language=language, pair_by=pair_by, classify=classify, regress=regress
    )
    sources, options = catalog if isinstance(catalog, list | tuple) else [catalog], ReadOptions.of(reading)
    # On a cluster, the device is the workers'. This machine may have none.
    own_device, runner = settings.device if runner is None else "auto", runner or LocalRunner(settings.device, progress)
    reserve(out, MODEL)
    old = old_model(align_to, out, settings.recipe.autoencoder.size, own_device)
    read = _read(sources, request, options, settings, runner, progress)
    anchors = find_anchors(old, read.catalog, settings.alignment, settings.seed) if old else None
    stored, copy = build_at(out, MODEL, partial(_build, read, anchors, settings, runner, own_device, progress))
    return Model(Revision(stored, own_device), copy)


class _Read(NamedTuple):
    catalog: Catalog
    is_indexed: bool
    decimal: str | None


def _read(
    sources: Sequence[Source],
    request: Columns,
    options: ReadOptions,
    settings: Settings,
    runner: Runner,
    progress: Progress,
) -> _Read:
    """An index needs every product in one process. A catalog that gets none is only sampled, where it is Parquet."""
    most, shards = settings.index.max_products, None
    with suppress(InputError):  # The reader may still make sense of the file, and otherwise says why not.
        shards = shards_of(sources)
    size = shards[-1].before + len(shards[-1].rows) if shards else 0
    if shards and size > most:
        sources = [sample_catalog(shards, request, settings.recipe.encoder, settings.seed, runner)]
    progress("reading", 0, 1)
    catalog = read_catalog(sources, request, options)
    progress("reading", 1, 1)
    is_indexed = (size or len(catalog.products)) <= most
    if not is_indexed:
        log.warning(f"The catalog is over index.max_products ({most:,}), so the model will embed, but not search.")
    return _Read(catalog, is_indexed, options.decimal)


def _build(
    read: _Read,
    anchors: Anchors | None,
    settings: Settings,
    runner: Runner,
    device: str,
    progress: Progress,
    folder: Path,
    mirror: Location | None,
) -> None:
    catalog, started = read.catalog, datetime.now(UTC)
    with writing(folder, MODEL) as writer:
        run = Run.of(settings, writer, started, mirror)
        networks, report = train_networks(catalog, settings.recipe, run, runner), IndexReport()
        networks, spaces, alignment = finish(networks, catalog.products, anchors, settings, device)
        writer.add("weights", ".safetensors", lambda path: path.write_bytes(safetensors.numpy.save(networks.arrays)))
        if read.is_indexed:
            vectors, shelves = _embed_catalog(catalog.products, networks, spaces[DEFAULT_SPACE].size, runner)
            index, report = build_index(vectors, settings.index, progress)
            del vectors
            write_segment(
                writer, MAIN, catalog.products.append_column("shelf", pa.array(shelves)), catalog.originals, index
            )
            del index
        libraries = {"shelfvec": embedder.__version__, "faiss": faiss.__version__}
        writer.publish(
            Manifest(
                created=started.isoformat(timespec="seconds"),
                products=len(catalog.products) * read.is_indexed,
                columns=catalog.columns,
                settings=asdict(settings),
                architecture=networks.architecture,
                spaces=spaces,
                training=networks.report,
                libraries=libraries | {library: version(library) for library in _LIBRARIES},
                files=writer.files,
                index=report,
                alignment=alignment,
                decimal=read.decimal,
            )
        )
        shutil.rmtree(writer.work_folder, ignore_errors=True)


def _embed_catalog(products: pa.Table, networks: Networks, size: int, runner: Runner) -> Embedded:
    if routed := int(np.sum(ShelfFinder(networks.architecture.shelves).given(products) == UNKNOWN)):
        log.info(f"Predicting the missing group or language of {counted(routed, 'product')}.")
    parts = Embedder(networks.architecture, networks.arrays, DEFAULT_SPACE).stream(products, runner)
    return Embedded.joined(parts, len(products), size)
