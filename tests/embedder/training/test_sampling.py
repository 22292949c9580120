import pandas as pd
import pytest

from embedder import InputError
from embedder.runner import LocalRunner
from embedder.settings import EncoderSettings, IndexSettings, Recipe
from embedder.tables.columns import Columns
from embedder.tables.shards import shards_of
from embedder.training.sampling import sample_catalog


def drawn(folder, cap, seed=0, **columns):
    settings = EncoderSettings(max_products=cap)
    return sample_catalog(shards_of([folder]), Columns.of(**columns), settings, seed, LocalRunner()).data.to_pandas()


def test_large_groups_are_capped_and_small_ones_kept_whole(catalog, shard, tmp_path):
    products = pd.concat([catalog[catalog["group"] != "Shoes"], catalog[catalog["group"] == "Shoes"][:20]])
    sample = drawn(shard(products, tmp_path), 100, regress="price")
    sizes = sample["group"].value_counts()
    assert sizes.pop("Shoes") == 20
    assert sizes.between(75, 125).all()
    assert set(sample.columns) == {"id", "title", "group", "price"}
    assert sample.equals(drawn(tmp_path, 100, regress="price"))
    assert not sample.equals(drawn(tmp_path, 100, seed=1, regress="price"))


def test_pairs_are_drawn_together(markets, shard, tmp_path):
    listings = drawn(shard(markets, tmp_path), 50, pair_by="id")["id"].value_counts()
    assert 150 < len(listings) < 250
    assert set(listings) == {3}


def test_a_catalog_too_large_to_index_gives_a_model_that_embeds(quick, catalog, shard, tmp_path):
    recipe = Recipe(encoder=EncoderSettings(max_products=100))
    model = quick(shard(catalog, tmp_path / "in"), tmp_path / "m", recipe, index=IndexSettings(max_products=1_000))
    assert set(model.info()["files"]) == {"weights"}
    assert model.embed_file(tmp_path / "in", tmp_path / "out") == 1200
    for attempt in (
        lambda: model.similar(text="mug"),
        lambda: model.similar(id="00001"),
        lambda: model.update(delete=[1]),
    ):
        with pytest.raises(InputError, match="can only embed"):
            attempt()
