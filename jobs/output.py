"""Where a command's rows go: to a file, as JSON, or as a table."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from embedder.errors import InputError, counted
from embedder.locations import is_uri
from embedder.store.reading import own_paths
from embedder.tables.writer import check_output, json_array, write_table
from jobs.console import Reporter

READING = ("encoding", "header", "sheet")


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def check_out(arguments: Namespace, *inputs: str | None) -> None:
    if not arguments.out:
        return
    if is_uri(arguments.out):
        raise InputError(f"`{arguments.command} --out` writes a local file. Give a path, and copy the file afterwards.")
    check_output(Path(arguments.out), inputs=[*map(Path, filter(None, inputs)), *own_paths(Path(arguments.model))])


def send_rows(
    parts: Iterable[pa.Table], arguments: Namespace, reporter: Reporter, show: Callable[[Iterable[pa.Table]], None]
) -> None:
    if arguments.out:
        rows = write_table(Path(arguments.out), parts)
        reporter.note(f"Wrote {counted(rows, 'row')} to {arguments.out}.")
    elif arguments.json:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        sys.stdout.writelines(json_array(parts))
    else:
        show(parts)


def send_info(model: Any, arguments: Namespace, reporter: Reporter, show: Callable[[dict[str, Any]], None]) -> None:
    if arguments.verify:
        model.verify()
        reporter.note("Every file matches its hash.")
    if arguments.json:
        sys.stdout.write(json.dumps(model.info(), indent=2) + "\n")
    else:
        show(model.info())
