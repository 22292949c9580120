"""A request for nearest products, from its arguments to its rows."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, UnknownProductError, listed, quoted
from embedder.progress import Progress
from embedder.revision import Revision
from embedder.search.index import NO_ROW
from embedder.search.neighbours import Hits, Queries, vectors_of
from embedder.search.selection import Selection, Where
from embedder.shelves import UNKNOWN
from embedder.spaces import DEFAULT_SPACE, MULTILINGUAL
from embedder.tables.cells import mask, text_array
from embedder.tables.queries import products_from_texts, read_products
from embedder.tables.reader import Source

log = logging.getLogger(__name__)

_HITS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Request:
    """The arguments of `Model.iter_similar`."""

    id: str | int | Sequence[str | int] | None
    text: str | Sequence[str] | None
    queries: "Source | None"
    all: bool
    k: int
    space: str | None
    group: str | None
    language: str | None
    where: Where
    min_score: float | None
    show: Sequence[str]
    reading: dict[str, Any]

    def __post_init__(self) -> None:
        if sum([self.id is not None, self.text is not None, self.queries is not None, self.all]) != 1:
            raise InputError("Give exactly one of id, text, queries and all.")
        if not isinstance(self.k, int | np.integer) or self.k < 1:
            raise InputError(f"k is the number of neighbours, so it must be 1 or more, not {quoted(self.k)}.")
        if self.min_score is not None and not -1 <= self.min_score <= 1:
            raise InputError(f"A score is a cosine, so the minimum must be between -1 and 1, not {self.min_score}.")
        if self.group is not None and self.text is None and self.queries is None:
            raise InputError("Catalog products have their own group. Give a group only with a text or a query file.")
        if self.queries is None and (unused := [name for name, value in self.reading.items() if value is not None]):
            raise InputError(f"Only a query file takes {listed(unused)}. Check the spelling, or leave it out.")


class _Asked(NamedTuple):
    names: pa.Array | pa.ChunkedArray
    rows: np.ndarray
    products: pa.Table | None
    """Those that have to be embedded, unless they are the catalog's own."""


