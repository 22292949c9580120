"""One side of `text_cnn`: what a user's or an item's fields and text say of its factors and bias."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from recsys.networks.text_cnn import TextCnn
from recsys.settings import TowerSettings

_FIELD_SIZE = 32


class Fields(NamedTuple):
    labels: Tensor
    """Padded with 0, as the texts are."""
    texts: Tensor
    vectors: Tensor


class Tower(nn.Module):
    def __init__(self, labels: int, symbols: int, vector_size: int, settings: TowerSettings) -> None:
        super().__init__()
        self.labels = nn.EmbeddingBag(labels, _FIELD_SIZE, mode="sum", padding_idx=0)
        self.labels.weight.data *= 0.1
        self.text = TextCnn(symbols, settings.cnn, _FIELD_SIZE) if symbols > 1 else None
        inputs = _FIELD_SIZE * (1 + bool(self.text)) + vector_size
        self.dense = nn.Sequential(
            nn.Linear(inputs, settings.cnn.hidden),
            nn.Tanh(),
            nn.Dropout(settings.cnn.dropout),
            nn.Linear(settings.cnn.hidden, settings.factors + 1),
        )

    def forward(self, fields: Fields) -> Tensor:
        text = [self.text(fields.texts).float()] if self.text else []
        return self.dense(torch.cat([self.labels(fields.labels), *text, fields.vectors], 1)).float()
