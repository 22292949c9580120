"""What each `shelfvec rec` command does."""

import shlex
from argparse import Namespace
from collections.abc import Iterable

import pyarrow as pa

import recsys
from embedder.errors import counted
from embedder.locations import locate
from jobs.console import Reporter
from jobs.output import READING, check_out, given, send_info, send_rows
from jobs.reports import print_recommender, print_rows
from jobs.runners import runner_for
from jobs.settings import RecJobSettings, for_training


def train(arguments: Namespace, settings: RecJobSettings, reporter: Reporter) -> None:
    options = given(arguments, "where", "valid", "items", "users", "texts", "word_vectors", *READING, "decimal")
    options |= given(arguments, "user", "item", "rating", "time", "time_format")
    options |= given(arguments, "catalog_id", "title", "description", "text") | for_training(settings)
    with runner_for(settings.runner, settings.device, reporter) as runner:
        rec = recsys.train(arguments.file, arguments.out, progress=reporter, runner=runner, **options)
    print_recommender(rec.info())
    reporter.note(f"Saved. Try: shelfvec rec recommend {shlex.quote(locate(arguments.out).name)} --user ID")


def predict(arguments: Namespace, settings: RecJobSettings, reporter: Reporter) -> None:
    check_out(arguments, arguments.file)
    rows = recsys.load(arguments.model).predict_table(arguments.file, **given(arguments, "user", "item", *READING))
    send_rows([rows], arguments, reporter, print_rows)


def recommend(arguments: Namespace, settings: RecJobSettings, reporter: Reporter) -> None:
    check_out(arguments, arguments.queries, arguments.among)
    rec = recsys.load(arguments.model)

    def show(parts: Iterable[pa.Table]) -> None:
        titled = (part.append_column("title", [rec.titles(part["item_id"].to_pylist())]) for part in parts)
        print_rows(titled, hidden=[] if arguments.queries or arguments.all else ["user_id"])

    request = given(arguments, "user", "history", "queries", "all", "k", "among", "repeats", *READING)
    send_rows(rec.iter_recommend(**request), arguments, reporter, show)


def similar(arguments: Namespace, settings: RecJobSettings, reporter: Reporter) -> None:
    check_out(arguments)
    rows = recsys.load(arguments.model).similar_table(arguments.id, arguments.k)
    send_rows([rows], arguments, reporter, lambda parts: print_rows(parts, hidden=["query"]))


def export(arguments: Namespace, settings: RecJobSettings, reporter: Reporter) -> None:
    users, items = recsys.load(arguments.model).export(arguments.out)
    place = locate(arguments.out)
    reporter.note(f"Wrote the vectors of {counted(users, 'user')} and {counted(items, 'item')} to {place}.")


def info(arguments: Namespace, settings: RecJobSettings, reporter: Reporter) -> None:
    send_info(recsys.load(arguments.model), arguments, reporter, print_recommender)
