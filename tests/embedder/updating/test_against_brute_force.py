"""Random updates and filters, beside a DataFrame that is searched by brute force."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import embedder
from embedder.search import subset
from embedder.settings import IndexSettings
from embedder.store import segment
from embedder.store.manifest import MODEL
from embedder.store.reading import read_manifest
from embedder.store.writing import writing
from embedder.updating import compaction
from jobs.generated_catalog import generate_catalog

FILTERS = {
    "price<30": lambda shop: shop["price"] < 30,
    "price>=180": lambda shop: shop["price"] >= 180,
    "colour=red": lambda shop: shop["colour"] == "red",
    "colour not in (red, blue)": lambda shop: ~shop["colour"].isin(["red", "blue"]),
    "group=Kitchen": lambda shop: shop["group"] == "Kitchen",
    "title~brimvo": lambda shop: shop["title"].str.contains("Brimvo"),
}
steps = st.tuples(
    st.sampled_from(["upsert", "reprice", "delete", "sync", "compact"]),
    st.sampled_from([1, 20, 300]),
    st.lists(st.sampled_from(list(FILTERS)), max_size=3),
    st.sampled_from(["global", "global", "match"]),
    st.sampled_from([1, 10, 5_000]),
)


@pytest.fixture(scope="module", params=["exact", "ivf"])
def start(request, model_folder, tmp_path_factory):
    folder = shutil.copytree(model_folder, tmp_path_factory.mktemp("start") / "model")
    if request.param == "ivf":
        manifest = read_manifest(folder, MODEL)
        manifest.settings["index"] = vars(IndexSettings(exact_up_to=100))
        with writing(folder, MODEL) as writer:
            writer.publish(manifest)
    model = embedder.load(folder)
    model.update(delete=["01200"], compact=True)
    assert model.info()["index"]["kind"] == request.param
    return folder


def changed(model, shop, action, size, seed):
    """Does it to the model, and returns the shop as it should now be."""
    random = np.random.default_rng(seed)
    ids = [f"{number:05}" for number in random.choice(1_500, size, replace=False)]
    fresh, held = generate_catalog(size, seed).assign(id=ids).set_index("id"), shop.index.intersection(ids)
    if action == "upsert":
        assert model.update(upsert=fresh).added == size - len(held)
        return pd.concat([shop.drop(held), fresh])
    if action == "reprice":
        model.update(upsert=fresh[["price"]])
        return shop.assign(price=fresh["price"].reindex(shop.index).fillna(shop["price"]))
    if action == "delete":
        assert model.update(delete=ids).deleted == len(held)
        return shop.drop(held)
    if action == "sync":
        tonight = pd.concat([shop.drop(held), fresh[::2]])
        model.update(sync=tonight, allow_mass_delete=True)
        return tonight
    model.update(compact=True)
    return shop


@settings(max_examples=12)
@given(st.lists(steps, min_size=3, max_size=6), st.integers(0, 1_000))
def test_search_agrees_with_brute_force_after_any_updates(start, catalog, tmp_path_factory, plan, seed):
    folder = shutil.copytree(start, tmp_path_factory.mktemp("shop") / "model")
    model, shop = embedder.load(folder, device="cpu"), catalog[:-1].set_index("id")
    with pytest.MonkeyPatch.context() as patch:
        # So that a small catalog takes the paths of a large one.
        patch.setattr(subset, "_FEW_ROWS", 50)
        patch.setattr(segment, "_ROWS_PER_SEARCH", 30)
        patch.setattr(compaction, "_ALWAYS_ALLOWED", 400)
        for number, (action, size, where, space, k) in enumerate(plan):
            shop = changed(model, shop, action, size, seed + number)
            asked = shop.sample(25, random_state=seed).index
            hits = model.similar(id=list(asked), k=k, where=where, space=space, show="price")

            vectors = pd.DataFrame(model.embed(shop, space), shop.index)
            matches = shop.index[np.all([FILTERS[text](shop) for text in where] or [shop.index != ""], axis=0)]
            cosines, right = vectors.loc[asked] @ vectors.loc[matches].T, 0
            for query in asked:
                own, truth = hits[hits["query"] == query], cosines.loc[query].drop(query, errors="ignore")
                assert len(own) == own["id"].nunique() == min(k, len(truth))
                np.testing.assert_allclose(own["score"], truth[own["id"]], atol=1e-5)
                right += (own["score"] >= truth.nlargest(k).min() - 1e-5).sum()
            assert right >= len(hits) * (1 if model.info()["indexes"][space]["kind"] == "exact" else 0.95)
            assert (
                hits[["title", "price"]].to_numpy().tolist()
                == shop.loc[hits["id"], ["title", "price"]].to_numpy().tolist()
            )
    reopened = embedder.load(folder)
    reopened.verify()
    assert set(reopened.similar(text="mug", k=5_000)["id"]) == set(shop.index)
    shutil.rmtree(folder)
