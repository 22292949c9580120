import numpy as np
import pandas as pd
import pytest
import torch

import embedder
from embedder.settings import Recipe, Schedule, paper_recipe
from jobs.generated_catalog import generate_catalog


def tasks_by_group(model):
    info = model.info()
    return {s["group"]: info["training"]["encoders"][s["encoder"]]["tasks"] for s in info["architecture"]["shelves"]}


def assert_usable(model, titles):
    np.testing.assert_allclose(np.linalg.norm(model.embed(titles), axis=1), 1, atol=1e-5)
    products = model.info()["products"]
    assert len(model.similar(text=titles[0], k=3)) == min(3, products)


def test_training_finds_the_planted_kinds_though_it_never_sees_them(model, catalog):
    # These share no word with their kind's name, so only the company that they keep can place them.
    anchors = model.embed(["coffee mug", "frying pan", "hiking boots", "sandals", "headphones", "usb charger"])
    features = model.embed(["ceramic", "cast iron", "ankle support", "open toe", "deep bass", "dual port"])
    assert (features @ anchors.T).argmax(axis=1).tolist() == list(range(6))
    kind, hits = catalog.set_index("id")["kind"], model.similar(all=True, k=5)
    assert (kind[hits["query"]].to_numpy() == kind[hits["id"]].to_numpy()).mean() > 0.95


def test_label_tasks_beat_their_baselines(model):
    encoders = tasks_by_group(model).values()
    assert np.mean([tasks["classify/colour"]["accuracy"] for tasks in encoders]) > 0.8
    assert np.mean([tasks["regress/price"]["r2"] for tasks in encoders]) > 0.4


def test_the_router_places_new_titles(model, tmp_path):
    fresh = generate_catalog(120, seed=9)
    model.embed_file(fresh[["id", "title"]], tmp_path / "v.parquet")
    assert (pd.read_parquet(tmp_path / "v.parquet")["group"] == fresh["group"]).mean() > 0.97


def test_the_bilstm_reads_word_order(tmp_path):
    things = ["phone", "case", "lamp", "desk", "bike", "bell", "pump", "rack"]
    pairs = [(a, b) for a in things for b in things if a != b] * 8
    frame = pd.DataFrame({"title": [f"{a} for {b}" for a, b in pairs], "is": [a for a, _ in pairs]})
    recipe = Recipe()
    recipe.words.schedule.max_steps = recipe.autoencoder.schedule.max_steps = 5
    recipe.encoder.schedule = Schedule(1, 64, 0.01, 250, 250)
    model = embedder.train(frame, tmp_path, classify="is", recipe=recipe, device="cpu")
    assert tasks_by_group(model)["all"]["classify/is"]["accuracy"] > 0.9


def test_early_stopping_keeps_the_best_step(tmp_path):
    frame = generate_catalog(300).drop(columns="group").assign(noise=np.random.default_rng(0).integers(5, size=300))
    recipe = Recipe()
    recipe.words.schedule.max_steps = recipe.autoencoder.schedule.max_steps = 5
    recipe.encoder.tasks.decode_share = 0.01
    recipe.encoder.schedule = Schedule(1, 64, 0.02, 400, 400)
    steps = []
    model = embedder.train(
        frame, tmp_path, classify="noise", recipe=recipe, progress=lambda work, done, _: steps.append((work, done))
    )
    taken = sum(work == "encoder-0" for work, _ in steps) - 1
    assert taken < 400
    assert model.info()["training"]["encoders"][0]["steps"] == taken - 3 * 40


@pytest.mark.parametrize("sampling", ["alternating", "joint"])
def test_a_task_that_a_group_lacks_is_left_out_for_that_group(quick, catalog, tmp_path, sampling):
    gappy = catalog.copy()
    gappy.loc[(gappy["group"] == "Shoes") | (gappy.index % 5 == 0), "colour"] = None
    gappy.loc[(gappy["group"] == "Kitchen") | (gappy.index % 7 == 0), "price"] = np.nan
    recipe = Recipe()
    recipe.encoder.tasks.sampling = sampling
    tasks = tasks_by_group(quick(gappy, tmp_path, recipe, classify=["colour"], regress=["price"]))
    assert set(tasks["Shoes"]) == {"decode", "regress/price"}
    assert set(tasks["Kitchen"]) == {"decode", "classify/colour"}
    assert set(tasks["Clothing"]) == {"decode", "classify/colour", "regress/price"}


