"""Turning a new `global` space onto an old one, so that what was fitted on the old vectors goes on working."""

import os
from typing import NamedTuple

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import InputError, ModelError, TrainingError, counted, quoted
from embedder.locations import locate
from embedder.model import Model, load
from embedder.search.index import NO_ROW
from embedder.search.neighbours import vectors_of
from embedder.settings import AlignmentSettings
from embedder.shelves import Shelf, language_numbers, languages_of
from embedder.spaces import DEFAULT_SPACE
from embedder.store.manifest import AlignmentReport
from embedder.store.reading import MANIFEST
from embedder.tables.catalog import Catalog
from embedder.tables.cells import codes, label_key, whole
from embedder.training.batching import capped
from embedder.vectoriser import Embedded

_AFRESH = "To start afresh, with vectors that are not comparable with the old ones, give --align-to ''."
_HELD_OUT_SHARE, _MOST_HELD_OUT, _NEIGHBOURS = 0.2, 2_000, 10
# Directions that no shared product uses stay as they are, instead of turning at random.
_INERTIA = 1e-3
# A few hundred products span too few of the directions to fix a rotation, so made-up titles join them.
_FEWEST_ANCHORS = 3_000


class Anchors(NamedTuple):
    """Products of the new catalog, and what the old model made of them."""

    products: pa.Table
    vectors: np.ndarray
    languages: np.ndarray
    is_made_up: np.ndarray
    axes: np.ndarray | None
    space_ids: list[str]
    lineage: list[str]


def old_model(
    align_to: str | os.PathLike[str] | None, out: str | os.PathLike[str], size: int, device: str
) -> Model | None:
    """By default, the one that is about to be replaced."""
    if align_to == "" or (align_to is None and not (locate(out) / MANIFEST).exists()):
        return None
    try:
        model = load(out if align_to is None else align_to, device=device)
    except ModelError as error:
        raise ModelError(f"{error} There is nothing to align to. {_AFRESH}") from None
    if (old_size := model.current.space(DEFAULT_SPACE).size) != size:
        raise InputError(
            f"The old global space has {old_size} dimensions, and the new one would have {size}. {_AFRESH}"
        )
    return model


def find_anchors(model: Model, catalog: Catalog, settings: AlignmentSettings, seed: int) -> Anchors:
    old, products, random = model.current, catalog.products, np.random.default_rng(seed)
    if old.manifest.products:
        old_rows = _rows_in(model, catalog)
        shared = capped(np.flatnonzero(old_rows != NO_ROW), settings.max_products, random)
        if len(shared) < min(settings.min_products, old.manifest.products, len(products)):
            raise InputError(
                f"The catalog shares {counted(len(shared), 'product')} with the old model, "
                f"too few to align to it. {_AFRESH}"
            )
        products, rows = products.take(shared), old_rows[shared]
        vectors, shelves = vectors_of(old.indexes(DEFAULT_SPACE), rows), old.stock.shelves[rows]
    else:
        # It kept no products, but can say where it would have put these.
        products = products.take(capped(np.arange(len(products)), settings.max_products, random))
        vectors, shelves = old.vectoriser.all(products, DEFAULT_SPACE)
    is_made_up = np.arange(max(len(products), _FEWEST_ANCHORS)) >= len(products)
    if is_made_up.any():
        made_up = _scrambled(catalog.products, is_made_up.sum(), random)
        products, embedded = pa.concat_tables([products, made_up]), old.vectoriser.all(made_up, DEFAULT_SPACE)
        vectors, shelves = np.vstack([vectors, embedded.vectors]), np.concatenate([shelves, embedded.shelves])
    languages = np.array([label_key(language) for language in old.labels.languages])[old.labels.language_of[shelves]]
    ids, before = sorted(set(old.space(DEFAULT_SPACE).ids)), old.manifest.alignment
    return Anchors(
        products,
        vectors,
        languages,
        is_made_up,
        old.arrays().get("axes/global"),
        ids,
        [*before.to, *before.earlier] if before else [],
    )


def _scrambled(products: pa.Table, count: int, random: np.random.Generator) -> pa.Table:
    """Products whose words are dealt out anew within their language. Both models can say where those belong."""
    drawn = products.take(random.integers(len(products), size=count))
    words = pc.utf8_split_whitespace(whole(drawn["title"]))
    spoken = codes(drawn["language"])[words.value_parent_indices().to_numpy()]
    order = np.empty(len(spoken), np.int64)
    order[np.argsort(spoken, kind="stable")] = np.lexsort((random.random(len(spoken)), spoken))
    titles = type(words).from_arrays(words.offsets, words.flatten().take(order))
    titles = pc.binary_join(titles, pa.scalar(" ", drawn["title"].type))
    return drawn.set_column(drawn.column_names.index("title"), "title", titles)


