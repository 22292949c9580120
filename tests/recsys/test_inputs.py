from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import embedder
import recsys
from embedder import InputError, ShelfvecError


@pytest.fixture
def train(tmp_path):
    return lambda events, **options: recsys.train(events, tmp_path / "rec", device="cpu", **options)


def test_the_default_follows_the_events(train, shop):
    assert train(shop.ratings).info()["recommender"] == "bayes_mf"
    assert train(shop.purchases).info()["recommender"] == "next_item"
    assert train(shop.ratings.assign(rating=1)).info()["recommender"] == "next_item"
    with pytest.raises(InputError, match="no rating column"):
        train(shop.purchases, recommender="pmf")
    with pytest.raises(InputError, match="--items"):
        train(shop.ratings, recommender="conv_mf")


def test_a_raw_order_log(train, shop, tmp_path, caplog):
    clean = shop.purchases.sort_values("timestamp")
    days = pd.Timestamp("2011-01-01") + pd.to_timedelta(clean["timestamp"], "D")
    log = pd.DataFrame(
        {"Buyer": clean["user_id"], "Code": clean["item_id"], "When": days.dt.strftime("%d/%m/%Y %H:%M")}
    )
    returns, guests = log[:50].assign(Code="0239", Quantity=-1), log[:7].assign(Buyer=None, Quantity=1)
    pd.concat([log.assign(Quantity=2), log[:30].assign(Quantity=1), returns, guests]).to_csv(tmp_path / "log.csv")
    raw = train(tmp_path / "log.csv", user="buyer", item="code", time="when", where="Quantity>0").recommend(all=True)
    assert "skipped 7 rows with no user" in caplog.text
    pd.testing.assert_frame_equal(raw, train(clean).recommend(all=True))


def test_movielens_files_and_any_scale(train, shop, tmp_path):
    numbered = shop.ratings.assign(user_id=shop.ratings["user_id"].str[1:])
    (tmp_path / "ratings.dat").write_text(numbered.to_csv(header=False, index=False).replace(",", "::"))
    stars = train(tmp_path / "ratings.dat", recommender="bias_svd").predict(numbered)["prediction"]
    points = train(numbered.assign(rating=numbered["rating"] * 40 - 100), recommender="bias_svd").predict(numbered)
    np.testing.assert_allclose(points["prediction"], stars * 40 - 100, atol=0.1)


def test_the_latest_of_repeated_ratings_counts(train, shop):
    earlier = shop.ratings.assign(rating=1.0, timestamp=-1)
    twice = train(pd.concat([shop.ratings, earlier]), recommender="pmf").predict(shop.ratings)
    pd.testing.assert_frame_equal(twice, train(shop.ratings, recommender="pmf").predict(shop.ratings))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x,4,1\nb,y,good,2", r"3.*'good' is not a number"),
        ("a,x,4,1\nb,y,,2", "rating is blank"),
        ("a,x,4,2020-01-01\nb,y,3,soon", "'soon' is not a time"),
        ("a,x,4,01/02/2020\nb,y,3,02/01/2020\nc,y,3,01/03/2020\nd,y,3,01/01/2020", "--time-format"),
    ],
)
def test_a_bad_cell_is_named_and_the_old_recommender_stays(train, shop, tmp_path, rows, message):
    before = train(shop.purchases).info()
    (tmp_path / "bad.csv").write_text(f"user_id,item_id,rating,timestamp\n{rows}\n")
    with pytest.raises(InputError, match=message):
        train(tmp_path / "bad.csv")
    assert recsys.load(tmp_path / "rec").info() == before


def test_texts_of_validation_events_are_never_read(train, shop, brief):
    valid, training = shop.ratings[::10], shop.ratings.drop(shop.ratings.index[::10])
    own, telling = (
        part.assign(text=np.where(part["rating"] > 3, "loved it", "sent it back")) for part in (training, valid)
    )
    for settings in (brief("bayes_mf"), brief("char_dcnn_mf", 4)):
        without, given = (
            train(training, valid=valid, texts=texts, recommender=settings).predict(valid)
            for texts in (own, pd.concat([own, telling]))
        )
        pd.testing.assert_frame_equal(without, given)


def test_tags_alone_describe_new_items(train, shop):
    tags = shop.items.assign(tag=shop.items["title"].str.split()).explode("tag")[["id", "tag"]]
    predicted = train(shop.ratings, texts=tags).predict(shop.unseen)["prediction"]
    assert np.corrcoef(predicted, shop.unseen["rating"])[0, 1] > 0.9


