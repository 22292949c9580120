import numpy as np
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from recsys.kernels.ranking import NO_COLUMN, best_of_dense, best_of_sparse
from recsys.kernels.solving import Prior, solve_rows
from recsys.networks.deep_cnn import DeepCnn
from recsys.networks.text_cnn import TextCnn
from recsys.settings import CnnSettings, DeepCnnSettings


def sparse(rows, columns, density, random):
    return sp.random_array((rows, columns), density=density, rng=random, dtype=np.float32, format="csr")


def test_each_row_is_its_own_ridge_regression():
    random = np.random.default_rng(0)
    ratings, other = sparse(60, 900, 0.5, random), random.standard_normal((900, 6))
    prior, weights = Prior(random.standard_normal((60, 6)), np.eye(6) * 3 + 1), random.random(60) + 0.1
    solved = solve_rows(ratings, other, prior, weights)
    for row in range(60):
        own = ratings[[row]]
        fixed, targets = np.column_stack([other[own.indices, :-1], np.ones(own.nnz)]), own.data - other[own.indices, -1]
        expected = np.linalg.solve(
            weights[row] * fixed.T @ fixed + prior.precision,
            weights[row] * fixed.T @ targets + prior.precision @ prior.means[row],
        )
        np.testing.assert_allclose(solved.means[row], expected, atol=1e-4)
        np.testing.assert_allclose(solved.errors[row], np.sum((fixed @ expected - targets) ** 2), rtol=1e-3)


@given(st.integers(0, 999), st.integers(1, 40), st.floats(0, 1))
def test_the_best_columns_are_those_of_the_whole_product(seed, k, share):
    random = np.random.default_rng(seed)
    left, right, barred = sparse(7, 9, 0.3, random), sparse(9, 30, 0.2, random), sparse(7, 30, 0.3, random)
    allowed, base = random.random(30) < share, random.random(30, np.float32) + 0.01
    dense = np.column_stack([left.toarray(), np.ones(7, np.float32)]), np.column_stack([right.toarray().T, base])
    scores = np.where(allowed & (barred.toarray() == 0), dense[0] @ dense[1].T, -np.inf)
    for best in (best_of_dense(*dense, k, barred, allowed), best_of_sparse(left, right, k, barred, allowed, base)):
        np.testing.assert_allclose(best.scores[:, :30], -np.sort(-scores)[:, :k], rtol=1e-5)
        found = best.columns != NO_COLUMN
        np.testing.assert_allclose(np.take_along_axis(scores, best.columns, 1)[found], best.scores[found], rtol=1e-5)


def test_the_text_cnn_is_a_convolution_with_the_same_gradients():
    torch.manual_seed(0)
    cnn, texts = TextCnn(30, CnnSettings(5, 4, [3], 6, 0), 2), torch.randint(1, 20, (3, 12))
    kernel = cnn.kernels[0].weight.view(3, 4, 5).permute(1, 2, 0)
    words = cnn.embedding(torch.nn.functional.pad(texts, (0, 3))).transpose(1, 2)
    plain, ours = cnn.dense(torch.conv1d(words, kernel, cnn.bias).relu().amax(2)), cnn(texts)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(out.sum(), list(cnn.parameters())) for out in (ours, plain)))


def test_padding_changes_no_networks_output():
    torch.manual_seed(0)
    texts = torch.randint(1, 200, (2, 40))
    for cnn in (TextCnn(200, CnnSettings(), 4).eval(), DeepCnn(200, 500, DeepCnnSettings()).eval()):
        torch.testing.assert_close(cnn(torch.nn.functional.pad(texts, (0, 300))), cnn(texts))
