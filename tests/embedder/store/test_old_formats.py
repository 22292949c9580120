import json
from pathlib import Path

import numpy as np
import pytest

import embedder
from embedder.store.manifest import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_saved_in_any_format_gives_the_results_that_it_gave_then(version):
    folder = Path(__file__).with_name(f"format-{version}")
    then = json.loads(folder.with_suffix(".json").read_text(encoding="utf-8"))
    model = embedder.load(folder, device="cpu")
    model.verify()
    for space in ("global", "group"):
        np.testing.assert_allclose(model.embed(then["titles"], space), then[space], atol=1e-5)
    assert model.similar(id="00007", k=3, show="price")["id"].tolist() == then["nearest"]
