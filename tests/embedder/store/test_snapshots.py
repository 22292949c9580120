import pandas as pd
import pytest

import embedder
from embedder import InputError, ModelError
from embedder.locations import locate


def test_catalog_model_and_vectors_can_all_be_at_uris(quick, catalog, shard, s3):
    locate(s3("more.csv")).write(catalog[200:250].to_csv(index=False).encode())
    trained = quick([shard(catalog[:200], s3("catalog")), s3("more.csv")], s3("model"))
    model = embedder.load(s3("model"))
    assert model.revision == trained.revision
    assert len(model.similar(id="00201", k=999)) == 249
    model.embed_file(s3("more.csv"), s3("vectors.parquet"))
    assert len(pd.read_parquet((place := locate(s3("vectors.parquet"))).path, filesystem=place.files)) == 50
    with pytest.raises(InputError, match="is a snapshot"):
        model.update(delete=["00001"])


def test_fsspec_opens_the_other_schemes(quick, catalog):
    locate("memory://shop/catalog.csv").write(catalog[:30].to_csv(index=False).encode())
    quick("memory://shop/catalog.csv", "memory://shop/model")
    assert embedder.load("memory://shop/model").info()["products"] == 30


def test_an_interrupted_training_goes_on_from_the_work_at_the_uri(quick, catalog, s3):
    def interrupt(work, done, total):
        if work == "encoder-1":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        quick(catalog, s3("model"), progress=interrupt)
    redone = set()
    quick(catalog, s3("model"), progress=lambda work, *_: redone.add(work))
    assert redone & {"words", "encoder-0", "encoder-1"} == {"encoder-1"}
    assert {path.parts[0] for path in locate(s3("model")).contents()} == {".shelfvec", "files", "logs", "manifest.json"}


def test_mistakes_name_the_uri_but_not_its_password(quick, catalog, s3):
    locate(s3("theirs/notes.txt")).write(b"")
    attempts = {
        "not a shelfvec model": lambda: quick(catalog, s3("theirs")),
        "holds no shelfvec model": lambda: embedder.load(s3("nothing")),
        "Cannot read": lambda: quick(s3("missing.csv"), s3("model")),
    }
    for message, attempt in attempts.items():
        with pytest.raises((InputError, ModelError), match=message) as raised:
            attempt()
        assert "s3://shop-" in str(raised.value)
        assert "secret" not in str(raised.value)
    with pytest.raises(InputError, match="Cannot open nope://shop"):
        embedder.load("nope://shop")
