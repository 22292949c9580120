"""The command line's grammar. It imports nothing heavy, so that --help is quick."""

import argparse
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from embedder.errors import InputError
from jobs.flags import EPILOG, add_columns, add_command, add_info, add_output, add_reading
from jobs.rec_arguments import add_rec_commands

_OVERRIDE = re.compile(r"[+~]{0,2}[A-Za-z_][\w.]*=.*", re.DOTALL)
_SPACES = "global (default), match, multilingual or group"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    if not words:
        words = ["--help"]
    if words[0] == "submit":
        # What follows -- is another command, whose flags are not this one's.
        end = words.index("--") if "--" in words else len(words)
        return parser.parse_args(words[:end], argparse.Namespace(words=words[end + 1 :], overrides=[]))
    arguments, rest = parser.parse_known_args(words)
    if arguments.command == "train":
        # A folder of a partitioned data set, such as day=3, looks like an override but exists.
        given = [*arguments.catalog, *rest]
        arguments.catalog = [
            w for w in given if not w.startswith("-") and (Path(w).exists() or not _OVERRIDE.fullmatch(w))
        ]
        rest = [word for word in given if word not in arguments.catalog]
    if stray := [word for word in rest if not _OVERRIDE.fullmatch(word)]:
        mend = "Check the flag's spelling" if stray[0].startswith("-") else "Quote text that has spaces"
        raise InputError(f"Unexpected {' '.join(stray)}. {mend}, or see `shelfvec {arguments.command} --help`.")
    arguments.overrides = rest
    return arguments


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="shelfvec", description="Product vectors learned from a shop's own catalog.", epilog=EPILOG)
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    command = partial(add_command, commands)

    demo = command("demo", "train on a generated catalog and show neighbours")
    demo.add_argument("--out", metavar="DIR", type=Path, default=Path("shelfvec-demo"), help="default: %(default)s")

    train = command("train", "train a model on a catalog")
    train.add_argument("catalog", nargs="+", metavar="CATALOG", help="CSV, TSV, xlsx, JSON, Parquet or a Merchant feed")
    train.add_argument("--out", metavar="MODEL", required=True, help="the folder to save the model in")
    add_columns(train, ("id", "title", "group", "language")).add_argument(
        "--pair-by", metavar="COL", help="the column that marks one product across languages; trains `multilingual`"
    )
    train.add_argument("--classify", metavar="COL", action="append", help="a column of labels to learn (repeatable)")
    train.add_argument("--regress", metavar="COL", action="append", help="a column of numbers to learn (repeatable)")
    train.add_argument("--align-to", metavar="OLD_MODEL", help="default: the model in --out, if any; '' starts afresh")
    train.add_argument("--multirun", action="store_true", help="train each of key=a,b into MODEL/0, MODEL/1, ...")
    add_reading(train)

    similar = command("similar", "list the nearest products in the model's catalog")
    _add_model(similar)
    similar.add_argument("--space", metavar="S", help=f"{_SPACES}; a filter on the language makes it multilingual")
    query = similar.add_mutually_exclusive_group(required=True)
    query.add_argument("--id", help="of a product in the catalog")
    query.add_argument("--text", help="a title, or a few words")
    query.add_argument("--queries", metavar="FILE", help="a file of products")
    query.add_argument("--all", action="store_true", help="every product in the catalog")
    similar.add_argument("-k", metavar="N", type=int, default=10, help="neighbours per query (default: %(default)s)")
    similar.add_argument("--group", metavar="G", help="the query's group (default: predicted)")
    similar.add_argument("--language", metavar="L", help="the query's language (default: predicted)")
    similar.add_argument(
        "--where",
        metavar="EXPR",
        action="append",
        help="only products that pass, as in 'colour=red', 'price<20', 'title~mug' or 'size in (S, M)' (repeatable)",
    )
    similar.add_argument("--min-score", metavar="X", type=float, help="leave out neighbours with a lower cosine")
    similar.add_argument("--show", metavar="COL", action="append", default=[], help="add a catalog column (repeatable)")
    add_output(similar)
    add_columns(similar, ("title",)).add_argument(
        "--id-column", metavar="COL", action="append", help="the id column of --queries"
    )
    add_reading(similar)

    embed = command("embed", "write a file's products as a Parquet file of vectors")
    _add_model(embed)
    _add_vectors(embed)
    embed.add_argument("file", metavar="FILE", help="the products")
    embed.add_argument("--out", metavar="OUT", required=True, help="a .parquet file, or a folder for parts")
    add_columns(embed, ("id", "title", "group", "language"))
    add_reading(embed, numbers=False)

    export = command("export", "write the vectors of the model's own products as a folder of Parquet parts")
    _add_model(export)
    export.add_argument("--out", metavar="DIR", required=True, help="the folder to write, or to replace")
    _add_vectors(export)

    evaluate = command("evaluate", "score the vectors on your own labels, beside TF-IDF, and write a report")
    _add_model(evaluate)
    evaluate.add_argument("--labels", metavar="FILE", required=True, help="ids or titles, and columns of labels")
    evaluate.add_argument("--out", metavar="REPORT.html", default="shelfvec-report.html", help="default: %(default)s")
    evaluate.add_argument("--space", metavar="S", default="global", help=_SPACES)
    for flag, kind in (("--classify", "classes"), ("--regress", "numbers")):
        evaluate.add_argument(flag, metavar="COL", action="append", help=f"a column of {kind} (default: all that suit)")
    evaluate.add_argument("--sample", metavar="N", type=int, help="the most products for each label (default: 5000)")
    add_columns(evaluate, ("id", "title", "group", "language"))
    add_reading(evaluate)

    update = command("update", "add, change and delete products without retraining")
    _add_model(update)
    files: dict[str, Any] = {"metavar": "FILE", "action": "append"}
    update.add_argument("--upsert", **files, help="products to add or change; ids and the changed columns will do")
    update.add_argument("--delete", **files, type=Path, help="the ids of products to delete")
    update.add_argument("--sync", **files, help="the whole catalog as it is now (repeat it for several files)")
    update.add_argument("--allow-mass-delete", action="store_true", help="let --sync delete half the products or more")
    update.add_argument("--compact", action="store_true", help="merge all updates into the main index now")
    add_columns(update, ("id", "title", "group", "language"))
    add_reading(update)

    serve = command("serve", "answer look-ups over HTTP, with a page to try them on")
    _add_model(serve)
    serve.add_argument(
        "--host", metavar="H", default="127.0.0.1", help="default: %(default)s; any but loopback needs SHELFVEC_TOKEN"
    )
    serve.add_argument("--port", metavar="P", type=int, default=8000, help="default: %(default)s; 0 takes a free one")

    summary = "run a command on a Ray cluster, as a job"
    usage = "%(prog)s --address URL [--no-wait] -- COMMAND..."
    submit = commands.add_parser("submit", help=summary, description=summary, usage=usage, allow_abbrev=False)
    submit.add_argument("--address", metavar="URL", required=True, help="of Ray's dashboard, such as http://head:8265")
    submit.add_argument("--no-wait", dest="wait", action="store_false", help="print the job's id and return")

    info = command("info", "describe a model")
    _add_model(info)
    add_info(info)

    add_rec_commands(command("rec", "train recommenders, and ask them for predictions and lists"))
    return parser


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder or URI that `train` wrote")


def _add_vectors(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--space", metavar="S", default="global", help=_SPACES)
    parser.add_argument("--dimensions", metavar="N", type=int, help="shorten the global vectors to this many")
    parser.add_argument("--float16", action="store_true", help="store half-precision numbers")
