import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import embedder
from embedder import InputError, ModelError, TrainingError
from embedder.settings import AlignmentSettings, IndexSettings
from jobs.generated_catalog import generate_catalog

LENIENT = AlignmentSettings(min_cosine=0.5)


def test_a_classifier_of_the_old_vectors_works_on_the_aligned_ones(quick, catalog, model, model_folder, tmp_path):
    fresh = generate_catalog(300, seed=5)
    classifier = LogisticRegression(C=30).fit(model.embed(catalog), catalog["kind"])
    aligned = quick(catalog, tmp_path / "aligned", seed=1, align_to=model_folder, alignment=LENIENT)
    afresh = quick(catalog, tmp_path / "afresh", seed=1)
    assert classifier.score(aligned.embed(fresh), fresh["kind"]) > 0.95
    assert classifier.score(afresh.embed(fresh), fresh["kind"]) < 0.7
    # It is only turned, so its own neighbours are as they would have been.
    np.testing.assert_allclose(*(one.embed(fresh) @ one.embed(fresh).T for one in (aligned, afresh)), atol=1e-4)
    old_id, new_id, other_id = (one.info()["spaces"]["global"]["ids"][0] for one in (model, aligned, afresh))
    report = aligned.info()["alignment"]
    assert (report["to"], report["products"], len({old_id, new_id, other_id})) == ([old_id], 960, 3)
    assert report["drift"] == pytest.approx(1 - (model.embed(fresh) * aligned.embed(fresh)).sum(1).mean(), abs=0.03)
    assert 0.1 < report["neighbour_overlap"] < 1
    assert aligned.similar(text=catalog["title"][0], k=1)["score"][0] > 0.9999


def test_a_retrain_aligns_by_default_even_to_new_ids_and_for_shortened_vectors(quick, catalog, folder, tmp_path):
    def shortened():
        embedder.load(folder).embed_file(catalog, tmp_path / "v.parquet", dimensions=32)
        return np.stack(pd.read_parquet(tmp_path / "v.parquet")["embedding"])

    before = shortened()
    quick(catalog.assign(id=catalog["id"][::-1].to_numpy()), folder, seed=1, align_to=None, alignment=LENIENT)
    assert (before * shortened()).sum(axis=1).mean() > 0.8


def test_each_language_is_aligned_on_its_own(quick, markets, markets_folder, tmp_path):
    old, new = (
        embedder.load(markets_folder),
        quick(markets, tmp_path, seed=1, align_to=markets_folder, alignment=LENIENT),
    )
    cosines = (old.embed(markets) * new.embed(markets)).sum(axis=1)
    assert cosines.reshape(3, -1).mean(axis=1).min() > 0.7
    assert len(new.info()["alignment"]["to"]) == 3


def test_a_model_with_no_catalog_can_be_aligned_to(quick, catalog, tmp_path):
    quick(catalog, tmp_path, index=IndexSettings(max_products=0))
    assert quick(catalog, tmp_path, align_to=None).info()["alignment"]["drift"] < 0.001


@pytest.mark.parametrize(("same_ids", "raised"), [(True, TrainingError), (False, InputError)])
def test_a_poor_alignment_leaves_the_old_model(quick, catalog, folder, same_ids, raised):
    revision, other = embedder.load(folder).revision, generate_catalog(1200, seed=7).sample(frac=1, random_state=0)
    other = other.assign(id=catalog["id"].to_numpy() if same_ids else "x" + other["id"], title="new " + other["title"])
    with pytest.raises(raised, match="--align-to ''"):
        quick(other, folder, align_to=None)
    assert embedder.load(folder).revision == revision
    assert quick(other, folder, align_to="").info()["alignment"] is None


def test_a_pipeline_survives_an_aligned_retrain_and_refuses_another(quick, catalog, folder):
    pipeline = clone(make_pipeline(embedder.Transformer(folder), LogisticRegression(C=30)))
    saved = pickle.dumps(pipeline.fit(catalog["title"], catalog["kind"]))
    assert len(saved) < 100_000
    for seed in (1, 2):
        quick(catalog, folder, seed=seed, align_to=None, alignment=LENIENT)
        assert pickle.loads(saved).score(catalog[["title", "group"]], catalog["kind"]) > 0.9
    quick(catalog, folder, seed=3)
    with pytest.raises(ModelError, match="nor aligned to it"):
        pickle.loads(saved).predict(["mug"])


def test_the_transformer_takes_one_column_of_a_frame(catalog, model, model_folder):
    columns = ColumnTransformer([("text", embedder.Transformer(model_folder, "group"), ["wording"])])
    features = columns.set_output(transform="pandas").fit_transform(catalog[:5].rename(columns={"title": "wording"}))
    assert features.columns[-1] == "text__group_127"
    np.testing.assert_array_equal(features, model.embed(catalog["title"][:5], "group"))


def test_a_small_catalog_of_rare_words_retrains_in_place(quick, tmp_path):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghijklmnop"), 7)) for _ in range(300)]
    products = pd.DataFrame({"title": [" ".join(random.choice(words, 3)) for _ in range(120)]})
    before = quick(products, tmp_path).embed(products)
    assert (before * quick(products, tmp_path, seed=1, align_to=None).embed(products)).sum(axis=1).mean() > 0.8
