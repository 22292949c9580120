import shutil

import faiss
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import embedder
from embedder import ModelError
from embedder.search import gpu, subset
from embedder.search.index import Index
from embedder.search.mapping import mapped
from embedder.search.subset import Subset
from embedder.search.tuning import build_index
from embedder.settings import IndexSettings

ROWS = 6_000


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def clumped(count, seed):
    """Vectors, and which of 60 clumps each belongs to."""
    random, centres = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(60, 12))
    clumps = random.integers(len(centres), size=count)
    return unit(centres[clumps] + 0.4 * random.normal(size=(count, 12))), clumps


def recall(found, queries, vectors):
    truth = -np.sort(-queries @ vectors.T)[:, found.rows.shape[1] - 1, None]
    return np.mean(found.scores >= truth - 1e-5)


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    built = {}
    for most in (ROWS, 100):
        index, report = build_index(clumped(ROWS, 1)[0], IndexSettings(exact_up_to=most))
        index.write(path := tmp_path_factory.mktemp("index") / "saved")
        built[report.kind] = mapped(pa.memory_map(str(path)).read_buffer()), report
    return built


def test_the_tuned_index_has_the_recall_that_it_reports(indexes):
    (index, report), queries = indexes["ivf"], clumped(500, 2)[0]
    assert report.probes < report.lists / 6
    assert report.recall >= 0.95
    assert recall(Subset(index, None, "cpu").search(queries, 10), queries, clumped(ROWS, 1)[0]) > report.recall - 0.02


def test_vectors_that_form_no_clusters_get_an_exact_index():
    noise = unit(np.random.default_rng(0).normal(size=(3_000, 128)))
    assert build_index(noise, IndexSettings(exact_up_to=100))[1].kind == "exact"


@given(
    kind=st.sampled_from(["exact", "ivf"]),
    share=st.sampled_from([1, 0.98, 0.5, 0.1, 0.01, 0.001]),
    by_clump=st.booleans(),
    k=st.sampled_from([1, 10, 200, 10_000]),
    count=st.sampled_from([19, 40]),
    few=st.sampled_from([0, 100, ROWS]),
    copied=st.booleans(),
    seed=st.integers(0, 1_000),
)
def test_every_way_of_searching_agrees_with_brute_force(indexes, kind, share, by_clump, k, count, few, copied, seed):
    (vectors, clumps), queries, random = clumped(ROWS, 1), clumped(count, seed + 2)[0], np.random.default_rng(seed)
    allowed = (random.random(60)[clumps] if by_clump else random.random(ROWS)) < share
    allowed[seed] = True
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subset, "_FEW_ROWS", few)
        # A second index in memory takes the GPU's part: it searches every row, and may pad its results.
        patch.setattr(gpu, "_gpus", lambda: int(copied))
        patch.setattr(gpu, "_copy", lambda index, _: faiss.deserialize_index(faiss.serialize_index(index.faiss)))
        found = Subset(indexes[kind][0], allowed, "auto").search(queries, k)
    assert found.rows.shape == (count, min(k, allowed.sum()))
    assert found.rows.min() >= 0
    assert allowed[found.rows].all()
    assert (np.diff(np.sort(found.rows)) > 0).all()
    assert (np.diff(found.scores) <= 0).all()
    np.testing.assert_allclose(found.scores, np.take_along_axis(queries @ vectors.T, found.rows, 1), atol=1e-5)
    assert recall(found, queries, vectors[allowed]) >= (1 if kind == "exact" else 0.94)


@pytest.mark.gpu
@pytest.mark.skipif(not faiss.get_num_gpus(), reason="no GPU build of FAISS")
def test_a_gpu_finds_what_the_cpu_does():
    index, queries = Index.exact(clumped(40_000, 1)[0]), clumped(100, 2)[0]
    on_gpu, on_cpu = (
        Subset(index, np.arange(40_000) % 3 > 0, device).search(queries, 10) for device in ("cuda", "cpu")
    )
    assert gpu.gpu_search(index, "cuda", 10)
    np.testing.assert_allclose(on_gpu.scores, on_cpu.scores, atol=1e-4)


def test_another_space_is_indexed_once_and_again_if_its_file_is_lost(folder):
    def search():
        stages = set()
        hits = embedder.load(folder).similar(id="00001", space="match", progress=lambda work, *_: stages.add(work))
        return hits["id"].tolist(), "embedding" in stages

    hits, embedded = search()
    assert embedded
    assert search() == (hits, False)
    assert embedder.load(folder).info()["indexes"]["match"]["kind"] == "exact"
    (saved,) = folder.glob("indexes/match*/*.faiss")
    saved.write_bytes(saved.read_bytes()[:-1] + b"\1")
    with pytest.raises(ModelError, match="was altered"):
        embedder.load(folder).verify()
    saved.write_bytes(b"")
    assert search() == (hits, True)

    shutil.rmtree(folder / "indexes")
    (folder / "indexes").touch()
    assert search() == search() == (hits, True)
