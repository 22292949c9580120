"""The encoding half of the sparse autoencoder, which turns `group` vectors into `global` ones."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn


@dataclass(frozen=True)
class AutoencoderShape:
    encoders: int
    shelves: int
    group_size: int
    word_size: int
    size: int
    activation: str
    word_weight: float


class Autoencoder(nn.Module):
    """Its input has one block per encoder, all zero but the product's own, so only that block is multiplied.

    One more block, shared by every group, holds the mean of the title's word vectors.
    """

    shelf_codes: Tensor

    def __init__(self, shape: AutoencoderShape) -> None:
        super().__init__()
        self.shape = shape
        self.blocks = nn.Parameter(torch.randn(shape.encoders, shape.group_size, shape.size) / shape.size**0.5)
        self.shared = nn.Parameter(torch.eye(shape.word_size, shape.size))
        self.bias = nn.Parameter(torch.zeros(shape.size))
        self.register_buffer("shelf_codes", torch.zeros(shape.shelves, shape.size))

    def hidden(self, encoder: int | slice, group_vectors: Tensor, word_mean: Tensor) -> Tensor:
        """With a slice of encoders, the inputs have a leading dimension with one entry for each."""
        summed = group_vectors @ self.blocks[encoder] + self.bias
        if self.shape.word_weight:
            summed = summed + self.shape.word_weight * word_mean @ self.shared
        return summed.sigmoid() if self.shape.activation == "sigmoid" else summed

    def forward(self, encoder: int, group_vectors: Tensor, word_mean: Tensor, shelves: Tensor) -> Tensor:
        content = F.normalize(self.hidden(encoder, group_vectors, word_mean), dim=1)
        return F.normalize(content + self.shelf_codes[shelves], dim=1)
