import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import embedder
from embedder import InputError


@pytest.mark.parametrize(("space", "size"), [("global", 256), ("group", 128), ("match", 1024)])
def test_a_vector_does_not_depend_on_its_batch(model, catalog, space, size):
    titles = [*catalog["title"][:40], "mug", "unheardof zzyzx 991", "red mug " * 80, "水杯"]
    together = model.embed(titles, space)
    assert (together.shape, together.dtype) == ((44, size), np.float32)
    np.testing.assert_allclose(together, np.vstack([model.embed([title], space) for title in titles]), atol=2e-6)


def test_a_long_list_comes_back_in_order_from_the_worker_threads(model, catalog):
    titles, threads = catalog["title"].tolist(), torch.get_num_threads()
    np.testing.assert_allclose(model.embed(titles * 30), np.tile(model.embed(titles), (30, 1)), atol=2e-6)
    assert torch.get_num_threads() == threads


@settings(max_examples=40)
@given(st.lists(st.one_of(st.text(), st.none()), max_size=5), st.sampled_from(["global", "match"]))
def test_any_title_gives_a_unit_vector(model, titles, space):
    vectors = model.embed(titles, space)
    assert len(vectors) == len(titles)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


def test_a_typo_and_an_unseen_word_count(model):
    typo, meant, other, first, second = model.embed(["headphnes", "headphones", "keyboard", "mug qzxv", "mug wkjy"])
    assert typo @ meant > 0.9 > typo @ other
    assert first @ second < 0.999


def test_a_moved_model_gives_the_vectors_that_training_indexed(model, model_folder, catalog, tmp_path):
    moved = embedder.load(shutil.copytree(model_folder, tmp_path / "elsewhere"), device="cpu")
    np.testing.assert_array_equal(moved.embed(catalog), model.embed(catalog))
    assert moved.similar(queries=catalog[:20].assign(id=range(20)), k=1)["score"].min() > 0.99999


@pytest.mark.parametrize("space", ["global", "group", "match"])
def test_search_agrees_with_brute_force(model, catalog, space):
    vectors = model.embed(catalog, space)
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -9)
    if space == "group":
        cosines[catalog["group"].to_numpy()[:, None] != catalog["group"].to_numpy()] = -9
    hits = model.similar(all=True, k=7, space=space)
    assert hits["rank"].tolist() == [*range(1, 8)] * len(catalog)
    np.testing.assert_allclose(hits["score"], -np.sort(-cosines)[:, :7].ravel(), atol=1e-5)
    np.testing.assert_allclose(
        hits["score"], cosines[hits["query"].astype(int) - 1, hits["id"].astype(int) - 1], atol=1e-5
    )


def test_results_are_never_padded_and_never_the_query(model, catalog):
    hits = model.similar(id="00007", k=10**9)
    assert list(hits.columns) == ["query", "rank", "id", "score", "title", "group"]
    assert set(hits["id"]) == set(catalog["id"]) - {"00007"}
    assert len(model.similar(id="00007", k=10**9, space="group")) == 299
    assert "00007" not in set(model.similar(queries=catalog[6:7])["id"])


def test_minimum_score_and_shown_columns(model, catalog):
    hits = model.similar(text="red coffee mug", k=500, min_score=0.7, show=["Price", "title"])
    assert 0 < len(hits) < 500
    assert hits["score"].min() >= 0.7
    assert hits["price"].tolist() == catalog.set_index("id")["price"][hits["id"]].tolist()
    assert hits["catalog_title"].equals(hits["title"])
    assert model.similar(text="qqq", min_score=1).empty


def test_the_feature_file(model, catalog, tmp_path, caplog):
    products = catalog[:30].copy()
    products.loc[0, "group"], products.loc[1, "group"], products.loc[2, "group"] = None, "Garden", " kitchen"
    assert model.embed_file(products, tmp_path / "v.parquet") == 30
    table = pq.read_table(tmp_path / "v.parquet")
    assert table.column_names == ["id", "group", "space_id", "embedding"]
    assert table["embedding"].type == pa.list_(pa.float32(), 256)
    assert table["id"].to_pylist() == products["id"].tolist()
    assert table["group"].to_pylist()[:3] == ["Shoes", "Shoes", "Kitchen"]
    assert "1 product is new to the model ('Garden')" in caplog.text
    np.testing.assert_array_equal(np.stack(table["embedding"].to_numpy()), model.embed(products))
    assert len(table["space_id"].unique()) == 1
    model.embed_file(products, tmp_path / "v.parquet", "group")
    assert len(pq.read_table(tmp_path / "v.parquet")["space_id"].unique()) == 4


def test_languages_are_searched_apart(quick, catalog, tmp_path, caplog):
    english = catalog[:60].assign(language="en")
    norwegian = english.assign(language="no", title="ny " + english["title"])
    model = quick(pd.concat([english, norwegian]), tmp_path / "m")
    hits = model.similar(id="00001", language="no", k=100)
    assert hits["language"].tolist() == ["no"] * 59
    assert model.similar(text="red mug", k=100)["language"].nunique() == 1
    assert set(model.similar(text="red mug", where="language=no")["language"]) == {"no"}
    assert len(model.similar(id="00001", where="language=no", k=100)) == 59
    assert model.similar(id="00001", language="en", where="language=no").empty
    assert "no product that passes the filter is comparable" in caplog.text
    with pytest.raises(InputError, match="listed in 'en', 'no'"):
        model.similar(id="00001")
    model.embed_file(pd.concat([english, norwegian]), tmp_path / "v.parquet")
    assert pd.read_parquet(tmp_path / "v.parquet").groupby("space_id")["language"].nunique().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"id": "7"}, "no product with id '7'"),
        ({"text": " "}, "empty"),
        ({"text": "mug", "id": "00001"}, "exactly one"),
        ({"text": "mug", "k": 0}, "1 or more"),
        ({"text": "mug", "space": "globl"}, "Did you mean 'global'"),
        ({"text": "mug", "group": "Kichen"}, "Did you mean 'Kitchen'"),
        ({"text": "mug", "show": ["prise"]}, "Did you mean 'price'"),
        ({"text": "mug", "where": ["prise<3"]}, "Did you mean 'price'"),
        ({"text": "mug", "space": "multilingual"}, "Train it with --pair-by"),
    ],
)
def test_a_bad_query_names_its_cause(model, request_, message):
    with pytest.raises(InputError, match=message):
        model.similar(**request_)


@pytest.mark.parametrize(
    ("titles", "options"),
    [("mug", {}), ({"title": ["mug"]}, {}), (["mug"], {"group": "Kichen"}), (["mug"], {"grup": "x"})],
)
def test_embed_refuses_what_it_would_misread(model, titles, options):
    with pytest.raises(InputError):
        model.embed(titles, **options)


def test_a_model_remembers_that_its_rows_were_numbered(quick, catalog, tmp_path):
    hits = quick(catalog[:30], tmp_path, id="").similar(queries=catalog[:30], k=1)
    assert hits["query"].tolist() == [str(number) for number in range(1, 31)]
    assert (hits["query"] != hits["id"]).all()
