"""Results go to standard output; progress bars and notes go to standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

from embedder.tables.cells import cell_text
from jobs.printable import printable

_MOST_WRAPPED_ROWS = 1_000
_UNWRAPPED = ("id", "user_id", "item_id", "rank", "score")


class Reporter(logging.Handler):
    """The library's progress callback and its log handler, so that notes appear above the bar."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._console = Console(stderr=True)
        columns = (TextColumn("{task.description:<12}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
        self._bars = Progress(*columns, console=self._console, transient=True, redirect_stdout=False)
        self._tasks: dict[str, TaskID] = {}

    def __call__(self, work: str, done: int, total: int) -> None:
        if work not in self._tasks:
            self._tasks[work] = self._bars.add_task(work, total=total)
            if self._console.is_terminal:
                self._bars.start()
        self._bars.update(self._tasks[work], completed=done)
        if done == total:
            task = next(task for task in self._bars.tasks if task.id == self._tasks[work])
            self._bars.remove_task(self._tasks.pop(work))
            if (task.elapsed or 0) >= 1:
                self.note(f"{work}: done in {task.elapsed:.0f} s", style="dim")
            if not self._tasks:
                self.close()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.note(f"Warning: {record.getMessage()}", style="yellow")
        else:
            self.note(record.getMessage())

    def note(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style), soft_wrap=True)

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()


@contextmanager
def reporting() -> Iterator[Reporter]:
    reporter, levels = Reporter(), {logger: logger.level for logger in map(logging.getLogger, ("embedder", "recsys"))}
    for logger in levels:
        logger.setLevel(logging.INFO)
        logger.addHandler(reporter)
    try:
        yield reporter
    finally:
        for logger, level in levels.items():
            logger.removeHandler(reporter)
            logger.setLevel(level)
        reporter.close()


def print_line(text: str = "") -> None:
    sys.stdout.write(printable(text) + "\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], show_header: bool = True) -> None:
    names = [printable(name) for name in header]
    cells = [[printable(cell_text(cell) or "") for cell in row] for row in rows]
    console = Console()
    if console.is_terminal and len(cells) <= _MOST_WRAPPED_ROWS:
        console.print(_wrapping_table(names, cells, show_header))
        return
    # Nothing needs wrapping in a pipe or a file, and rich lays out only a few thousand rows a second.
    widths = [max(map(cell_len, column)) for column in zip(names, *cells, strict=True)]
    for row in [names] * show_header + cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        sys.stdout.write("   ".join(padded).rstrip() + "\n")


def _wrapping_table(names: list[str], cells: list[list[str]], show_header: bool) -> Table:
    # An id is only useful whole and on one line, so it is the long texts that wrap.
    columns = (Column(Text(name), overflow="fold", no_wrap=name in _UNWRAPPED) for name in names)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=show_header)
    for row in cells:
        table.add_row(*map(Text, row))
    return table
