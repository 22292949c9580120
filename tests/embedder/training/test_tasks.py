import numpy as np
import pytest

from embedder.training.batching import shuffled_batches
from embedder.training.tasks import draw_tasks, normal_scores, task_shares


@pytest.mark.parametrize(("decode_share", "expected"), [(0.7, [0.7, 0.1, 0.1, 0.1]), (None, [0.25] * 4)])
def test_each_step_draws_one_task_in_proportion(decode_share, expected):
    shares = task_shares(4, decode_share)
    draws = [draw_tasks(shares, "alternating", np.random.default_rng([0, step])) for step in range(3000)]
    assert {len(drawn) for drawn in draws} == {1}
    np.testing.assert_allclose(np.bincount(np.ravel(draws)) / 3000, expected, atol=0.025)


def test_a_joint_step_trains_every_task():
    assert list(draw_tasks(task_shares(3, 0.7), "joint", np.random.default_rng(0))) == [0, 1, 2]


def test_skewed_numbers_are_scaled_within_each_group():
    cheap = np.random.default_rng(0).lognormal(0, 2, 500)
    values = np.concatenate([cheap, cheap * 1e6, [np.nan, 3, 3]])
    scores = normal_scores(values, np.repeat([0, 1, 2], [500, 501, 2]))
    np.testing.assert_array_equal(scores[:500], scores[500:1000])
    assert (scores[:500].mean(), scores[:500].std()) == pytest.approx((0, 1), abs=0.01)
    assert (np.diff(scores[np.argsort(cheap)]) > 0).all()
    assert np.isnan(scores[1000:]).all()


def test_a_pass_visits_every_row_once():
    rows = np.arange(3, 1003)
    batches = shuffled_batches(rows, 64, np.random.default_rng(0), lengths=np.arange(1003) % 17)
    assert sorted(np.concatenate([next(batches) for _ in range(16)])) == rows.tolist()
