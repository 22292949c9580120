"""What the stages that have a text network share."""

from collections.abc import Callable

import numpy as np
import torch

from embedder.errors import InputError
from recsys.models.trust import Trust

_ROWS_AT_ONCE = 64


def read_all(module: torch.nn.Module, read: Callable[[np.ndarray], torch.Tensor], lengths: np.ndarray) -> np.ndarray:
    """The output for every row, without dropout. Rows of like length go together, which saves padding."""
    order, was_training = np.argsort(lengths, kind="stable"), module.training
    module.eval()
    with torch.no_grad():
        parts = [read(rows).float().cpu().numpy() for rows in np.array_split(order, -(-len(order) // _ROWS_AT_ONCE))]
    module.train(was_training)
    return np.concatenate(parts)[np.argsort(order)]


def check_readable(trust: Trust) -> None:
    if not len(trust.learning):
        raise InputError(
            "No two items with ratings share a word or a character, so a text network has nothing to learn from. "
            "Give fuller texts, or use recommender=bayes_mf."
        )


def parameter_count(network: torch.nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
