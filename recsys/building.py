"""From users' files to a published recommender folder."""

import logging
import os
import shutil
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

import embedder
from embedder.errors import InputError, quoted
from embedder.locations import Location
from embedder.progress import Progress, silent
from embedder.runner import LocalRunner, Runner
from embedder.settings import LoggerSettings, RunSettings, within_limits
from embedder.store.places import build_at, reserve
from embedder.store.writing import writing
from embedder.tables.columns import Names, names_in
from embedder.tables.conditions import parse_conditions
from embedder.tables.reader import Source
from embedder.tables.table import ReadOptions
from embedder.training.jobs import Run
from recsys.dataset import Dataset
from recsys.fitting import Fitter, also_had
from recsys.manifest import RECOMMENDER, Manifest
from recsys.problem import Side
from recsys.recommender import Recommender
from recsys.serving.ranker import Ranker
from recsys.settings import ConvMfSettings, RecommenderSettings, SplitSettings, name_of, named_recommender
from recsys.splitting import split
from recsys.tables.columns import EventColumns, column_name
from recsys.tables.logs import Log, read_log
from recsys.tables.reviews import read_reviews
from recsys.tables.sides import SideColumns, read_side
from recsys.tables.word_vectors import read_word_vectors
from recsys.validating import validate

log = logging.getLogger(__name__)


class _Plan(NamedTuple):
    dataset: Dataset
    columns: EventColumns
    word_vectors: pa.Table | None
    recommender: RecommenderSettings
    validation: SplitSettings
    run: RunSettings


def train(
    events: Source,
    out: str | os.PathLike[str],
    *,
    valid: "Source | None" = None,
    items: "Source | None" = None,
    users: "Source | None" = None,
    texts: "Source | None" = None,
    word_vectors: str | os.PathLike[str] | None = None,
    user: str | int | None = None,
    item: str | int | None = None,
    rating: str | int | None = None,
    time: str | int | None = None,
    time_format: str | None = None,
    where: str | list[str] | None = None,
    catalog_id: str | int | None = None,
    title: Names = None,
    description: Names = None,
    text: str | int | None = None,
    recommender: str | RecommenderSettings | None = None,
    validation: SplitSettings | None = None,
    seed: int = RunSettings.seed,
    device: str = RunSettings.device,
    logger: str | LoggerSettings = LoggerSettings.kind,
    progress: Progress = silent,
    runner: Runner | None = None,
    **reading: object,
) -> Recommender:
    """Trains a recommender on a DataFrame or a file of events, and saves it in the folder `out`.

    Ratings get `bayes_mf` and plain events `next_item`, unless `recommender` says otherwise. `catalog_id`, `title` and
    `description` name columns of `items`, and `text` one of `texts`. `reading` takes the fields of `ReadOptions`.
    """
    run = within_limits(RunSettings(seed, device, LoggerSettings(logger) if isinstance(logger, str) else logger))
    chosen = named_recommender(recommender) if isinstance(recommender, str) else recommender
    chosen = chosen and within_limits(chosen, "recommender")
    validation = within_limits(validation or SplitSettings(), "validation")
    reserve(out, RECOMMENDER)
    options, conditions = ReadOptions.of(reading), parse_conditions(where)
    rating = "" if chosen and chosen.scorer != "ratings" else rating

    if (items is None and (catalog_id or title or description)) or (texts is None and text):
        raise InputError(
            "--catalog-id, --title and --description need --items, and --text needs --texts. Give the file."
        )
    progress("reading", 0, 1)
    request = EventColumns.of(user=user, item=item, rating=rating, time=time)
    main = read_log(events, request, conditions, time_format, options)
    chosen, main = _suited(chosen, main)
    known, beside = main.columns, ReadOptions(encoding=options.encoding)
    log.info(f"{main.name}: " + ", ".join(f"{part} from {quoted(name)}" for part, name in vars(known).items() if name))
    held = None if valid is None else read_log(valid, known, conditions, main.time_format, options)
    catalog = SideColumns(column_name(catalog_id), names_in(title), names_in(description))
    dataset = Dataset.of(
        main,
        held,
        None if users is None else read_side(users, "user", SideColumns(), known, beside),
        None if items is None else read_side(items, "item", catalog, known, beside),
        None if texts is None else read_reviews(texts, column_name(text), known, beside),
    )
    _check_text(chosen, dataset, has_word_vectors=word_vectors is not None)
    words = None if word_vectors is None else read_word_vectors(word_vectors)
    progress("reading", 1, 1)

    plan = _Plan(dataset, known, words, chosen, validation, run)
    return Recommender(*build_at(out, RECOMMENDER, partial(_build, plan, runner or LocalRunner(device, progress))))


