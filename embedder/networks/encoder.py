"""The BiLSTM that turns a title into a `group` vector."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from embedder.networks.titles import Titles

# Word vectors have about unit length, which is too faint an input for freshly initialised layers.
_INPUT_GAIN = 4.0


@dataclass(frozen=True)
class EncoderShape:
    word_size: int
    size: int
    lstm_input: int
    """How many leading dimensions of the word vectors the LSTM reads; 0 for no LSTM."""
    pooling: str
    word_mean: bool
    lstm_words: int | None = None
    """How many of a title's first words the LSTM reads; None for all. The word mean always has all."""


class GroupEncoder(nn.Module):
    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        # Two one-way LSTMs, each padded after its last word: as exact as packed sequences, and several times faster.
        directions = 2 if shape.lstm_input else 0
        self.lstms = nn.ModuleList(nn.LSTM(shape.lstm_input, shape.size // 2) for _ in range(directions))
        self.projection = nn.Linear(shape.word_size, shape.size) if shape.word_mean else None

    def lstm_table(self, table: Tensor) -> Tensor:
        return table[:, : self.shape.lstm_input] * _INPUT_GAIN

    def forward(self, titles: Titles, lstm_table: Tensor, word_mean: Tensor) -> Tensor:
        if self.projection is None:
            return self._pooled_states(titles, lstm_table)
        projected = self.projection(word_mean) * _INPUT_GAIN
        return projected + self._pooled_states(titles, lstm_table) if self.lstms else projected

    def _pooled_states(self, titles: Titles, table: Tensor) -> Tensor:
        first, lengths = titles.offsets[:-1], titles.offsets.diff().clamp(1, self.shape.lstm_words)
        last = first + lengths - 1
        steps = torch.arange(int(lengths.max()), device=table.device)[:, None]
        readings = (torch.minimum(first + steps, last), torch.maximum(last - steps, first))
        weights = (steps < lengths) / lengths if self.shape.pooling == "mean" else steps == lengths - 1
        pooled = []
        for lstm, reading in zip(self.lstms, readings, strict=True):
            states, _ = lstm(F.embedding(titles.words[reading], table))
            pooled.append((states * weights[..., None].to(states.dtype)).sum(0))
        return torch.cat(pooled, dim=1)
