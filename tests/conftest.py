import itertools
import logging
import os
import shutil
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import settings
from playwright.sync_api import sync_playwright

import embedder
from embedder.locations import locate
from embedder.settings import Recipe
from jobs.generated_catalog import generate_catalog
from recsys.settings import named_recommender

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
os.environ["WANDB_ERROR_REPORTING"] = "false"
BUCKETS = itertools.count()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


def shortened(recipe, steps):
    for stage in (recipe.words, recipe.encoder, recipe.autoencoder, recipe.router, recipe.multilingual):
        stage.schedule.min_steps = stage.schedule.max_steps = steps
        stage.schedule.batch_size = 64
    recipe.encoder.min_products = 200
    return recipe


@pytest.fixture
def quick():
    """Trains for a few steps: enough for any test that is not about quality."""

    def train(catalog, out, recipe=None, **options):
        return embedder.train(
            catalog, out, recipe=shortened(recipe or Recipe(), 6), **{"device": "cpu", "align_to": ""} | options
        )

    return train


@pytest.fixture(scope="session")
def quick_overrides():
    stages = ("words", "encoder", "autoencoder", "router", "multilingual")
    return [f"recipe.{stage}.schedule.max_steps=4" for stage in stages]


@pytest.fixture(scope="session")
def catalog():
    return generate_catalog(1200)


@pytest.fixture(scope="session")
def model_folder(catalog, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    embedder.train(catalog, folder, classify="colour", regress="price", recipe=shortened(Recipe(), 150), device="cpu")
    return folder


@pytest.fixture
def folder(model_folder, tmp_path):
    """A copy of the model that a test may change."""
    return shutil.copytree(model_folder, tmp_path / "model", ignore=shutil.ignore_patterns("indexes"))


@pytest.fixture(scope="session")
def markets(catalog):
    """The catalog in three made-up languages that share only their numbers. One product in four has a `gtin`."""
    alphabet = "abcdefghijklmnopqrstuvwxyz"
    ciphers = {"en": alphabet, "fr": alphabet[::-1], "no": alphabet[7:] + alphabet[:7]}
    products = catalog[:600].assign(gtin=catalog["id"].where(catalog.index % 16 < 4))
    return pd.concat(
        products.assign(language=code, title=products["title"].str.lower().str.translate(str.maketrans(alphabet, key)))
        for code, key in ciphers.items()
    ).reset_index(drop=True)


@pytest.fixture(scope="session")
def markets_folder(markets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("markets") / "model"
    recipe = shortened(Recipe(), 60)
    recipe.multilingual.schedule.min_steps = recipe.multilingual.schedule.max_steps = 200
    embedder.train(markets, folder, pair_by="gtin", recipe=recipe, device="cpu")
    return folder


@pytest.fixture(scope="session")
def model(model_folder):
    return embedder.load(model_folder, device="cpu")


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    # Without these, the AWS libraries would look for credentials at a cloud's metadata address.
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_ACCESS_KEY_ID="test", AWS_SECRET_ACCESS_KEY="test")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_server):
    """Gives the URI of a path in a new bucket of an S3-compatible server."""
    bucket, options = f"shop-{next(BUCKETS)}", f"?endpoint_override={s3_server}&scheme=http&region=us-east-1"
    locate(f"s3://test:secret@{bucket}{options}&allow_bucket_creation=true").files.create_dir(bucket)
    return lambda path: f"s3://test:secret@{bucket}/{path}{options}"


@pytest.fixture
def shard():
    """Writes a DataFrame as a folder of Parquet files of uneven sizes, one folder for each group."""

    def write(frame, folder):
        for group, own in frame.groupby("group"):
            for number, part in enumerate((own[:7], own[7:])):
                content = part.drop(columns="group").to_parquet(index=False, row_group_size=50)
                (locate(folder) / f"group={group}" / f"{number}.parquet").write(content)
        return folder

    return write


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        # No name resolves, so not even the browser's own errands can leave the machine.
        flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    page, addresses, errors = browser.new_page(), [], []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors
    assert all(address.startswith(("http://127.0.0.1:", "data:", "file:")) for address in addresses)


class Shop(NamedTuple):
    items: pd.DataFrame
    ratings: pd.DataFrame
    unseen: pd.DataFrame
    """Ratings of the items that `ratings` never has."""

    @property
    def purchases(self):
        return self.ratings[self.ratings["rating"] >= 3.5].drop(columns="rating")


@pytest.fixture(scope="session")
def shop():
    """Each user likes one kind of item, and an item's first word says how good it is."""
    random, kinds = np.random.default_rng(0), np.array(["teapot", "scarf", "drill", "머그잔"])
    kind, is_good = np.arange(240) % 4, np.arange(240) % 3 > 0
    words = zip(
        np.where(is_good, "superb", "flimsy"), random.choice(["red", "blue", "tall"], 240), kinds[kind], strict=True
    )
    items = pd.DataFrame({"id": [f"{n:04}" for n in range(240)], "title": list(map(" ".join, words))})
    users, rated = np.nonzero(random.random((200, 240)) < np.where(np.arange(200)[:, None] % 4 == kind, 0.4, 0.1))
    stars = 1.5 + 1.5 * is_good[rated] + 1.5 * (users % 4 == kind[rated]) + random.normal(0, 0.3, len(users))
    ratings = pd.DataFrame({"user_id": [f"u{n}" for n in users], "item_id": items["id"].to_numpy()[rated]})
    ratings = ratings.assign(rating=(2 * stars).round().clip(1, 10) / 2, timestamp=random.integers(30, size=len(users)))
    return Shop(items, ratings[rated < 200], ratings[rated >= 200])


@pytest.fixture(scope="session")
def brief():
    """A recommender's settings, with a network that is small and trains for a moment."""

    def settings_of(name, steps=48):
        settings = named_recommender(name)
        if settings.has_network:
            settings.schedule.min_steps = settings.schedule.max_steps = steps
            settings.schedule.learning_rate *= 2
            settings.cnn.filters = 16
        return settings

    return settings_of
