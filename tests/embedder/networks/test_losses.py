import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.special import log_softmax

from embedder.networks import losses

SCORES = np.random.default_rng(0).normal(size=(3, 4))
TFIDF = np.array([[0.6, 0, 0.8, 0], [0, 0, 0, 0], [0, 1, 0, 0]])
TERMS = losses.Terms.of(sp.csr_array(TFIDF))


def test_classification_skips_missing_labels():
    logs = log_softmax(SCORES, axis=1)
    loss = losses.classification_loss(torch.tensor(SCORES), torch.tensor([2, losses.MISSING_CLASS, 0]))
    assert loss.item() == pytest.approx(-(logs[0, 2] + logs[2, 0]) / 2)


def test_regression_skips_missing_values_and_their_gradient():
    predictions = torch.tensor([[1.0], [5.0], [2.0]], requires_grad=True)
    loss = losses.regression_loss(predictions, torch.tensor([0.0, np.nan, 4.0]))
    loss.backward()
    assert loss.item() == pytest.approx((1 + 4) / 2)
    assert predictions.grad.ravel().tolist() == [1, 0, -2]


def test_a_batch_with_no_labels_costs_nothing():
    assert losses.classification_loss(torch.tensor(SCORES), torch.full((3,), losses.MISSING_CLASS)) == 0
    assert losses.regression_loss(torch.ones(3, 1), torch.full((3,), np.nan)) == 0


def test_softmax_decoding():
    logs = log_softmax(SCORES, axis=1)
    expected = -((0.6 * logs[0, 0] + 0.8 * logs[0, 2]) / 1.4 + logs[2, 1]) / 2
    assert losses.softmax_decoding_loss(torch.tensor(SCORES), TERMS).item() == pytest.approx(expected)


def test_squared_decoding():
    expected = ((SCORES - TFIDF) ** 2).sum() / 3
    assert losses.squared_decoding_loss(torch.tensor(SCORES), TERMS).item() == pytest.approx(expected)


def test_contrast():
    other = np.random.default_rng(1).normal(size=(3, 4))
    cosines = SCORES @ other.T / np.outer(np.linalg.norm(SCORES, axis=1), np.linalg.norm(other, axis=1))
    expected = -(np.trace(log_softmax(cosines / 0.2, axis=0)) + np.trace(log_softmax(cosines / 0.2, axis=1))) / 6
    assert losses.contrastive_loss(torch.tensor(SCORES), torch.tensor(other), 0.2).item() == pytest.approx(expected)


def test_sparsity():
    hidden = torch.tensor([[0.1, 0.05], [0.3, 0.05]])
    divergence = 0.05 * np.log(0.05 / 0.2) + 0.95 * np.log(0.95 / 0.8)
    assert losses.sparsity_loss(hidden, "sigmoid").item() == pytest.approx(divergence, abs=1e-6)
    assert losses.sparsity_loss(-hidden, "linear").item() == pytest.approx(0.25)
