"""From products to vectors: a pure function of the trained networks and each product's text, group and language."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import torch

from embedder.devices import choose_device
from embedder.encoding import encode
from embedder.networks.autoencoder import Autoencoder, AutoencoderShape
from embedder.networks.bridge import Bridge, BridgeShape, by_language
from embedder.networks.encoder import EncoderShape, GroupEncoder
from embedder.networks.router import Router, RouterShape
from embedder.networks.titles import Titles
from embedder.networks.weights import Network, restored
from embedder.progress import Progress, silent
from embedder.shelves import ShelfFinder, language_numbers
from embedder.store.manifest import Architecture
from embedder.text.fingerprints import Fingerprinter, FingerprintShape
from embedder.text.ragged import Ragged
from embedder.text.terms import terms_of
from embedder.text.tokeniser import Tokens, tokenise
from embedder.text.word_vectors import WordVectors
from embedder.threads import side_by_side

_SMALLEST_PART, _LARGEST_PART = 1_000, 16_384
# Beyond this, workers mostly wait for the interpreter lock.
_MOST_WORKERS = 8


class Embedded(NamedTuple):
    vectors: np.ndarray
    shelves: np.ndarray
    """Given or predicted."""

    @staticmethod
    def joined(parts: "Iterable[Embedded]", count: int, size: int) -> "Embedded":
        """Without ever holding the vectors twice."""
        whole, done = Embedded(np.empty((count, size), np.float32), np.empty(count, np.int32)), 0
        for part in parts:
            rows = slice(done, done := done + len(part.vectors))
            whole.vectors[rows], whole.shelves[rows] = part
        return whole


def part_of(arrays: Mapping[str, np.ndarray], part: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(f"{part}/"): array for name, array in arrays.items() if name.startswith(f"{part}/")}


class Vectoriser:
    def __init__(self, architecture: Architecture, arrays: Mapping[str, np.ndarray], device: str) -> None:
        self._device = choose_device(device)

        def network(kind: type[Network], shape_type: type, part: str) -> Network:
            shape: object = msgspec.convert(architecture.shapes[part], shape_type)
            return restored(kind, shape, part_of(arrays, part), self._device)

        self._finder = ShelfFinder(architecture.shelves)
        self._encoder_of = np.array([shelf.encoder for shelf in architecture.shelves])
        self._words = WordVectors.from_arrays(part_of(arrays, "words"))
        self._router = network(Router, RouterShape, "router") if len(architecture.shelves) > 1 else None
        self._encoders = [
            network(GroupEncoder, EncoderShape, f"encoder-{n}") for n in range(self._encoder_of.max() + 1)
        ]
        self._autoencoder = network(Autoencoder, AutoencoderShape, "autoencoder")
        self._shapes, self._language_of = architecture.shapes, language_numbers(architecture.shelves)
        self._rotations = arrays.get("alignment/rotations")
        # A model in format 1 has neither of these.
        self._fingerprinter = Fingerprinter(**part_of(arrays, "match")) if "match" in self._shapes else None
        self._bridge = network(Bridge, BridgeShape, "multilingual") if "multilingual" in self._shapes else None

    def all(self, products: pa.Table, space: str, progress: Progress = silent) -> Embedded:
        size = self._shapes[{"global": "autoencoder", "group": "encoder-0"}.get(space, space)]["size"]
        return Embedded.joined(self.stream(products, space, progress), len(products), size)

    def stream(self, products: pa.Table, space: str, progress: Progress = silent) -> Iterator[Embedded]:
        """The products' vectors in order, a part at a time."""
        cores = min(torch.get_num_threads(), _MOST_WORKERS) if self._device.type == "cpu" else 1
        workers = max(1, min(cores, len(products) // _SMALLEST_PART))
        rounds = math.ceil(len(products) / (workers * _LARGEST_PART))
        edges = np.linspace(0, len(products), rounds * workers + 1, dtype=np.int64).tolist()
        parts = (products.slice(start, end - start) for start, end in pairwise(edges))
        progress("embedding", 0, len(products))
        for done, part in zip(edges[1:], side_by_side(partial(self, space=space), parts, workers), strict=True):
            progress("embedding", done, len(products))
            yield part

    @torch.inference_mode()
    def __call__(self, products: pa.RecordBatch | pa.Table, space: str) -> Embedded:
        tokens = tokenise(products["title"])
        word_vectors, positions = self._words.look_up(tokens.words)
        table = torch.as_tensor(word_vectors, device=self._device)
        means = Titles.of(tokens.titles, self._device).word_mean(table)
        shelves = self._shelves(products, tokens.titles, means, positions)
        if space == "match":
            return Embedded(self._fingerprints(tokens, FingerprintShape(**self._shapes["match"])), shelves)
        vectors = self._encoded(tokens.titles, table, means, shelves, joined=space != "group")
        if space == "multilingual":
            vectors = self._bridged(vectors, tokens, positions, shelves)
        elif space == "global" and self._rotations is not None:
            tensors = (vectors, self._language_of[shelves], self._rotations)
            vectors = by_language(*map(torch.from_numpy, tensors)).numpy()
        return Embedded(vectors, shelves)

    def _encoded(
        self, titles: Ragged, table: torch.Tensor, means: torch.Tensor, shelves: np.ndarray, joined: bool
    ) -> np.ndarray:
        """The `global` vectors if `joined`, else the `group` ones."""
        encoders = self._encoder_of[shelves]
        shape, lstm_table = self._encoders[0].shape, self._encoders[0].lstm_table(table)
        last = self._autoencoder if joined else self._encoders[0]
        vectors = np.empty((len(titles), last.shape.size), np.float32)
        for number in np.unique(encoders).tolist():
            rows = np.flatnonzero(encoders == number)
            word_means = means.index_select(0, torch.as_tensor(rows, device=self._device))
            part = encode(self._encoders[number], titles.take(rows, shape.lstm_words), lstm_table, word_means)
            if joined:
                part = self._autoencoder(number, part, word_means, torch.as_tensor(shelves[rows], device=self._device))
            vectors[rows] = part.cpu().numpy()
        return vectors

    def _fingerprints(self, tokens: Tokens, shape: FingerprintShape) -> np.ndarray:
        assert self._fingerprinter is not None
        return self._fingerprinter(terms_of(tokens), len(tokens.titles), shape)

    def _bridged(self, vectors: np.ndarray, tokens: Tokens, positions: np.ndarray, shelves: np.ndarray) -> np.ndarray:
        assert self._bridge is not None
        tensor = partial(torch.as_tensor, device=self._device)
        titles = Titles.of(Ragged(positions[tokens.titles.values], tokens.titles.offsets), self._device)
        fingerprints = tensor(self._fingerprints(tokens, self._bridge.shape.fingerprint))
        return self._bridge(tensor(self._language_of[shelves]), tensor(vectors), titles, fingerprints).cpu().numpy()

    def _shelves(
        self, products: pa.RecordBatch | pa.Table, titles: Ragged, means: torch.Tensor, positions: np.ndarray
    ) -> np.ndarray:
        allowed, case_of = self._finder.candidates(products)
        # A product with one allowed shelf gets it either way.
        if self._router is not None and (allowed.sum(axis=1) > 1).any():
            in_vocabulary = Titles.of(Ragged(positions[titles.values], titles.offsets), self._device)
            scores = self._router(in_vocabulary, means).cpu().numpy()
            return np.where(allowed[case_of], scores, -np.inf).argmax(axis=1)
        return allowed.argmax(axis=1)[case_of]