def _rows_in(model: Model, catalog: Catalog) -> np.ndarray:
    """By id where both catalogs have ids, and otherwise by title. A shop may renumber, but not with every title new."""
    old, products = model.current, catalog.products
    live = np.flatnonzero(old.stock.live)
    places = pc.index_in(products["title"], old.stock.titles(live)).fill_null(NO_ROW).to_numpy()
    rows = np.where(places == NO_ROW, NO_ROW, live[places])
    if any(old.manifest.columns.id) and any(catalog.columns.id):
        listings = old.stock.rows_with(products["id"])
        asking, found = listings.owners, listings.values
        language = old.labels.language_numbers(products["language"])[asking]
        fits = (language == old.labels.language_of[old.stock.shelves[found]]) | (listings.lengths[asking] == 1)
        same_title = pc.equal(old.stock.titles(found), products["title"].take(asking)).to_numpy()
        fits &= same_title | (rows[asking] == NO_ROW)
        rows[asking[fits]] = found[fits]
    return rows


def align(
    anchors: Anchors, new: Embedded, shelves: list[Shelf], settings: AlignmentSettings, seed: int
) -> tuple[np.ndarray, AlignmentReport]:
    """A rotation for each language (orthogonal Procrustes). It changes no cosine, so the new model loses nothing."""
    names, random = languages_of(shelves), np.random.default_rng(seed)
    language_of, size = language_numbers(shelves)[new.shelves], new.vectors.shape[1]
    rotations, cosines, overlaps, used = np.tile(np.eye(size, dtype=np.float32), (len(names), 1, 1)), [], [], 0
    for number, name in enumerate(names):
        # A model with no language column had one language, whatever it is called now.
        is_own = (language_of == number) & (np.isin(anchors.languages, [label_key(name), ""]) | (not name))
        rows = np.flatnonzero(is_own & ~anchors.is_made_up)
        if not len(rows):
            continue
        held_out, fitted = np.split(random.permutation(rows), [min(round(_HELD_OUT_SHARE * len(rows)), _MOST_HELD_OUT)])
        guides = np.concatenate([fitted, np.flatnonzero(is_own & anchors.is_made_up)])
        agreement = new.vectors[guides].T.astype(np.float64) @ anchors.vectors[guides]
        left, _, right = np.linalg.svd(agreement + _INERTIA * np.eye(size))
        rotations[number], scored, used = left @ right, held_out if len(held_out) else fitted, used + len(fitted)
        cosines.append(np.einsum("ij,ij->i", new.vectors[scored] @ rotations[number], anchors.vectors[scored]))
        overlaps.append(_overlap(anchors.vectors, new.vectors, scored, rows))
        if (cosine := cosines[-1].mean()) < settings.min_cosine:
            raise TrainingError(
                f"The new space fits the old one poorly{f' in {quoted(name)}' if name else ''}: held-out products "
                f"keep a cosine of {cosine:.2f} with their old vectors, and "
                f"alignment.min_cosine is {settings.min_cosine}. "
                f"Nothing was saved, and the old model is unchanged. {_AFRESH}"
            )
    if not cosines:
        raise TrainingError(f"The old model and the new one share no language, so nothing was saved. {_AFRESH}")
    drift, overlap = 1 - float(np.concatenate(cosines).mean()), float(np.concatenate(overlaps).mean())
    return rotations, AlignmentReport(
        anchors.space_ids, anchors.lineage, used, max(0.0, round(drift, 4)), round(overlap, 4)
    )


def _overlap(old: np.ndarray, new: np.ndarray, queries: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each query, the share of its old neighbours that it keeps. Its nearest is itself."""
    k = min(_NEIGHBOURS + 1, len(among))
    before, after = (faiss.knn(space[queries], space[among], k, faiss.METRIC_INNER_PRODUCT)[1] for space in (old, new))
    kept = (before[:, :, None] == after[:, None, :]).sum(axis=(1, 2))
    return np.maximum(kept - 1, 0) / (k - 1) if k > 1 else np.ones(len(queries))
