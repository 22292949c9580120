"""Titles as the networks read them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from embedder.text.ragged import Ragged


class Titles(NamedTuple):
    words: Tensor
    """The words of all titles, end to end, as rows of some word table."""
    offsets: Tensor

    @staticmethod
    def of(titles: Ragged, device: torch.device | None = None) -> "Titles":
        return Titles(torch.as_tensor(titles.values, device=device), torch.as_tensor(titles.offsets, device=device))

    def sum(self, table: Tensor) -> Tensor:
        return F.embedding_bag(self.words, table, self.offsets, mode="sum", include_last_offset=True)

    def word_mean(self, table: Tensor) -> Tensor:
        """The mean of each title's word vectors, at unit length."""
        return F.normalize(self.sum(table), dim=1)

    def sum_with_sparse_gradient(self, table: Tensor) -> Tensor:
        """As `sum`, but the gradient has one row per distinct word, so a step's cost ignores the vocabulary's size."""
        distinct, words = self.words.unique(return_inverse=True)
        return Titles(words, self.offsets).sum(F.embedding(distinct, table, sparse=True))
