"""What one fit reads. It travels as files, so that it can run on another machine."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy.sparse as sp

from embedder.tables.cells import as_text, joined, mask, whole
from embedder.text.ragged import Ragged
from embedder.training.jobs import Job
from recsys.events import Events
from recsys.features import shared_terms, terms
from recsys.serving.factors import unit_length
from recsys.settings import RecommenderSettings

S = TypeVar("S", bound=RecommenderSettings)
_LABELS_READ, _REVIEWS_READ = 12, 200


@dataclass
class Task(Generic[S]):
    """A job's settings."""

    recommender: S
    tuned: dict[str, Any] = field(default_factory=dict)
    """What an earlier fit chose on validation events, for a fit that has none."""


class Side:
    """The users or the items, row by row. Any cell may be null."""

    def __init__(self, table: pa.Table, counts: np.ndarray, reviews: pa.Table | None = None) -> None:
        self.titles, self.texts, self.labels, self._vectors = (whole(column) for column in table.columns)
        self.counts, self._reviews = counts, reviews

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def reviews(self) -> pa.Array:
        if self._reviews is None:
            return pa.nulls(len(self), pa.large_string())
        rows = Ragged.grouped(np.arange(len(self._reviews)), self._reviews["item"].to_numpy(), len(self))
        return _joined_rows(whole(self._reviews["text"]), rows.take(np.arange(len(self)), _REVIEWS_READ))

    @cached_property
    def label_codes(self) -> tuple[Ragged, int]:
        """With the number of distinct labels."""
        distinct = self.labels.flatten().dictionary_encode()
        lengths = pc.list_value_length(self.labels).fill_null(0).to_numpy()
        return Ragged.from_lengths(distinct.indices.to_numpy(), lengths), len(distinct.dictionary)

    @cached_property
    def vectors(self) -> np.ndarray:
        """Of unit length, or zero where a row has none."""
        given, values = mask(self._vectors.is_valid()), self._vectors.flatten().to_numpy()
        vectors = np.zeros((len(self), len(values) // max(1, given.sum())), np.float32)
        vectors[given] = values.reshape(given.sum(), vectors.shape[1])
        return unit_length(vectors)

    @cached_property
    def features(self) -> dict[str, sp.csr_array]:
        """Each kind that the side has. No row is longer than 1."""
        blocks = {
            "title": terms(self.titles),
            "text": terms(joined([self.texts, self.reviews], " ")),
            "labels": shared_terms(*self.label_codes, idf_power=0.5),
            "vector": sp.csr_array(self.vectors),
        }
        return {name: block for name, block in blocks.items() if block.nnz}

    def documents(self) -> pa.Array:
        """All of each row's text, with what says most in the fewest characters first."""
        values = pc.replace_substring_regex(self.labels.flatten(), r"^[^\t]*\t", "")
        positions = Ragged(np.arange(len(values)), self.label_codes[0].offsets)
        worded = positions.keep(mask(pc.match_substring_regex(values, r"\pL")))
        labels = _joined_rows(values, worded.take(np.arange(len(self)), _LABELS_READ))
        return as_text(joined([labels, self.titles, self.texts, self.reviews], " "))

    @cached_property
    def is_described(self) -> np.ndarray:
        columns = (self.titles, self.texts, self.reviews, self._vectors)
        return np.any([self.label_codes[0].lengths > 0, *(mask(column.is_valid()) for column in columns)], axis=0)


def _joined_rows(texts: pa.Array, rows: Ragged) -> pa.Array:
    lists = pa.LargeListArray.from_arrays(rows.offsets, texts.take(rows.values))
    return as_text(pc.binary_join(lists, pa.scalar(", ", texts.type)))


class Problem:
    """Its ratings are standardised."""

    def __init__(self, job: Job[Task]) -> None:
        tables = {role: pq.read_table(path) for role, path in job.inputs.items()}
        shape = (len(tables["users"]), len(tables["items"]))
        self.events, self.validation = Events.of(tables["sample"], shape), Events.of(tables["validation"], shape)
        self.users = Side(tables["users"], np.bincount(self.events.users, minlength=shape[0]))
        self.items = Side(tables["items"], np.bincount(self.events.items, minlength=shape[1]), tables["reviews"])
        self.reviews, self.word_vectors = tables["reviews"], tables.get("words")
        self.seed = job.run.seed
