import numpy as np
import pandas as pd
import pytest

import embedder
from embedder import InputError


def test_labels_are_scored_beside_the_baselines_and_leaks_are_marked(model, catalog):
    noise = np.random.default_rng(0).integers(2, size=len(catalog))
    labels = catalog[["id", "kind"]].assign(
        noise=noise, shade="x" + catalog["colour"], cost=catalog["price"] * 2, note=catalog["title"]
    )
    scores = model.evaluate(labels, sample=200)
    assert scores.groupby("label")["trained_on"].all().to_dict() == {
        "kind": False,
        "noise": False,
        "shade": True,
        "cost": True,
    }
    assert scores.groupby(["features", "learner"]).size().to_dict() == {
        (features, learner): 4 for features in ("shelfvec", "TF-IDF", "SVD") for learner in ("linear", "forest")
    }
    by_label = scores.set_index("label")
    assert by_label.loc["kind", ["auc", "score", "unfamiliar"]].min().min() > 0.7
    assert by_label.loc["noise", "auc"].between(0.35, 0.65).all()
    assert (set(by_label.loc["cost", "metric"]), by_label.loc["cost", "score"].min() > 0.4) == ({"r2"}, True)


def test_equal_titles_never_straddle_a_fold(model, catalog):
    # Only a model that had seen a title's twin could know its label.
    once = catalog[:100][["title"]].assign(label=np.random.default_rng(0).integers(2, size=100))
    twins = pd.concat([once, once.assign(title=once["title"].str.upper() + "!"), once])
    assert model.evaluate(twins)["score"].max() < 0.7


def test_the_report_is_one_page_in_which_text_stays_text(quick, catalog, tmp_path, page):
    markup = '<img src="x" onerror="document.title = 1">'
    products = (
        catalog[:300].assign(title=catalog["title"] + markup, group=markup).rename(columns={"colour": "<b>colour"})
    )
    model = quick(products, tmp_path / "m", classify="<b>colour")
    model.evaluate(products, tmp_path / "report.html", classify=["kind", "<b>colour"], sample=100)
    page.goto((tmp_path / "report.html").as_uri())
    assert (page.title(), page.locator("img, b, script, link").count(), page.locator("circle").count()) == (
        "shelfvec report",
        0,
        300,
    )
    assert page.locator("h3").all_text_contents() == ["kind", "<b>colour the model trained on this, as <b>colour"]
    assert page.get_by_text("<b>colour, accuracy").count() == 1
    assert markup in page.locator("table").last.inner_text()


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (["kind"], {}, "needs ids or titles"),
        (["id", "title"], {}, "no column of labels"),
        (["id", "kind"], {"classify": "knd"}, "Did you mean 'kind'"),
        (["id", "kind"], {"regress": "kind"}, "not numbers"),
        (["id", "title"], {"classify": "title"}, "No label has enough rows"),
        (["id", "kind"], {"out": "report.pdf"}, r"ends in \.html"),
    ],
)
def test_labels_that_cannot_be_used_are_refused(model, catalog, columns, options, message):
    with pytest.raises(InputError, match=message):
        model.evaluate(catalog[:100][columns], **options)


def test_only_comparable_vectors_are_probed_together(markets, markets_folder, caplog):
    scores = embedder.load(markets_folder).evaluate(markets[500:700][["id", "language", "colour"]])
    assert scores["rows"].max() <= 100
    assert "several ids" in caplog.text