def _suited(chosen: RecommenderSettings | None, events: Log) -> tuple[RecommenderSettings, Log]:
    is_rated = events.ratings is not None and np.ptp(events.ratings) > 0
    if chosen and chosen.scorer == "ratings" and not is_rated:
        cause = "no rating column" if events.ratings is None else "the same rating in every row"
        raise InputError(
            f"{name_of(chosen)} predicts ratings, and {events.name} has {cause}. "
            "Name one with --rating, or use recommender=next_item."
        )
    plain = events._replace(ratings=None, columns=replace(events.columns, rating=""))
    return chosen or named_recommender("bayes_mf" if is_rated else "next_item"), events if is_rated else plain


def _check_text(chosen: RecommenderSettings, dataset: Dataset, has_word_vectors: bool) -> None:
    if has_word_vectors and not (isinstance(chosen, ConvMfSettings) and chosen.alphabet.unit == "words"):
        raise InputError(f"{name_of(chosen)} does not read --word-vectors. Use recommender=conv_mf, or leave them out.")
    if chosen.has_network:
        items = Side(dataset.items, np.zeros(len(dataset.items)), dataset.reviews)
        if items.documents().null_count == len(items) and (chosen.needs_text or not items.vectors.size):
            raise InputError(
                f"{name_of(chosen)} reads the items' text, and there is none. "
                "Give a catalog with --items, or reviews with --texts, or use recommender=bayes_mf."
            )


def _build(plan: _Plan, runner: Runner, folder: Path, mirror: Location | None) -> None:
    dataset, settings, started = plan.dataset, plan.recommender, datetime.now(UTC)
    events, is_rated = dataset.events, settings.scorer == "ratings"
    scale = (float(events.ratings.min()), float(events.ratings.max())) if is_rated else None
    if dataset.validation is None:
        training, held = split(events, is_rated, plan.validation, plan.run.seed)
    else:
        training, held = events, dataset.validation
    with writing(folder, RECOMMENDER) as writer:
        fit = Fitter(dataset, settings, plan.word_vectors, Run.of(plan.run, writer, started, mirror), runner)
        result = fit(name_of(settings), training, held, {})
        ranker = Ranker(result.arrays, settings.scorer, events.shape, scale)
        figures = validate(ranker, training, held) if len(held) else None
        if dataset.validation is not None:
            result = also_had(result, events + held)
        elif len(held):
            result = fit("refit", events, held.keep(np.zeros(len(held), bool)), result.facts.get("tuned", {}))
        titles = pa.table({"id": dataset.item_ids.names, "title": dataset.items["title"]})
        writer.add("users", ".parquet", partial(pq.write_table, pa.table({"id": dataset.user_ids.names})))
        writer.add("items", ".parquet", partial(pq.write_table, titles))
        writer.add("arrays", ".safetensors", lambda path: path.write_bytes(safetensors.numpy.save(result.arrays)))
        writer.publish(
            Manifest(
                created=started.isoformat(timespec="seconds"),
                recommender=name_of(settings),
                scorer=settings.scorer,
                settings=asdict(plan.run) | {"recommender": asdict(settings), "validation": asdict(plan.validation)},
                columns=plan.columns,
                users=len(dataset.user_ids),
                items=len(dataset.item_ids),
                new_items=int(np.sum(result.arrays["is_new"] & result.arrays["is_scored"])),
                events=len(events),
                scale=scale,
                validation=figures,
                training=result.facts,
                libraries={"shelfvec": embedder.__version__} | {name: version(name) for name in ("numpy", "numba")},
                files=writer.files,
            )
        )
        shutil.rmtree(writer.work_folder, ignore_errors=True)
