"""Trains every network of a model, stage by stage, each on a capped sample of the catalog."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import quoted
from embedder.runner import Runner
from embedder.settings import Recipe
from embedder.shelves import UNKNOWN, Shelf, ShelfFinder, languages_of, plan_shelves, with_default_group
from embedder.store.manifest import Architecture, EncoderReport, PairsReport, TrainingReport
from embedder.tables.catalog import Catalog
from embedder.training.batching import capped
from embedder.training.bridging import BridgingSettings, train_bridge
from embedder.training.encoders import train_encoder
from embedder.training.jobs import Job, Result, Run
from embedder.training.joining import JoiningSettings, train_autoencoder
from embedder.training.matching import count_terms
from embedder.training.pairs import Pairs, check_learned, find_pairs
from embedder.training.routing import RoutingSettings, train_router
from embedder.training.words import train_words

log = logging.getLogger(__name__)


class Networks(NamedTuple):
    architecture: Architecture
    arrays: dict[str, np.ndarray]
    report: TrainingReport


def train_networks(catalog: Catalog, recipe: Recipe, run: Run, runner: Runner) -> Networks:
    products = with_default_group(catalog.products)
    shelves = plan_shelves(products, recipe.encoder)
    shelf_of = ShelfFinder(shelves).given(products)
    encoder_of = np.where(shelf_of == UNKNOWN, UNKNOWN, np.array([shelf.encoder for shelf in shelves])[shelf_of])
    members = [np.flatnonzero(encoder_of == number) for number in range(encoder_of.max() + 1)]
    pairs = _pairs(catalog, shelves, recipe)
    table = pa.table({"title": catalog.products["title"], "shelf": shelf_of, "encoder": encoder_of, **catalog.targets})

    def sample(rows: np.ndarray, most: int, *columns: str) -> pa.Table:
        return table.select(["title", *columns]).take(capped(rows, most, np.random.default_rng(run.seed)))

    def job(
        name: str, stage: Callable, settings: object, drawn: pa.Table, *earlier: Job, divisible: bool = False
    ) -> Job:
        inputs = {done.name: done.output for done in earlier} | {"sample": run.put(drawn)}
        return Job(name, stage, run, settings, inputs, len(drawn) if divisible else 0)

    everything = np.arange(len(table))
    words = job("words", train_words, recipe.words, sample(everything, recipe.words.max_products))
    terms = job("match", count_terms, recipe.match, sample(everything, recipe.match.max_products))
    runner.map([words, terms])

    samples = (sample(rows, recipe.encoder.max_products, "shelf", *catalog.targets) for rows in members)
    encoders = [
        job(f"encoder-{n}", train_encoder, recipe.encoder, drawn, words, divisible=True)
        for n, drawn in enumerate(samples)
    ]
    runner.map(encoders)

    each = max(1, recipe.autoencoder.max_products // len(members))
    balanced = pa.concat_tables(sample(rows, each, "encoder") for rows in members)
    joining = JoiningSettings(recipe.autoencoder, len(members), len(shelves))
    last = [job("autoencoder", train_autoencoder, joining, balanced, words, *encoders, divisible=True)]
    if len(shelves) > 1:
        shelved = sample(np.flatnonzero(shelf_of != UNKNOWN), recipe.router.max_products, "shelf")
        last.append(job("router", train_router, RoutingSettings(recipe.router, len(shelves)), shelved, words))
    runner.map(last)
    jobs = [words, *encoders, *last, terms]
    results = {done.name: Result.read(done.output) for done in jobs}

    def architecture_so_far() -> Architecture:
        return Architecture(shelves, {name: r.facts["shape"] for name, r in results.items() if "shape" in r.facts})

    pairs_report = None
    if pairs:
        drawn = pairs.sample(catalog.products, recipe.multilingual.max_products, np.random.default_rng(run.seed))
        settings = BridgingSettings(recipe.multilingual, architecture_so_far(), pairs.families)
        bridging = job("multilingual", train_bridge, settings, drawn, *jobs, divisible=True)
        runner.fit(bridging)
        results[bridging.name] = Result.read(bridging.output)
        pairs_report = PairsReport(pairs.count, **results[bridging.name].facts["report"])
        check_learned(pairs_report, catalog.columns.pair_by[0])

    architecture, facts = architecture_so_far(), {name: result.facts for name, result in results.items()}
    report = TrainingReport(
        words=facts["words"]["words"],
        router_accuracy=facts.get("router", {}).get("accuracy"),
        encoders=[EncoderReport(**facts[done.name]["report"]) for done in encoders],
        multilingual=pairs_report,
    )
    _warn_of_unused_tasks(catalog, report)
    return Networks(
        architecture,
        {f"{part}/{name}": array for part, result in results.items() for name, array in result.arrays.items()},
        report,
    )


def _pairs(catalog: Catalog, shelves: list[Shelf], recipe: Recipe) -> Pairs | None:
    if catalog.pair_keys is None:
        return None
    languages = languages_of(shelves)
    language_of = pc.index_in(catalog.products["language"], pa.array(languages)).fill_null(UNKNOWN).to_numpy()
    column = catalog.columns.pair_by[0]
    return find_pairs(catalog.pair_keys, language_of, languages, column, recipe.multilingual.min_pairs)


def _warn_of_unused_tasks(catalog: Catalog, report: TrainingReport) -> None:
    uses = Counter(task for encoder in report.encoders for task in encoder.tasks)
    for task in catalog.targets:
        if not uses[task]:
            column = quoted(task.partition("/")[2])
            log.warning(f"Column {column} was not learned: within each group it has too few values, or only one.")
