"""The last stage: the multimodal autoencoder that joins the languages in the `multilingual` space."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from embedder.networks.bridge import Bridge, BridgeShape, by_language
from embedder.networks.losses import contrastive_loss, squared_distance
from embedder.networks.titles import Titles
from embedder.networks.weights import arrays_of
from embedder.progress import Progress
from embedder.settings import MultilingualSettings
from embedder.shelves import language_numbers
from embedder.store.manifest import Architecture
from embedder.text.fingerprints import Fingerprinter
from embedder.text.ragged import Ragged
from embedder.text.terms import terms_of
from embedder.text.tokeniser import tokenise
from embedder.training.batching import shuffled_batches
from embedder.training.fitting import StageModule, fit, seeded
from embedder.training.jobs import Job, Result
from embedder.training.pairs import UNPAIRED
from embedder.vectoriser import Vectoriser

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.03, 20, 1_000
# In training the fingerprints are faint, or they would do the work that the weights should learn.
_FINGERPRINT_IN_TRAINING = 0.5


@dataclass
class BridgingSettings:
    multilingual: MultilingualSettings
    architecture: Architecture
    families: list[int]


class Listings(NamedTuple):
    languages: Tensor
    global_vectors: Tensor
    titles: Titles
    fingerprints: Tensor


class Sample:
    """What the bridge reads of each listing, and each paired product's listings."""

    def __init__(self, job: Job[BridgingSettings], shape: BridgeShape) -> None:
        table, architecture = job.sample(), job.settings.architecture
        parts = {name: Result.read(path).arrays for name, path in job.inputs.items() if name != "sample"}
        arrays = {f"{part}/{name}": array for part, own in parts.items() for name, array in own.items()}
        vectors, shelves = Vectoriser(architecture, arrays, job.run.device).all(table, "global")
        self.vectors, self.languages = torch.from_numpy(vectors), language_numbers(architecture.shelves)[shelves]
        tokens = tokenise(table["title"])
        positions = job.word_vectors().look_up(tokens.words).positions
        self.titles = Ragged(positions[tokens.titles.values], tokens.titles.offsets)
        fingerprinter = Fingerprinter(**parts["match"])
        self.fingerprints = torch.from_numpy(fingerprinter(terms_of(tokens), len(table), shape.fingerprint))
        products = table["product"].to_numpy()
        paired = np.flatnonzero(products != UNPAIRED)
        distinct, numbers = np.unique(products[paired], return_inverse=True)
        self.products = Ragged.grouped(paired, numbers, len(distinct))

    def take(self, rows: np.ndarray, titles: Ragged, fingerprint_scale: float) -> Listings:
        languages = torch.from_numpy(self.languages[rows])
        return Listings(languages, self.vectors[rows], Titles.of(titles), fingerprint_scale * self.fingerprints[rows])

    def draw_pairs(self, products: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Two rows of listings: for each product, one in each of two of its languages."""
        listings = self.products.take(products)
        owners, starts = listings.owners, listings.offsets[:-1]
        first = listings.values[starts + random.integers(listings.lengths)]
        in_own_language = self.languages[listings.values] == self.languages[first][owners]
        second = listings.values[np.lexsort((random.random(len(owners)), in_own_language, owners))[starts]]
        return np.stack([first, second])


class BridgingModule(StageModule):
    def __init__(self, job: Job[BridgingSettings], shape: BridgeShape, sample: Sample, products: np.ndarray) -> None:
        self.settings = job.settings.multilingual
        super().__init__(job, self.settings.schedule, len(products))
        self.sample = sample
        self.products = shuffled_batches(job.team.share(products), self.schedule.batch_size, job.random())
        self.bridge = Bridge(shape)
        self.decoders = nn.Parameter(self.bridge.blocks.detach().mT.contiguous())

    def batch(self, step: int) -> Listings:
        """Three equal parts: listings, their translations, and listings that need have none."""
        random = self.job.random(1, step, *range(self.job.team.rank))
        pairs = self.sample.draw_pairs(next(self.products), random)
        rows = np.append(pairs, random.integers(len(self.sample.titles), size=pairs.shape[1]))
        titles = self.sample.titles.take(rows).thinned(self.settings.word_dropout, random)
        return self.sample.take(rows, titles, _FINGERPRINT_IN_TRAINING)

    def losses(self, batch: Listings) -> dict[str, Tensor]:
        settings = self.settings
        noisy = batch._replace(global_vectors=F.dropout(batch.global_vectors, settings.input_dropout))
        left, right, alone = self.bridge(*noisy).float().chunk(3)

        def decoding_loss(*hidden: Tensor) -> Tensor:
            rows = slice(sum(map(len, hidden)))
            decoded = by_language(torch.cat(hidden), batch.languages[rows], self.decoders)
            return squared_distance(decoded, batch.global_vectors[rows])

        both = F.normalize(left + right, dim=1)
        return {
            "contrast": settings.contrast_weight * contrastive_loss(left, right, settings.temperature),
            "reconstruct": settings.reconstruct_weight
            * (decoding_loss(right, left, alone) + decoding_loss(both, both)),
        }


def train_bridge(job: Job[BridgingSettings], progress: Progress) -> Result:
    settings, shapes = job.settings.multilingual, job.settings.architecture.shapes
    words = min(settings.max_words, len(job.word_vectors().words))
    shape = BridgeShape(
        job.settings.families, shapes["autoencoder"]["size"], words, settings.size, settings.term_weight
    )
    sample = Sample(job, shape)
    products = job.random(2).permutation(len(sample.products))
    count = int(np.clip(len(products) * _HELD_OUT_SHARE, min(_FEWEST_HELD_OUT, len(products) // 2), _MOST_HELD_OUT))
    with seeded(job):
        module = BridgingModule(job, shape, sample, products[count:])
        fit(module, progress)
    report = {"held_out": count, "hit_at_1": _hit_rate(module.bridge, sample, products[:count], job.random(3))}
    return Result(arrays_of(module.bridge), {"shape": asdict(shape), "report": report})


@torch.no_grad()
def _hit_rate(bridge: Bridge, sample: Sample, products: np.ndarray, random: np.random.Generator) -> float:
    """How often a listing is nearest to its own translation, among those of the other held-out products."""
    rows = sample.draw_pairs(products, random).ravel()
    left, right = bridge(*sample.take(rows, sample.titles.take(rows), 1)).chunk(2)
    scores = left @ right.T
    return float((scores.diagonal() >= scores.amax(dim=1)).float().mean())
