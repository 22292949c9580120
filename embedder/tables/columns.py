"""Which column plays which part."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import pyarrow.compute as pc

from embedder.errors import InputError, listed, quoted
from embedder.tables.cells import as_text, mask
from embedder.tables.table import Expected, Table

log = logging.getLogger(__name__)

# In order of preference.
USUAL_NAMES = {
    "id": (
        *("id", "product_id", "item_id", "handle", "url_handle", "sku", "asin", "parent_asin", "movie_id"),
        *("article_id", "product_code", "item_code", "stock_code", "item_number", "article_number", "artikelnummer"),
    ),
    "title": (
        *("title", "product_title", "product_name", "item_name", "item_title", "name", "product_display_name"),
        *("titel", "bezeichnung", "produktname", "titre", "título", "nombre", "назва", "название", "наименование"),
        *("상품명", "商品名", "商品名称", "商品名稱"),
    ),
    "group": (
        *("group", "product_group", "main_category", "master_category", "category", "product_type", "type"),
        *("product_category", "categories", "google_product_category"),
    ),
    "language": ("language", "lang", "locale"),
}
# What WooCommerce and Magento put in a column called "type": how a product is sold, not what it is.
_LISTING_KINDS = r"^(simple|variable|variation|configurable|grouped|bundle|virtual|external|downloadable)(,|$)"
NONE = ("",)
Names = str | int | Iterable[str | int] | None


def names_in(names: Names) -> tuple[str, ...]:
    several = [] if names is None else [names] if isinstance(names, str | int) else names
    return tuple(dict.fromkeys(map(str, several)))


@dataclass(frozen=True)
class Columns:
    """As a request, a part left empty is found by its usual names, and the name "" means there is none."""

    id: tuple[str, ...] = ()
    title: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    language: tuple[str, ...] = ()
    classify: tuple[str, ...] = ()
    regress: tuple[str, ...] = ()
    pair_by: tuple[str, ...] = ()

    @staticmethod
    def of(**parts: Names) -> "Columns":
        """From one name or position, or several, for each part."""
        return Columns(**{part: names_in(names) for part, names in parts.items()})

    def by_part(self) -> dict[str, tuple[str, ...]]:
        return dict(vars(self))

    def names(self) -> tuple[str, ...]:
        return tuple(name for names in self.by_part().values() for name in names if name)


def expected_by(request: Columns, remembered: Columns | None = None) -> Expected:
    usual = tuple(name for names in USUAL_NAMES.values() for name in names)
    known = () if remembered is None else (*remembered.id, *remembered.title, *remembered.group, *remembered.language)
    return Expected((*request.names(), *(() if request.title else filter(None, known))), usual)


def resolve(table: Table, request: Columns, remembered: Columns | None = None, with_id: bool = True) -> Columns:
    """The table's own names for each part: those asked for, else those that a model remembers, else the usual ones."""
    found = {part: tuple(table.find(name) for name in names if name) for part, names in request.by_part().items()}
    taken = {name for part, names in found.items() if part != "pair_by" for name in names}
    for part in USUAL_NAMES:
        if request.by_part()[part] or (part == "id" and not with_id):
            continue
        known = () if remembered is None else remembered.by_part()[part]
        if known == NONE or (remembered is not None and not known and part in ("group", "language")):
            continue
        matches = tuple(match for name in known if (match := table.lookup(name)))
        if not known or len(matches) < len(known):
            # A task's column is not taken for the group too, unless it is the one called "group".
            usual = (match for name in USUAL_NAMES[part] if (match := table.lookup(name)))
            free = (match for match in usual if match not in taken or match == table.lookup(part))
            matches = tuple(islice((match for match in free if part != "group" or _has_groups(table, match)), 1))
            if len(known) > 1 or (known and not matches and part == "id"):
                instead = listed(matches) or "the row number"
                log.warning(f"{table.name} lacks the model's {part} columns ({listed(known)}), so {instead} stands in.")
        found[part] = matches
    if not found["title"]:
        raise InputError(
            f"{table.name} has no title column. Name one of {listed(table.data.column_names)} with --title. "
            "If the file has no header, give the column's position, as in --title 1."
        )
    if both := set(found["classify"]) & set(found["regress"]):
        raise InputError(f"Column {quoted(both.pop())} is named by both --classify and --regress. Choose one.")
    return Columns(**found)


def _has_groups(table: Table, column: str) -> bool:
    values = as_text(table.data[column]).drop_null().unique()
    return not mask(pc.match_substring_regex(values, _LISTING_KINDS)).all()
