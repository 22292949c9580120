"""The grammar of `shelfvec rec`."""

import argparse

from jobs.flags import add_columns, add_command, add_info, add_output, add_reading


def add_rec_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        one = add_command(commands, name, summary)
        one.set_defaults(command=f"rec {name}")
        if name != "train":
            one.add_argument("model", metavar="REC", help="a folder or URI that `rec train` wrote")
        return one

    train = command("train", "train a recommender on ratings, purchases or views")
    train.epilog = "Ratings get bayes_mf and other events next_item. Choose another with, say, recommender=conv_mf."
    train.add_argument("file", metavar="EVENTS", help="a row for each event")
    train.add_argument("--out", metavar="REC", required=True, help="the folder to save the recommender in")
    train.add_argument("--where", metavar="EXPR", action="append", help="only events that pass, as in 'Quantity>0'")
    for flag, summary in {
        "--valid": "events to validate on and not learn from (default: some are set aside, then learned from)",
        "--items": "a catalog, or the file that `embed` writes",
        "--users": "the users' fields, such as age or country",
        "--texts": "reviews or tags: item, text, and perhaps user and rating",
        "--word-vectors": "GloVe or word2vec vectors for conv_mf to start from",
    }.items():
        train.add_argument(flag, metavar="FILE", help=summary)
    columns = add_columns(train, ("user", "item", "rating", "time"))
    columns.add_argument("--time-format", metavar="LAYOUT", help="such as '%%d/%%m/%%Y', where dates are ambiguous")
    columns.add_argument("--catalog-id", metavar="COL", help="the id column of --items")
    for part in ("title", "description"):
        columns.add_argument(f"--{part}", metavar="COL", action="append", help="of --items; several are joined")
    columns.add_argument("--text", metavar="COL", help="the text column of --texts")
    add_reading(train)

    predict = command("predict", "score pairs of a user and an item")
    predict.add_argument("file", metavar="PAIRS", help="a user and an item on each row")
    add_output(predict)
    add_columns(predict, ("user", "item"))
    add_reading(predict, numbers=False)

    recommend = command("recommend", "list the best items for users")
    who = recommend.add_mutually_exclusive_group(required=True)
    who.add_argument("--user", metavar="ID", help="an unknown one gets the most popular items")
    who.add_argument("--history", metavar="ITEM", nargs="+", help="what a new user has had or liked, oldest first")
    who.add_argument("--queries", metavar="FILE", help="a file of user ids")
    who.add_argument("--all", action="store_true", help="every user")
    recommend.add_argument("-k", metavar="N", type=int, default=10, help="items per user (default: %(default)s)")
    recommend.add_argument(
        "--among", metavar="FILE", help="the ids of the items to choose from, such as those in stock"
    )
    recommend.add_argument("--repeats", action="store_true", help="also offer what the user has had")
    add_output(recommend)
    add_reading(recommend, numbers=False)

    similar = command("similar", "list the items that are most like one")
    similar.add_argument("--id", metavar="ITEM", required=True)
    similar.add_argument("-k", metavar="N", type=int, default=10, help="default: %(default)s")
    add_output(similar)

    export = command("export", "write the users' and the items' vectors as folders of Parquet parts")
    export.add_argument("--out", metavar="DIR", required=True, help="gets the folders users and items")

    add_info(command("info", "describe a recommender"))
