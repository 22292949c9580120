"""The training losses. Each is a mean over the products that have its target."""

from typing import NamedTuple

import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

MISSING_CLASS = -1
_TARGET_ACTIVITY = 0.05


class Terms(NamedTuple):
    """The non-zero entries of a batch of TF-IDF vectors."""

    rows: Tensor
    columns: Tensor
    weights: Tensor

    @staticmethod
    def of(vectors: sp.csr_array) -> "Terms":
        entries = vectors.tocoo()
        return Terms(torch.tensor(entries.row).long(), torch.tensor(entries.col).long(), torch.tensor(entries.data))


def classification_loss(scores: Tensor, classes: Tensor) -> Tensor:
    total = F.cross_entropy(scores, classes, ignore_index=MISSING_CLASS, reduction="sum")
    return total / (classes != MISSING_CLASS).sum().clamp_min(1)


def regression_loss(predictions: Tensor, values: Tensor) -> Tensor:
    known = ~values.isnan()
    return (predictions[known, 0] - values[known]).square().sum() / known.sum().clamp_min(1)


def softmax_decoding_loss(scores: Tensor, terms: Terms) -> Tensor:
    """Cross-entropy against each title's TF-IDF weights, scaled to sum to 1."""
    totals = terms.weights.new_zeros(len(scores)).index_add_(0, terms.rows, terms.weights)
    log_chances = scores.log_softmax(dim=1)[terms.rows, terms.columns]
    return -(log_chances * terms.weights / totals[terms.rows]).sum() / totals.count_nonzero().clamp_min(1)


def squared_decoding_loss(predictions: Tensor, terms: Terms) -> Tensor:
    vectors = terms.weights.new_zeros(predictions.shape).index_put_((terms.rows, terms.columns), terms.weights)
    return squared_distance(predictions, vectors)


def squared_distance(predictions: Tensor, vectors: Tensor) -> Tensor:
    return (predictions - vectors).square().sum(dim=-1).mean()


def contrastive_loss(left: Tensor, right: Tensor, temperature: float) -> Tensor:
    """Each row must pick its own partner out of the other side's rows, by cosine, in both directions."""
    scores = F.normalize(left, dim=1) @ F.normalize(right, dim=1).T / temperature
    partners = torch.arange(len(scores), device=scores.device)
    return (F.cross_entropy(scores, partners) + F.cross_entropy(scores.T, partners)) / 2


def sparsity_loss(hidden: Tensor, activation: str) -> Tensor:
    """For sigmoid units, how far their mean activity is from 5% (Kullback-Leibler); for linear ones, the L1 norm."""
    if activation != "sigmoid":
        return hidden.abs().sum(dim=1).mean()
    activity, target = hidden.float().mean(dim=0).clamp(1e-6, 1 - 1e-6), _TARGET_ACTIVITY
    return (target * (target / activity).log() + (1 - target) * ((1 - target) / (1 - activity)).log()).sum()
