import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder.store.manifest import MODEL
from jobs.cli import main


@pytest.mark.parametrize("version", range(1, MODEL.version + 1))
def test_a_model_saved_in_any_format_gives_the_results_that_it_gave_then_and_takes_updates(version, tmp_path):
    saved = Path(__file__).with_name(f"format-{version}")
    then = json.loads(saved.with_suffix(".json").read_text(encoding="utf-8"))
    folder, asked = shutil.copytree(saved, tmp_path / "model"), then.get("asked", {"id": "00007", "k": 3})
    before = embedder.load(folder).info()
    assert before["format_version"] == version
    assert main(["info", str(folder)]) == 0
    changes = ({"upsert": pd.DataFrame({"id": ["00010"], "price": -1})}, {"compact": True}, {"delete": ["00011"]})
    for change in changes:
        model = embedder.load(folder, device="cpu")
        model.verify()
        assert model.info()["spaces"] == before["spaces"]
        for space in before["spaces"]:
            np.testing.assert_allclose(model.embed(then["titles"], space), then[space], atol=1e-5)
        assert model.similar(**asked | {"show": "price"})["id"].tolist() == then["nearest"]
        model.update(**change)
    assert model.similar(text="mug", where="price<0")["id"].tolist() == ["00010"]
    assert model.info()["format_version"] == MODEL.version
