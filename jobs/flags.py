"""The flags that several commands share."""

import argparse
from collections.abc import Sequence

EPILOG = "Trailing key=value words change settings, as in seed=1, device=cpu or runner=ray."


def add_command(commands: argparse._SubParsersAction, name: str, summary: str) -> argparse.ArgumentParser:
    return commands.add_parser(name, help=summary, description=summary, epilog=EPILOG, allow_abbrev=False)


def add_output(parser: argparse.ArgumentParser) -> None:
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON instead of a table")
    output.add_argument("--out", metavar="FILE", help="write .parquet, .csv, .json or .jsonl")


def add_info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the whole manifest as JSON")
    parser.add_argument("--verify", action="store_true", help="check every file against its hash")


def add_columns(parser: argparse.ArgumentParser, parts: Sequence[str]) -> argparse._ArgumentGroup:
    columns = parser.add_argument_group("columns", "By name, or by position from 1. The usual names need no flag.")
    for part in parts:
        several = part in ("id", "title")
        summary = (
            f"the {part} column"
            + ("; several are joined" if several else "")
            + ("" if part in ("title", "user", "item") else "; '' for none")
        )
        columns.add_argument(f"--{part}", metavar="COL", action="append" if several else "store", help=summary)
    return columns


def add_reading(parser: argparse.ArgumentParser, numbers: bool = True) -> None:
    reading = parser.add_argument_group("reading files", "Worked out from the file unless given.")
    reading.add_argument("--encoding", metavar="NAME", help="such as utf-8, cp1252 or shift_jis")
    reading.add_argument("--header", action=argparse.BooleanOptionalAction, help="whether the table has a header row")
    reading.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    if numbers:
        reading.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