def test_product_vectors_serve_as_features(train, model, catalog, tmp_path):
    model.embed_file(catalog, tmp_path / "vectors.parquet")
    vectors = pd.read_parquet(tmp_path / "vectors.parquet").drop(columns="group")
    bought = catalog[:600].assign(user=catalog["group"] + (catalog.index // 40).astype(str))[["user", "id"]]
    listed = train(bought, item="id", items=vectors).recommend(all=True, among=catalog["id"][600:])
    groups = catalog.set_index("id")["group"][listed["item_id"]].to_numpy()
    assert np.mean(listed["user_id"].str.rstrip("0123456789") == groups) > 0.9


def test_conv_mf_starts_from_word_vectors(train, shop, brief, tmp_path):
    glove, options = tmp_path / "glove.txt", {"items": shop.items, "recommender": brief("conv_mf", 12)}
    glove.write_text("superb 1 0 0\nflimsy -1 0 0\nTeapot 0 1 0\n")
    small = train(shop.ratings, word_vectors=glove, **options).info()["training"]["parameters"]
    assert small < train(shop.ratings, **options).info()["training"]["parameters"]
    glove.write_text("unrelated 1 0 0\n")
    with pytest.raises(InputError, match="none of the words"):
        train(shop.ratings, word_vectors=glove, **options)


def test_a_catalog_with_other_ids_is_refused(train, shop):
    with pytest.raises(InputError, match="none of the ids"):
        train(shop.ratings, items=shop.items.assign(id="x" + shop.items["id"]))


def test_models_and_recommenders_do_not_replace_each_other(train, shop, folder):
    with pytest.raises(ShelfvecError):
        recsys.train(shop.purchases, folder)
    embedder.load(folder).verify()
    with pytest.raises(ShelfvecError, match="holds a shelfvec recommender"):
        embedder.load(train(shop.purchases).folder)


@pytest.mark.parametrize("scorer", ["ratings", "cosines", "graph"])
def test_format_1_opens_and_gives_what_it_gave(scorer):
    saved = Path(__file__).parent / "format-1"
    rec, expected = recsys.load(saved / scorer), pd.read_csv(saved / f"{scorer}.csv", dtype={"item_id": str})
    rec.verify()
    pd.testing.assert_frame_equal(rec.recommend(all=True, k=2), expected, check_dtype=False, rtol=1e-4)


@pytest.mark.parametrize("kind", ["ratings", "purchases"])
def test_validation_events_in_the_training_file_are_not_learned_from(train, shop, kind):
    events = getattr(shop, kind)
    valid = events[::20]
    assert (
        train(events, valid=valid).info()["validation"]
        == train(events.drop(valid.index), valid=valid).info()["validation"]
    )


def test_an_id_saved_as_a_float_is_the_same_id(train):
    events = pd.DataFrame({"user": ["7", "7.0", "7,0", "guest", "8.0"], "item": ["1.0", "1.5", "2", "2", "2"]})
    rec = train(events)
    assert (rec.info()["users"], rec.info()["items"]) == (3, 3)


def test_files_with_no_header(train, shop, tmp_path):
    numbered = shop.ratings.assign(user_id=shop.ratings["user_id"].str[1:], timestamp=shop.ratings["timestamp"] + 10**9)
    (tmp_path / "users.dat").write_text("".join(f"{n}::{'FM'[n % 2]}::1\n" for n in range(1, 200)))
    for table, rating, time in ((numbered, "3", "4"), (numbered.drop(columns="rating"), "", "3")):
        table.to_csv(tmp_path / "u.data", sep="\t", header=False, index=False)
        info = train(tmp_path / "u.data", users=tmp_path / "users.dat").info()
        assert (info["events"], info["columns"]["rating"], info["columns"]["time"]) == (len(table), rating, time)


def test_a_log_given_as_the_catalog_lends_only_its_titles(train, shop):
    log = shop.purchases.merge(shop.items.rename(columns={"id": "item_id"}))
    assert (
        train(log, items=log).info()["validation"] == train(log, items=log[["item_id", "title"]]).info()["validation"]
    )


def test_an_export_leaves_other_folders_alone(train, shop, model, tmp_path):
    model.export(tmp_path / "vectors")
    rec = train(shop.purchases)
    for out in (tmp_path / "vectors", rec.folder):
        with pytest.raises(InputError):
            rec.export(out)
    assert rec.export(tmp_path / "own") == rec.export(tmp_path / "own")
