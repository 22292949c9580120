"""What each command does."""

import json
import shlex
import sys
from argparse import Namespace
from importlib.metadata import version
from typing import Any

import embedder
from embedder.errors import counted
from embedder.settings import Settings
from embedder.store.reading import own_paths
from embedder.tables.writer import check_output, json_array, write_table
from jobs.console import Reporter, print_line, reporting
from jobs.reports import print_info, print_neighbours

_READING = ("encoding", "header", "sheet")
_COLUMNS = ("id", "title", "group", "language")


def run_command(arguments: Namespace) -> None:
    if arguments.command is None:
        print_line(f"shelfvec {version('shelfvec')}")
        return
    settings = Settings()
    if arguments.overrides or arguments.command in ("train", "demo"):
        from jobs.config import compose_settings  # Hydra is slow to import

        settings = compose_settings(arguments.overrides)
    commands = {
        "demo": _demo,
        "train": _train,
        "similar": _similar,
        "embed": _embed,
        "update": _update,
        "serve": _serve,
        "info": _info,
    }
    with reporting() as reporter:
        commands[arguments.command](arguments, settings, reporter)


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _demo(arguments: Namespace, settings: Settings, reporter: Reporter) -> None:
    from jobs.demo import run_demo

    run_demo(arguments.out, settings, reporter)


def _train(arguments: Namespace, settings: Settings, reporter: Reporter) -> None:
    options = _given(arguments, *_COLUMNS, "pair_by", "classify", "regress", *_READING, "decimal")
    model = embedder.train(arguments.catalog, arguments.out, progress=reporter, **vars(settings), **options)
    print_info(model.info())
    reporter.note(f"Saved. Try: shelfvec similar {shlex.quote(str(arguments.out))} --text 'a few words'")


def _similar(arguments: Namespace, settings: Settings, reporter: Reporter) -> None:
    if arguments.out:
        check_output(arguments.out, inputs=[*filter(None, [arguments.queries]), *own_paths(arguments.model)])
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
        rows = write_table(arguments.out, parts)
        reporter.note(f"Wrote {counted(rows, 'row')} to {arguments.out}.")
    elif arguments.json:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        sys.stdout.writelines(json_array(parts))
    else:
        print_neighbours(parts, with_query=bool(arguments.queries or arguments.all))


def _embed(arguments: Namespace, settings: Settings, reporter: Reporter) -> None:
    model = embedder.load(arguments.model, device=settings.device)
    options = _given(arguments, "space", *_COLUMNS, *_READING)
    rows = model.embed_file(arguments.file, arguments.out, progress=reporter, **options)
    reporter.note(f"Wrote {counted(rows, 'vector')} to {arguments.out}.")


def _update(arguments: Namespace, settings: Settings, reporter: Reporter) -> None:
    options = _given(arguments, "upsert", "delete", "sync", "allow_mass_delete", "compact")
    options |= _given(arguments, *_COLUMNS, *_READING, "decimal")
    done = embedder.load(arguments.model, device=settings.device).update(progress=reporter, **options)
    print_line(
        f"Added {done.added:,}, changed {done.changed:,} and deleted {done.deleted:,}. "
        f"The model has {counted(done.products, 'product')}."
    )


def _serve(arguments: Namespace, settings: Settings, reporter: Reporter) -> None:
    from jobs.service.server import serve

    serve(arguments.model, arguments.host, arguments.port, settings.device, reporter.note)


def _info(arguments: Namespace, settings: Settings, reporter: Reporter) -> None:
    model = embedder.load(arguments.model, device=settings.device)
    if arguments.verify:
        model.verify()
        reporter.note("Every file matches its hash.")
    if arguments.json:
        sys.stdout.write(json.dumps(model.info(), indent=2) + "\n")
    else:
        print_info(model.info())
