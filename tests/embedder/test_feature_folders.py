import json
from hashlib import sha256

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import embedder
from embedder import InputError
from embedder.locations import locate
from embedder.tables import shards


def read(folder):
    place = locate(folder)
    return pd.read_parquet(place.path, filesystem=place.files)


@pytest.fixture(params=["local", "s3"])
def at(request, tmp_path):
    return request.getfixturevalue("s3") if request.param == "s3" else lambda path: str(tmp_path / path)


def test_every_row_of_every_shard_comes_out_once(model, catalog, shard, at, monkeypatch, caplog):
    monkeypatch.setattr(shards, "_MOST_ROWS", 70)
    products = pd.concat([catalog, catalog[:2].assign(title=[None, "listed twice"])])
    assert model.embed_file(shard(products, at("in")), at("out")) == 1202
    assert "1 row with no title" in caplog.text
    features, expected = read(at("out")), products.sort_values("group", kind="stable")
    assert features[["id", "group"]].to_numpy().tolist() == expected[["id", "group"]].to_numpy().tolist()
    np.testing.assert_allclose(np.stack(features["embedding"]), model.embed(expected), atol=2e-6)
    manifest = json.loads((locate(at("out")) / "_manifest.json").read())
    assert (manifest["rows"], manifest["trained_on"]["regress"], len(manifest["parts"])) == (1202, ["price"], 24)
    assert all(
        sha256((locate(at("out")) / part["name"]).read()).hexdigest() == part["sha256"] for part in manifest["parts"]
    )


def test_a_rerun_replaces_the_output_and_a_failed_one_leaves_it(model, catalog, shard, at):
    model.embed_file(shard(catalog, at("in")), at("out"))
    (locate(at(".out.draft")) / "killed" / "part-000000.parquet").write(b"")
    model.embed_file(catalog[:5], at("out"), "group")
    assert read(at("out"))["id"].tolist() == catalog["id"][:5].tolist()
    with pytest.raises(InputError, match=r"Shoes/1.parquet, row \d+ has no id"):
        model.embed_file(shard(catalog.assign(id=catalog["id"].mask(catalog.index == 1188)), at("bad")), at("out"))
    assert len(read(at("out"))) == 5
    assert not [path for path in locate(at("")).contents() if "draft" in str(path)]


def test_a_folder_with_other_files_is_never_replaced(model, catalog, shard, at):
    model.export(at("exported"))
    for out, name in (("exported", "notes.txt"), ("theirs", "part-000000.parquet")):
        (locate(at(out)) / name).write(b"theirs")
        with pytest.raises(InputError, match="did not write"):
            model.export(at(out))
        assert (locate(at(out)) / name).read() == b"theirs"
    with pytest.raises(InputError, match="which this command reads"):
        model.embed_file(shard(catalog, at("in")), at("in/vectors"))


def test_shards_with_no_ids_are_numbered_through(model, catalog, shard, tmp_path):
    model.embed_file(shard(catalog[:100], tmp_path / "in"), tmp_path / "out", id="")
    assert read(tmp_path / "out")["id"].tolist() == [str(number) for number in range(1, 101)]


def test_an_export_has_the_products_as_they_are_now(folder, catalog, tmp_path):
    model = embedder.load(folder)
    model.update(upsert=catalog[:1].assign(id="new"), delete=["00002"])
    assert model.export(tmp_path / "out", "match") == 1200
    features = read(tmp_path / "out").set_index("id")
    assert set(features.index) == {*catalog["id"], "new"} - {"00002"}
    np.testing.assert_allclose(features["embedding"]["new"], model.embed(catalog[:1], "match")[0], atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"float16": True, "dimensions": 64}])
def test_other_tools_read_an_export(model, catalog, tmp_path, options):
    model.export(tmp_path / "out", **options)
    tables = [
        pd.read_parquet(tmp_path / "out"),
        pl.read_parquet(tmp_path / "out" / "*.parquet").to_pandas(),
        duckdb.read_parquet(str(tmp_path / "out" / "*.parquet")).df(),
    ]
    manifest, full = json.loads((tmp_path / "out" / "_manifest.json").read_text()), model.embed(catalog)
    for table in tables:
        vectors = np.stack(table["embedding"]).astype(np.float32)
        assert (table["id"].tolist(), vectors.shape[1]) == (catalog["id"].tolist(), manifest["size"])
        assert np.abs(vectors @ vectors.T - full @ full.T).mean() < (0.03 if options else 1e-5)
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)
    assert (manifest["space_ids"] == model.info()["spaces"]["global"]["ids"][:1]) == (not options)
    assert "- Labels: `colour`\n- Numbers: `price`" in (tmp_path / "out" / "_README.md").read_text()


@pytest.mark.parametrize(("space", "dimensions"), [("global", 0), ("global", 257), ("match", 32)])
def test_impossible_dimensions_are_refused(model, tmp_path, space, dimensions):
    with pytest.raises(InputError, match="dimensions"):
        model.export(tmp_path / "out", space, dimensions=dimensions)
