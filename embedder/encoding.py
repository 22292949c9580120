"""Runs an encoder over any number of titles."""

from contextlib import nullcontext

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from embedder.networks.encoder import GroupEncoder
from embedder.networks.titles import Titles
from embedder.text.ragged import Ragged

# Padded words in one pass: few enough to stay in a processor's cache, or enough to fill a GPU.
_WORDS_AT_ONCE = {"cpu": 4_096, "cuda": 262_144}


@torch.no_grad()
def encode(encoder: GroupEncoder, titles: Ragged, lstm_table: Tensor, word_means: Tensor) -> Tensor:
    """The titles' `group` vectors, of unit length."""
    device, lengths = lstm_table.device, titles.lengths
    vectors = lstm_table.new_empty(len(titles), encoder.shape.size)
    longest_first = np.argsort(-lengths, kind="stable")
    start = 0
    # cuDNN would otherwise round to TF32, and differently from one batch shape to the next.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False) if lstm_table.is_cuda else nullcontext():
        while start < len(titles):
            rows = longest_first[start : start + _WORDS_AT_ONCE[device.type] // lengths[longest_first[start]]]
            places = torch.as_tensor(rows, device=device)
            part = encoder(Titles.of(titles.take(rows), device), lstm_table, word_means.index_select(0, places))
            vectors.index_copy_(0, places, part)
            start += len(rows)
    return F.normalize(vectors, dim=1)
