"""The small classifier that picks a shelf for a title that came without its group or language."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from embedder.networks.titles import Titles


@dataclass(frozen=True)
class RouterShape:
    vocabulary: int
    word_size: int
    size: int
    shelves: int


class Router(nn.Module):
    """Linear in the title's words, through a narrow table, and in their mean vector, which covers unseen words."""

    def __init__(self, shape: RouterShape) -> None:
        super().__init__()
        self.shape = shape
        self.words = nn.Parameter(torch.zeros(shape.vocabulary + 1, shape.size))
        self.scores = nn.Linear(shape.size + shape.word_size, shape.shelves)

    def forward(self, titles: Titles, word_mean: Tensor) -> Tensor:
        """`titles` holds places in the vocabulary."""
        summed = titles.sum_with_sparse_gradient(self.words) if self.training else titles.sum(self.words)
        return self.scores(torch.cat([summed / titles.offsets.diff()[:, None].sqrt(), word_mean], dim=1))
