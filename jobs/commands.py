"""What each command does."""

import json
import shlex
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import embedder
from embedder.errors import InputError, counted
from embedder.locations import is_uri, locate
from embedder.store.reading import own_paths
from embedder.tables.writer import check_output, json_array, write_table
from jobs.console import Reporter, print_line, reporting
from jobs.extras import require
from jobs.reports import print_info, print_neighbours, print_scores
from jobs.runners import runner_for
from jobs.settings import JobSettings

_READING = ("encoding", "header", "sheet")
_COLUMNS = ("id", "title", "group", "language")


def run_command(arguments: Namespace) -> int:
    if arguments.command is None:
        print_line(f"shelfvec {embedder.__version__}")
        return 0
    settings = JobSettings()
    if (arguments.overrides or arguments.command in ("train", "demo")) and not getattr(arguments, "multirun", False):
        from jobs.config import compose_settings  # Hydra is slow to import

        settings = compose_settings(arguments.overrides)
    commands = {"demo": _demo, "train": _train, "similar": _similar, "embed": _embed, "export": _export}
    commands |= {"evaluate": _evaluate, "update": _update, "serve": _serve, "info": _info}
    with reporting() as reporter:
        if arguments.command == "submit":
            require("ray", "`submit`")
            from jobs.cluster.submitting import submit

            return submit(arguments.address, arguments.words, arguments.wait, reporter.note)
        commands[arguments.command](arguments, settings, reporter)
        return 0


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _demo(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    from jobs.demo import run_demo

    run_demo(arguments.out, settings, reporter)


def _train(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    options = _given(arguments, *_COLUMNS, "pair_by", "classify", "regress", *_READING, "decimal")
    # A sweep's models are separate trials, and none succeeds the one that an earlier sweep left in its folder.
    options["align_to"] = arguments.align_to or "" if arguments.multirun else arguments.align_to

    def train(settings: JobSettings, out: str) -> embedder.Model:
        with runner_for(settings.runner, settings.device, reporter) as runner:
            chosen = settings.for_training() | options
            return embedder.train(arguments.catalog, out, progress=reporter, runner=runner, **chosen)

    if arguments.multirun:
        from jobs.sweeps import run_sweep

        run_sweep(arguments.overrides, arguments.out, train, reporter.note)
        return
    print_info(info := train(settings, arguments.out).info())
    name = shlex.quote(locate(arguments.out).name)
    reporter.note(f"Saved. Try: shelfvec similar {name} --text 'a few words'" if info["products"] else "Saved.")


def _similar(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    if arguments.out:
        if is_uri(arguments.out):
            raise InputError("`similar --out` writes a local file. Give a path, and copy the file afterwards.")
        inputs = [*map(Path, filter(None, [arguments.queries])), *own_paths(Path(arguments.model))]
        check_output(Path(arguments.out), inputs=inputs)
    request = _given(arguments, "id", "text", "queries", "all", "k", "space", "group", "language", "min_score", "show")
    request |= _given(arguments, "where", "decimal")
    model = embedder.load(arguments.model, device=settings.device)
    reading = _given(arguments, "id_column", "title", *_READING)

    def progress(work: str, done: int, total: int) -> None:
        # Rows that are printed as they are found would tear a bar.
        if arguments.out or work != "searching":
            reporter(work, done, total)

    parts = model.iter_similar(**request, **reading, progress=progress)
    if arguments.out:
        rows = write_table(Path(arguments.out), parts)
        reporter.note(f"Wrote {counted(rows, 'row')} to {arguments.out}.")
    elif arguments.json:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        sys.stdout.writelines(json_array(parts))
    else:
        print_neighbours(parts, with_query=bool(arguments.queries or arguments.all))


def _embed(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    model = embedder.load(arguments.model, device=settings.device)
    options = _given(arguments, "space", "dimensions", "float16", *_COLUMNS, *_READING)
    with runner_for(settings.runner, settings.device, reporter) as runner:
        rows = model.embed_file(arguments.file, arguments.out, progress=reporter, runner=runner, **options)
    reporter.note(f"Wrote {counted(rows, 'vector')} to {locate(arguments.out)}.")


def _export(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    model = embedder.load(arguments.model, device=settings.device)
    options = _given(arguments, "space", "dimensions", "float16")
    with runner_for(settings.runner, settings.device, reporter) as runner:
        rows = model.export(arguments.out, progress=reporter, runner=runner, **options)
    reporter.note(f"Wrote {counted(rows, 'vector')} to {locate(arguments.out)}.")


def _evaluate(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    model = embedder.load(arguments.model, device=settings.device)
    options = _given(arguments, "space", "classify", "regress", "sample", *_COLUMNS, *_READING, "decimal")
    options = {name: value for name, value in options.items() if value is not None}
    print_scores(model.evaluate(arguments.labels, arguments.out, seed=settings.seed, progress=reporter, **options))
    reporter.note(f"The report is in {locate(arguments.out)}.")


def _update(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    options = _given(arguments, "upsert", "delete", "sync", "allow_mass_delete", "compact")
    options |= _given(arguments, *_COLUMNS, *_READING, "decimal")
    done = embedder.load(arguments.model, device=settings.device).update(progress=reporter, **options)
    print_line(
        f"Added {done.added:,}, changed {done.changed:,} and deleted {done.deleted:,}. "
        f"The model has {counted(done.products, 'product')}."
    )


def _serve(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    from jobs.service.server import serve

    serve(arguments.model, arguments.host, arguments.port, settings.device, reporter.note)


def _info(arguments: Namespace, settings: JobSettings, reporter: Reporter) -> None:
    model = embedder.load(arguments.model, device=settings.device)
    if arguments.verify:
        model.verify()
        reporter.note("Every file matches its hash.")
    if arguments.json:
        sys.stdout.write(json.dumps(model.info(), indent=2) + "\n")
    else:
        print_info(model.info())
