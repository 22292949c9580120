"""The encoding half of the multimodal autoencoder, which turns `global` vectors into `multilingual` ones."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from embedder.networks.titles import Titles
from embedder.text.fingerprints import FingerprintShape


@dataclass(frozen=True)
class BridgeShape:
    families: list[int]
    """For each language, a number that it shares with the languages that pairs link it to."""
    global_size: int
    words: int
    """How many of the commonest words have a row of their own; 0 for no word table."""
    size: int
    term_weight: float

    @property
    def fingerprint(self) -> FingerprintShape:
        return FingerprintShape(self.size, idf_power=1.0, digit_weight=1.75)


class Bridge(nn.Module):
    """Its input has one block per language, all zero but the product's own, so only that block is multiplied.

    A table of words learns what translates what. The title's fingerprint adds the brands and numbers that
    are written alike in every language, even those that training never saw.
    """

    def __init__(self, shape: BridgeShape) -> None:
        super().__init__()
        self.shape = shape
        self.blocks = nn.Parameter(torch.eye(shape.global_size, shape.size).repeat(len(shape.families), 1, 1))
        self.words = nn.Parameter(torch.zeros(shape.words + 1, shape.size))

    def forward(self, languages: Tensor, global_vectors: Tensor, titles: Titles, fingerprints: Tensor) -> Tensor:
        """`titles` holds places in the vocabulary."""
        learned = by_language(global_vectors, languages, self.blocks)
        if self.shape.words:
            words = Titles(titles.words.clamp_max(self.shape.words), titles.offsets)
            learned = learned + words.sum(self.words) / titles.offsets.diff()[:, None].sqrt()
        return F.normalize(F.normalize(learned, dim=1) + self.shape.term_weight * fingerprints, dim=1)


def by_language(vectors: Tensor, languages: Tensor, blocks: Tensor) -> Tensor:
    """Each vector times its language's block."""
    products = vectors.new_empty(len(vectors), blocks.shape[2])
    for language in languages.unique().tolist():
        rows = languages == language
        products[rows] = (vectors[rows] @ blocks[language]).to(products.dtype)
    return products
