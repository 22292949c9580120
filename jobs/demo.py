"""The whole job, on a generated catalog."""

import shlex
from pathlib import Path
from typing import Any

import pyarrow as pa

import embedder
from embedder.errors import InputError
from embedder.tables.writer import write_table
from jobs.console import Reporter, print_line
from jobs.generated_catalog import generate_catalog
from jobs.reports import print_rows, print_scores
from jobs.runners import runner_for
from jobs.settings import JobSettings, for_training

_PRODUCTS = 6_000
_QUERIES = ("red ceramic coffee mug", "blue joging trainers", "wireless earbuds")
_MARKER = ".shelfvec-demo"


def run_demo(folder: Path, settings: JobSettings, reporter: Reporter) -> None:
    if folder.exists() and not (folder / _MARKER).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files, which the demo might overwrite. Choose a new folder with --out.")
    catalog, model_folder, vectors = folder / "catalog.csv", folder / "model", folder / "vectors"
    report = folder / "report.html"
    print_line(
        f"This demo trains on a generated catalog of {_PRODUCTS:,} made-up products. It is no measure of quality."
    )
    write_table(catalog, [pa.Table.from_pandas(generate_catalog(_PRODUCTS, settings.seed))])
    (folder / _MARKER).touch()
    with runner_for(settings.runner, settings.device, reporter) as runner:
        tasks: dict[str, Any] = for_training(settings) | {"classify": "colour", "regress": "price", "align_to": ""}
        model = embedder.train(catalog, model_folder, progress=reporter, runner=runner, **tasks)
    for query in _QUERIES:
        print_line()
        print_line(f"$ shelfvec similar {shlex.quote(str(model_folder))} --text {shlex.quote(query)} -k 4")
        print_rows(model.iter_similar(text=query, k=4), hidden=["query"])
    print_line()
    print_line("How well the vectors predict the kind of product, which training never saw:")
    print_scores(model.evaluate(catalog, report, classify="kind", sample=1_000, progress=reporter))
    model.export(vectors)
    print_line()
    print_line(f"The catalog is in {catalog} and the model in {model_folder}.")
    print_line(f"The report is in {report}, and an export of the vectors in {vectors}.")
    print_line("For your own products: shelfvec train products.csv --out model")
