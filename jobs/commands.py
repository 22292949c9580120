"""What each of the embedder's commands does."""

import shlex
from argparse import Namespace
from functools import partial

import embedder
from embedder.errors import counted
from embedder.locations import locate
from jobs.console import Reporter, print_line
from jobs.output import READING, check_out, given, send_info, send_rows
from jobs.reports import print_info, print_rows, print_scores
from jobs.runners import runner_for
from jobs.settings import JobSettings, for_training

_COLUMNS = ("id", "title", "group", "language")


def demo(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    from jobs.demo import run_demo

    run_demo(arguments.out, settings, reporter)


def train(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    options = given(arguments, *_COLUMNS, "pair_by", "classify", "regress", *READING, "decimal")
    # A sweep's models are separate trials, and none succeeds the one that an earlier sweep left in its folder.
    options["align_to"] = arguments.align_to or "" if arguments.multirun else arguments.align_to

    def train_one(settings: JobSettings, out: str) -> embedder.Model:
        with runner_for(settings.runner, settings.device, reporter) as runner:
            chosen = for_training(settings) | options
            return embedder.train(arguments.catalog, out, progress=reporter, runner=runner, **chosen)

    if arguments.multirun:
        from jobs.sweeps import run_sweep

        run_sweep(arguments.overrides, arguments.out, train_one, reporter.note)
        return
    print_info(info := train_one(settings, arguments.out).info())
    name = shlex.quote(locate(arguments.out).name)
    reporter.note(f"Saved. Try: shelfvec similar {name} --text 'a few words'" if info["products"] else "Saved.")


def similar(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    check_out(arguments, arguments.queries)
    request = given(arguments, "id", "text", "queries", "all", "k", "space", "group", "language", "min_score", "show")
    request |= given(arguments, "where", "decimal")
    model = embedder.load(arguments.model, device=settings.device)
    reading = given(arguments, "id_column", "title", *READING)

    def progress(work: str, done: int, total: int) -> None:
        # Rows that are printed as they are found would tear a bar.
        if arguments.out or work != "searching":
            reporter(work, done, total)

    show = partial(print_rows, hidden=[] if arguments.queries or arguments.all else ["query"])
    send_rows(model.iter_similar(**request, **reading, progress=progress), arguments, reporter, show)


def embed(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    model = embedder.load(arguments.model, device=settings.device)
    options = given(arguments, "space", "dimensions", "float16", *_COLUMNS, *READING)
    with runner_for(settings.runner, settings.device, reporter) as runner:
        rows = model.embed_file(arguments.file, arguments.out, progress=reporter, runner=runner, **options)
    reporter.note(f"Wrote {counted(rows, 'vector')} to {locate(arguments.out)}.")


def export(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    model = embedder.load(arguments.model, device=settings.device)
    options = given(arguments, "space", "dimensions", "float16")
    with runner_for(settings.runner, settings.device, reporter) as runner:
        rows = model.export(arguments.out, progress=reporter, runner=runner, **options)
    reporter.note(f"Wrote {counted(rows, 'vector')} to {locate(arguments.out)}.")


def evaluate(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    model = embedder.load(arguments.model, device=settings.device)
    options = given(arguments, "space", "classify", "regress", "sample", *_COLUMNS, *READING, "decimal")
    options = {name: value for name, value in options.items() if value is not None}
    print_scores(model.evaluate(arguments.labels, arguments.out, seed=settings.seed, progress=reporter, **options))
    reporter.note(f"The report is in {locate(arguments.out)}.")


def update(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    options = given(arguments, "upsert", "delete", "sync", "allow_mass_delete", "compact")
    options |= given(arguments, *_COLUMNS, *READING, "decimal")
    done = embedder.load(arguments.model, device=settings.device).update(progress=reporter, **options)
    print_line(
        f"Added {done.added:,}, changed {done.changed:,} and deleted {done.deleted:,}. "
        f"The model has {counted(done.products, 'product')}."
    )


def serve(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    from jobs.service.server import serve as run_service

    run_service(arguments.model, arguments.host, arguments.port, settings.device, reporter.note)


def info(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    send_info(embedder.load(arguments.model, device=settings.device), arguments, reporter, print_info)
