"""What every recommender promises."""

import numpy as np
import pandas as pd
import pytest
import torch

import recsys
from embedder import InputError
from recsys.settings import RECOMMENDERS


def events_for(settings, shop):
    return shop.ratings if settings.scorer == "ratings" else shop.purchases


def kinds(ids):
    return np.array([int(name.lstrip("u")) % 4 for name in ids])


@pytest.fixture(scope="module", params=RECOMMENDERS)
def settings(request, brief):
    settings = brief(request.param)
    if request.param == "char_dcnn_mf_full":
        settings.cnn.dense = 100
    return settings


@pytest.fixture(scope="module")
def rec(settings, shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rec")
    recsys.train(events_for(settings, shop), folder, items=shop.items, recommender=settings, device="cpu")
    return recsys.load(folder)


def test_it_beats_its_baseline(rec):
    held = rec.info()["validation"]
    ratio = held["figure"] / held["baseline_figure"]
    assert ratio < 0.85 if held["metric"] == "RMSE" else ratio > 1.3


def test_lists_are_full_ranked_and_to_the_users_taste(rec, settings, shop):
    lists = rec.recommend(all=True, k=5)
    assert list(lists) == ["user_id", "rank", "item_id", "score", "source"]
    assert lists["rank"].tolist() == [1, 2, 3, 4, 5] * 200
    assert (lists.groupby("user_id")["score"].diff().dropna() <= 0).all()
    assert lists.merge(events_for(settings, shop), on=["user_id", "item_id"]).empty
    assert np.mean(kinds(lists["user_id"]) == kinds(lists["item_id"])) > 0.8
    one = rec.recommend("u7", k=5)
    np.testing.assert_allclose(one["score"], lists.query("user_id == 'u7'")["score"], rtol=1e-4)


def test_among_and_repeats_decide_what_may_be_listed(rec, settings, shop):
    had = events_for(settings, shop).query("user_id == 'u7'")["item_id"].tolist()
    assert rec.recommend("u7", among=had).empty
    assert set(rec.recommend("u7", among=had, repeats=True, k=999)["item_id"]) == set(had)


def test_a_new_user_is_served_from_a_history_or_by_popularity(rec):
    history = ["0001", "0005", "0013", "0017", "0025"]
    listed = rec.recommend(history=history, among=[f"{n:04}" for n in range(200)])
    assert np.mean(kinds(listed["item_id"]) == 1) >= 0.8
    assert set(listed["source"]) == {"history"}
    assert not set(history) & set(listed["item_id"])
    assert set(rec.recommend("a stranger")["source"]) == {"popularity"}


def test_a_new_item_is_scored_from_its_text(rec, shop):
    listed = rec.recommend(all=True, among=shop.unseen["item_id"], k=2)
    assert set(listed["source"]) == {"text"}
    if rec.info()["scale"]:
        errors = rec.predict(shop.unseen)["prediction"] - shop.unseen["rating"].to_numpy()
        # The ablation has no bias from text, and the paper's full network needs far more steps than a test takes.
        is_weak = rec.info()["recommender"] in ("char_dcnn_mf_plain_bias", "char_dcnn_mf_full")
        assert errors.std() < (1 if is_weak else 0.9) * shop.unseen["rating"].std()
    else:
        assert np.mean(kinds(listed["user_id"]) == kinds(listed["item_id"])) > 0.8


def test_predictions_keep_their_order_and_stay_in_the_scale(rec, shop):
    strangers = pd.DataFrame({"user_id": ["nobody", "u1", "nobody"], "item_id": ["0001", "nothing", "nothing"]})
    pairs = pd.concat([shop.ratings[::-1], strangers], ignore_index=True)[["user_id", "item_id"]]
    predicted = rec.predict(pairs)
    assert predicted[["user_id", "item_id"]].to_numpy().tolist() == pairs.to_numpy().tolist()
    assert predicted["prediction"].between(*rec.info()["scale"] or (-1, np.inf)).all()


def test_similar_items_are_of_one_kind(rec):
    similar = rec.similar("0002", k=5)
    assert "0002" not in set(similar["item_id"])
    assert np.mean(kinds(similar["item_id"]) == 2) >= 0.8
    with pytest.raises(InputError, match="no item"):
        rec.similar("2")


def test_exported_vectors_multiply_to_the_scores(rec, shop, tmp_path):
    rec.export(tmp_path)
    users, items = (pd.read_parquet(tmp_path / side).set_index("id")["embedding"] for side in ("users", "items"))
    products = (np.stack(users[shop.ratings["user_id"]]) * np.stack(items[shop.ratings["item_id"]])).sum(axis=1)
    predicted = rec.predict(shop.ratings)["prediction"]
    if rec.info()["scorer"] == "graph":
        assert np.corrcoef(products, predicted)[0, 1] > 0.9
    else:
        np.testing.assert_allclose(products.clip(*rec.info()["scale"] or (-1, 1)), predicted, atol=1e-4)


def test_the_order_of_the_rows_changes_nothing(rec, settings, shop, tmp_path):
    events, items = (table.sample(frac=1, random_state=0) for table in (events_for(settings, shop), shop.items))
    again = recsys.train(events, tmp_path, items=items, recommender=settings, device="cpu")
    pd.testing.assert_frame_equal(again.predict(shop.unseen), rec.predict(shop.unseen))


def test_a_handful_of_events_is_enough(settings, brief, tmp_path):
    events = pd.DataFrame({"user": list("aabc"), "item": list("xyxz"), "rating": [1, 5, 2, 4]})
    items = pd.DataFrame({"id": list("xyzw"), "title": ["red mug", "blue mug", "red hat", None]})
    rec = recsys.train(events, tmp_path, items=items, recommender=settings, device="cpu")
    assert rec.recommend("a")["item_id"].tolist() == ["z"]


@pytest.mark.gpu
def test_a_network_trains_on_a_gpu(settings, shop, tmp_path):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    rec = recsys.train(events_for(settings, shop), tmp_path, items=shop.items, recommender=settings)
    assert (torch.cuda.max_memory_allocated() > before) == settings.has_network
    test_it_beats_its_baseline(rec)
