"""Reviews and tags: texts about an item, perhaps with who wrote them and a rating."""

import numpy as np
import pyarrow as pa

from embedder.errors import InputError
from embedder.tables.cells import as_prose, mask
from embedder.tables.reader import Source, read_table
from embedder.tables.table import ReadOptions
from recsys.tables.columns import USUAL_NAMES, EventColumns, find_column, ids_in, is_headerless, need_column
from recsys.tables.logs import as_ratings

_TEXTS = ("text", "review", "review_text", "review_body", "tag", "tags", "comment", "body")


def read_reviews(source: Source, text: str | None, known: EventColumns, options: ReadOptions) -> pa.Table:
    """`user` is null and `rating` NaN where the file does not say."""
    table = read_table(source, EventColumns().expected(*vars(known).values(), text, usual=_TEXTS), options)
    if is_headerless(table):  # as MovieLens's tags.dat
        table = table.renamed({"1": "user_id", "2": "item_id", "3": "text"} if table.lookup("3") else {})
    user, item, rating = (
        find_column(table, None, vars(known)[part], *USUAL_NAMES[part]) for part in ("user", "item", "rating")
    )
    item = need_column(table, item or find_column(table, None, "id"), "item_id", None)
    texts = as_prose(table.data[need_column(table, find_column(table, text, *_TEXTS), "text", "--text")])
    reviews = pa.table(
        {
            "user": ids_in(table, user) if user else pa.nulls(len(table), pa.large_string()),
            "item": ids_in(table, item),
            "text": texts,
            "rating": as_ratings(table, rating, options.decimal, True) if rating else np.full(len(table), np.nan),
        }
    )
    reviews = reviews.filter(mask(texts.is_valid()) & mask(reviews["item"].is_valid()))
    if not len(reviews):
        raise InputError(f"{table.name} has no row with both an item and a text. Name the column with --text.")
    return reviews
