import itertools
import shutil

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder import InputError
from embedder.settings import Recipe


@pytest.fixture(scope="module")
def joined(markets_folder):
    return embedder.load(markets_folder, device="cpu")


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(["en", "fr", "no"], 2)))
def test_an_unpaired_title_finds_its_translation_without_naming_its_language(joined, markets, source, target):
    unpaired = markets[markets["gtin"].isna() & (markets["language"] == source)][:100]
    hits = joined.similar(text=unpaired["title"].tolist(), where=[f"language={target}"], k=1)
    assert set(hits["language"]) == {target}
    assert np.mean(hits["id"].to_numpy() == unpaired["id"].to_numpy()) > 0.8


def test_it_is_one_space_and_the_batch_does_not_matter(joined, markets):
    titles = markets["title"][::200].tolist()
    table = joined.embed_table(titles, "multilingual")
    assert (len(table["language"].unique()), len(table["space_id"].unique())) == (3, 1)
    alone = np.vstack([joined.embed([title], "multilingual") for title in titles])
    np.testing.assert_allclose(np.stack(table["embedding"].to_numpy()), alone, atol=2e-6)


def test_a_products_own_listing_comes_first_however_it_is_worded(markets_folder, tmp_path):
    model = embedder.load(shutil.copytree(markets_folder, tmp_path / "m"))
    model.update(upsert=pd.DataFrame({"id": ["00001"], "language": "fr", "title": "nothing like it", "price": 500}))
    hits = model.similar(id="00001", where=["language=fr"], k=5)
    assert (hits["id"][0], hits["rank"].tolist(), hits["id"].nunique()) == ("00001", [1, 2, 3, 4, 5], 5)
    assert hits["score"][0] < hits["score"][1]
    assert "00001" not in set(model.similar(id="00001", where=["language=fr", "price<400"], k=999)["id"])
    everywhere = model.similar(id="00001", language="en", space="multilingual", k=9999)
    assert (len(everywhere), set(everywhere["language"][:2])) == (1799, {"fr", "no"})


def test_every_product_asks_once_for_the_other_market(joined):
    hits = joined.similar(all=True, where="language=fr", k=1)
    assert len(hits) == hits["query"].nunique() == 600


def test_pairs_are_never_guessed(quick, markets, tmp_path):
    assert "multilingual" not in quick(markets[::5], tmp_path).info()["spaces"]


def test_too_few_pairs_are_refused_before_training(quick, markets, tmp_path):
    stages = set()
    with pytest.raises(InputError, match=r"pairs 28 products in 'en' and 'fr'.* at least 100"):
        quick(markets[markets["id"] <= "00100"], tmp_path, pair_by="gtin", progress=lambda work, *_: stages.add(work))
    assert stages == {"reading"}


def test_ids_that_agree_by_accident_are_refused(quick, markets, tmp_path):
    two = markets[:1200].copy()
    two.loc[600:, "id"] = np.random.default_rng(0).permutation(two["id"][600:])
    with pytest.raises(InputError, match="do not seem to be the same products"):
        quick(two, tmp_path, pair_by="id")


def test_a_placeholder_pairs_nothing_and_an_unlinked_language_stays_apart(quick, markets, tmp_path, caplog):
    gtins = markets["gtin"].where(markets["language"] != "no").fillna("N/A")
    recipe = Recipe()
    recipe.multilingual.term_weight = 3
    model = quick(markets.assign(gtin=gtins), tmp_path, recipe, pair_by="gtin")
    assert "share a value ('N/A')" in caplog.text
    assert "link 'no' to the other languages" in caplog.text
    assert set(model.similar(id="00005", language="en", space="multilingual", k=9999)["language"]) == {"en", "fr"}