def look_up(revision: Revision, request: Request, progress: Progress) -> Iterator[pa.Table]:
    selection = revision.selection(request.where)
    crosses = selection.languages is not None and MULTILINGUAL in revision.manifest.spaces
    space = request.space or (MULTILINGUAL if crosses else DEFAULT_SPACE)
    revision.space(space)
    k = min(int(request.k), revision.manifest.products)
    shown = list(dict.fromkeys(map(revision.stock.header.find, request.show)))
    names, rows, products = _asked(revision, request, space, selection)
    if not len(rows):
        raise InputError("The list of queries is empty. Give at least one.")
    searcher = revision.searcher(space, request.where, progress)

    step, unanswered = max(1, _HITS_AT_ONCE // max(k, 10)), 0
    for start in range(0, len(rows), step):
        progress("searching", start, len(rows))
        part = rows[start : start + step]
        if products is None:
            queries = Queries(vectors_of(searcher.indexes, part), revision.stock.shelves[part], part)
        else:
            queries = Queries(*revision.vectoriser(products.slice(start, step), space), part)
        hits = searcher.nearest(queries, k, request.min_score)
        if space == MULTILINGUAL and (part != NO_ROW).any():
            hits = searcher.led_by(hits, revision.translations.of(part), queries, k, request.min_score)
        if request.where.conditions:
            unanswered += int(np.sum(~searcher.can_answer(queries.shelves)))
        yield _described(revision, hits, names.slice(start, step), shown)
    progress("searching", len(rows), len(rows))
    if unanswered:
        log.warning(_why_unanswered(selection, space, unanswered))


def _asked(revision: Revision, request: Request, space: str, selection: Selection) -> _Asked:
    labels, stock = revision.labels, revision.stock
    group, language = labels.known("group", request.group), labels.known("language", request.language)
    # Where a search cannot cross languages, a query can only be meant in the one that the filter allows.
    is_confined = space in (DEFAULT_SPACE, "group")
    allowed = selection.languages or []
    assumed = language or (allowed[0] if is_confined and len(allowed) == 1 else None)
    if request.text is not None:
        products = products_from_texts([request.text] if np.isscalar(request.text) else request.text, group, assumed)
        if products["title"].null_count:
            raise InputError("The query text is empty. Give a product's title, or a few words of one.")
        return _Asked(products["title"], np.full(len(products), NO_ROW), products)
    if request.queries is not None:
        products = read_products(request.queries, revision.manifest.columns, request.reading)
        for part, value in (("group", group), ("language", assumed)):
            if value is not None:
                products = products.set_column(products.column_names.index(part), part, products[part].fill_null(value))
        labels.report_new(products)
        return _Asked(products["id"], _rows_like(revision, products), products)
    wanted = selection.languages
    if wanted is not None and not is_confined:
        wanted = [other for other in labels.languages if other not in wanted]
    if request.all:
        fits = np.array([language in (None, own) for own in labels.languages])[labels.language_of]
        rows = np.flatnonzero(stock.live & fits[stock.shelves])
        if wanted is not None:
            rows = _rows_with(revision, stock.ids(rows).unique(), language, wanted)
    else:
        ids = pc.utf8_trim_whitespace(text_array(np.atleast_1d(np.array(request.id, object)).tolist()))
        rows = _rows_with(revision, ids, language, wanted)
    return _Asked(stock.ids(rows), rows, None)


def _rows_with(revision: Revision, wanted: pa.Array, language: str | None, preferred: list[str] | None) -> np.ndarray:
    """Of several listings, one in a `preferred` language is taken; with None, that is an error."""
    stock, labels = revision.stock, revision.labels
    listings = stock.rows_with(wanted)
    if language is not None:
        listings = listings.keep(labels.language_of[stock.shelves[listings.values]] == labels.languages.index(language))
    if not listings.lengths.all():
        example = stock.ids(np.array([stock.live.argmax()]))[0].as_py()
        raise UnknownProductError(
            f"The catalog has no product with id {quoted(wanted[listings.lengths.argmin()].as_py() or '')}"
            f"{f' in {quoted(language)}' if language else ''}. "
            f"Its ids look like {quoted(example)}. For a new product, search by text."
        )
    if len(listings.values) == len(listings):
        return listings.values
    spoken = labels.language_of[stock.shelves[listings.values]]
    if preferred is None:
        several = listings.lengths.argmax()
        languages = listed(labels.languages[number] for number in spoken[listings.owners == several])
        raise InputError(f"Product {quoted(wanted[several])} is listed in {languages}. Choose one with --language.")
    is_other = np.array([own not in preferred for own in labels.languages])[spoken]
    return listings.values[np.lexsort((spoken, is_other, listings.owners))[listings.offsets[:-1]]]


def _rows_like(revision: Revision, products: pa.Table) -> np.ndarray:
    """The catalog row that each product is, by id and title and by language where it has one; else NO_ROW."""
    stock, labels = revision.stock, revision.labels
    listings = stock.rows_with(products["id"])
    asking, rows = listings.owners, listings.values
    language = labels.language_numbers(products["language"])[asking]
    fits = mask(pc.equal(stock.titles(rows), products["title"].take(asking)))
    fits &= (language == UNKNOWN) | (language == labels.language_of[stock.shelves[rows]])
    found = np.full(len(products), NO_ROW)
    found[asking[fits]] = rows[fits]
    return found


def _described(revision: Revision, hits: Hits, names: pa.Array | pa.ChunkedArray, shown: list[str]) -> pa.Table:
    stock = revision.stock
    labels = revision.labels.of(stock.shelves[hits.rows])
    group = labels.pop("group")
    columns = {
        "query": names.take(hits.queries),
        "rank": hits.ranks,
        "id": stock.ids(hits.rows),
        **labels,
        "score": hits.scores,
        "title": stock.titles(hits.rows),
        "group": group,
    }
    for name in shown:
        heading = name
        while heading in columns:
            heading = f"catalog_{heading}"
        columns[heading] = stock.cells(name, hits.rows)
    return pa.table(columns)


def _why_unanswered(selection: Selection, space: str, queries: int) -> str:
    if not selection.allowed.any():
        return selection.unmet or "No product passes all of the filters."
    return (
        f"For {queries:,} of the queries, no product that passes the filter is comparable in the {space} space. "
        "The match space crosses groups and languages, and so does the multilingual one, which --pair-by trains."
    )