@pytest.mark.parametrize("recipe", [Recipe, paper_recipe])
def test_the_same_seed_gives_the_same_model(quick, catalog, tmp_path, recipe):
    state = torch.get_rng_state()
    first, again, other = (
        quick(catalog, tmp_path / str(n), recipe(), classify="colour", seed=seed).info()
        for n, seed in enumerate([1, 1, 2])
    )
    assert first["files"] == again["files"]
    assert first["spaces"] == again["spaces"] != other["spaces"]
    assert torch.equal(torch.get_rng_state(), state)


def test_a_column_that_is_not_named_leaves_no_trace(quick, catalog, tmp_path):
    with_price = quick(catalog, tmp_path / "a").info()["files"]
    without = quick(catalog[["id", "title", "group"]], tmp_path / "b").info()["files"]
    assert with_price["weights"] == without["weights"]


ODD_CATALOGS = {
    "one product": lambda c: c[:1],
    "titles only": lambda c: c[["title"]][:50],
    "groups of one": lambda c: c[:50].assign(group=c["id"][:50]),
    "500 groups": lambda c: c.assign(group=c.index % 500),
    "groups missing": lambda c: c.assign(group=c["group"].where(c.index % 3 > 0)),
    "group column empty": lambda c: c[:50].assign(group=None),
    "one title": lambda c: c[:50].assign(title="mug"),
    "no words": lambda c: c[:50].assign(title="---"),
}


@pytest.mark.parametrize("shape", ODD_CATALOGS)
@pytest.mark.parametrize("recipe", [Recipe, paper_recipe])
def test_every_catalog_works_with_no_settings(quick, catalog, tmp_path, shape, recipe):
    frame = ODD_CATALOGS[shape](catalog)
    assert_usable(quick(frame, tmp_path, recipe()), [frame["title"][0], "never seen", ""])


def test_a_mostly_empty_group_column_does_not_starve_the_encoder(quick, catalog, tmp_path):
    model = quick(catalog[:300].assign(group=catalog["group"][:300].where(catalog.index[:300] < 3)), tmp_path)
    assert set(tasks_by_group(model)) == {"all", "Shoes"}
    assert model.info()["training"]["encoders"][0]["products"] == 300


def test_a_task_that_no_group_can_learn_is_reported(quick, catalog, tmp_path, caplog):
    quick(catalog[:100].assign(shop="ours"), tmp_path, classify="shop")
    assert "Column 'shop' was not learned" in caplog.text


def test_losses_are_logged_as_csv(model_folder):
    logged = pd.read_csv(next(model_folder.glob("logs/*/encoder-0/metrics.csv")))
    decoding = logged["train/decode"].dropna()
    assert decoding.iloc[-1] < decoding.iloc[0]
    assert logged["valid/classify/colour/accuracy"].notna().any()


def test_wandb_logs_offline_with_one_run_a_stage(quick, catalog, tmp_path):
    quick(catalog[["title"]][:60], tmp_path, logger="wandb")
    runs = [path.read_bytes() for path in tmp_path.glob("logs/*/wandb/offline-run-*/*.wandb")]
    assert len(runs) == 3
    assert sum(b"train/contrast" in run for run in runs) == 1


@pytest.mark.gpu
def test_a_model_trained_on_a_gpu_gives_the_same_vectors_on_a_cpu(quick, catalog, tmp_path):
    torch.cuda.reset_peak_memory_stats()
    on_gpu = quick(catalog, tmp_path, classify="colour", regress="price", device="auto")
    assert torch.cuda.max_memory_allocated() > 0
    np.testing.assert_allclose(on_gpu.embed(catalog), embedder.load(tmp_path, device="cpu").embed(catalog), atol=1e-4)
