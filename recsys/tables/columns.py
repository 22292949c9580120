"""Which column of a file names the user, the item, the rating and the time."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, listed
from embedder.tables.columns import USUAL_NAMES as PRODUCT_NAMES
from embedder.tables.products import ids_of
from embedder.tables.table import Expected, Table

# In order of preference.
USUAL_NAMES = {
    "user": (
        "user_id",
        "user",
        "customer_id",
        "customer",
        "reviewer_id",
        "client_id",
        "visitor_id",
        "account_id",
        "email",
        "customer_email",
    ),
    "item": ("item_id", "item", *PRODUCT_NAMES["id"][1:], "product", "movie", "book_id", "isbn", "lineitem_sku"),
    "rating": ("rating", "stars", "star_rating", "overall", "book_rating"),
    "time": (
        *("timestamp", "time", "datetime", "date", "created_at", "ordered_at", "event_time"),
        *("order_date", "invoice_date", "purchase_date", "unix_review_time"),
    ),
}


def column_name(given: str | int | None) -> str | None:
    return None if given is None else str(given)


@dataclass(frozen=True)
class EventColumns:
    """As a request, None is found by its usual names. The name "" means there is none."""

    user: str | None = None
    item: str | None = None
    rating: str | None = None
    time: str | None = None

    @staticmethod
    def of(**parts: str | int | None) -> "EventColumns":
        return EventColumns(**{part: column_name(name) for part, name in parts.items()})

    def expected(self, *remembered: str | None, usual: tuple[str, ...] = ()) -> Expected:
        known = (*(name for names in USUAL_NAMES.values() for name in names), *filter(None, remembered), *usual)
        return Expected(tuple(filter(None, vars(self).values())), known)


def is_headerless(table: Table) -> bool:
    return table.data.column_names == [str(n + 1) for n in range(table.data.num_columns)]


def find_column(table: Table, given: str | None, *candidates: str | None) -> str:
    """The column that was asked for, else the first of the candidates that the table has, else ""."""
    if given is not None:
        return given and table.find(given)
    return next((found for name in candidates if name and (found := table.lookup(name))), "")


def need_column(table: Table, found: str, part: str, flag: str | None) -> str:
    if not found:
        names = listed(table.data.column_names)
        mend = f"Name one of {names} with {flag}, or give its position" if flag else f"Rename one of {names}"
        raise InputError(f"{table.name} has no {part} column. {mend}.")
    return found


def ids_in(table: Table, column: str) -> pa.Array:
    """A column with a blank is often saved as floats, and then joined with others: 17850.0 and 17850,0 are 17850."""
    ids = ids_of(table, (column,))
    if not any(pc.any(pc.ends_with(ids, ending)).as_py() for ending in (".0", ",0")):
        return ids
    has_fractions = pc.any(pc.match_substring_regex(ids, r"^\d+[.,]\d*[1-9]$")).as_py()
    return ids if has_fractions else pc.replace_substring_regex(ids, r"^(\d+)[.,]0$", r"\1")


def filled_ids(table: Table, column: str) -> pa.Array:
    ids = ids_in(table, column)
    if ids.null_count:
        raise InputError(f"{table.place(pc.index(ids.is_null(), True).as_py(), column)} is blank. Fill it in.")
    return ids
