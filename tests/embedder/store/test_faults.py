import errno
import json
import os
import shutil
import signal
import sys
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

import faiss
import msgspec
import numpy as np
import pytest

import embedder
from embedder import ModelError, TrainingError
from embedder.store.envelope import StoredFile
from embedder.store.manifest import MODEL
from embedder.store.reading import read_manifest
from embedder.store.writing import writing
from embedder.training.tasks import Regression


def whole_model(folder):
    """The number of products, once the model has shown that it is intact and answers."""
    model = embedder.load(folder)
    model.verify()
    assert len(model.similar(text="red mug", k=2)) == 2
    return model.info()["products"]


def stored_file(folder, role):
    return folder / "files" / read_manifest(folder, MODEL).files[role].name


def forge(folder, role, content=None, name=None):
    """Swaps a file as a model's author could, with every hash in order."""
    manifest = read_manifest(folder, MODEL)
    content = content or stored_file(folder, role).read_bytes()
    stored_file(folder, role).write_bytes(content)
    manifest.files[role] = StoredFile(name or manifest.files[role].name, len(content), sha256(content).hexdigest())
    (folder / "manifest.json").write_bytes(MODEL.encode(manifest))


def fill_the_disk(monkeypatch, failing):
    replace = Path.replace

    def full(draft, path):
        if path.name.startswith(failing):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", full)


def instants_of(write, folder):
    """A kill leaves the folder just as it is at that instant, so it is copied before every change to it."""
    instants = []

    def copy_before_change(frame, event, function):
        if event == "c_call" and function in (os.fsync, os.replace, os.unlink, os.rmdir):
            copy = folder.with_name(f"instant-{len(instants)}")
            instants.append(
                shutil.copytree(folder, copy, copy_function=os.link, ignore=shutil.ignore_patterns("*.lock"))
            )

    def watch_from_the_last_stage(work, done, total):
        if work == "embedding":
            sys.setprofile(copy_before_change)

    try:
        write(progress=watch_from_the_last_stage)
    finally:
        sys.setprofile(None)
    return instants


def test_a_kill_at_any_point_of_an_update_loses_nothing(catalog, folder):
    model, new = embedder.load(folder), catalog[:5].assign(id=list("abcde"))
    model.update(upsert=new[:2], delete=["00009"])
    instants = instants_of(partial(model.update, upsert=new[2:], delete=["a"], compact=True), folder)
    before, after = ({*catalog["id"], *ids} - {"00009"} for ids in ("ab", "bcde"))
    states = [set(embedder.load(instant).similar(text="mug", k=2000)["id"]) for instant in instants]
    assert states == [before] * states.count(before) + [after] * states.count(after)
    assert min(states.count(before), states.count(after)) > 5
    for instant in instants[::4]:
        embedder.load(instant).update(upsert=new[2:].assign(price=1), delete=["a"])
        assert whole_model(instant) == len(after)
        assert not list(instant.rglob("*.draft"))


@pytest.mark.parametrize(("failing", "products"), [("recentglobal-", 1200), ("manifest", 1200), ("global-", 1201)])
def test_a_full_disk_never_leaves_half_an_update(catalog, folder, monkeypatch, caplog, failing, products):
    fill_the_disk(monkeypatch, failing)
    with suppress(ModelError):
        embedder.load(folder).update(upsert=catalog[:1].assign(id="a"), compact=True)
    assert whole_model(folder) == products
    assert ("The update is saved" in caplog.text) == (products == 1201)


def test_a_kill_at_any_point_leaves_a_whole_model(quick, catalog, folder):
    instants = instants_of(partial(quick, catalog[:50], folder), folder)
    sizes = [whole_model(instant) for instant in instants]
    assert sizes == sorted(sizes, reverse=True)
    assert (sizes[0], sizes[-1]) == (1200, 50)
    assert sizes.count(1200) > 10


@pytest.mark.parametrize("failing", ["words-", "weights-", "global-", "manifest"])
def test_a_full_disk_leaves_the_last_model(quick, catalog, folder, monkeypatch, failing):
    fill_the_disk(monkeypatch, failing)
    with pytest.raises(ModelError, match="No space left on device"):
        quick(catalog[:50], folder)
    assert whole_model(folder) == 1200
    assert not list(folder.rglob("*.draft"))


def test_a_second_writer_is_refused(quick, catalog, folder):
    with writing(folder, MODEL), pytest.raises(ModelError, match="Another process is writing"):
        quick(catalog[:50], folder)
    with writing(folder, MODEL), pytest.raises(ModelError, match="Another process is writing"):
        embedder.load(folder).update(delete=["00001"])
    assert whole_model(folder) == 1200


@pytest.mark.parametrize(("number", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)])
def test_an_interrupted_run_publishes_nothing_and_is_resumed(quick, catalog, folder, tmp_path, number, raised):
    def interrupt(work, done, total):
        if (work, done) == ("encoder-1", 2):
            signal.raise_signal(number)

    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(raised):
        quick(catalog[:900], folder, progress=interrupt)
    assert signal.getsignal(signal.SIGINT) is handler
    assert whole_model(folder) == 1200

    other_seed = shutil.copytree(folder, tmp_path / "other")
    redone = set()
    resumed = quick(catalog[:900], folder, progress=lambda work, *_: redone.add(work))
    assert "encoder-1" in redone
    assert not redone & {"words", "encoder-0"}
    assert resumed.info()["files"] == quick(catalog[:900], tmp_path / "fresh").info()["files"]
    quick(catalog[:900], other_seed, seed=1, progress=lambda work, *_: redone.add(work))
    assert {"words", "encoder-0"} < redone


def test_a_nan_loss_stops_the_run_and_names_the_task(quick, catalog, folder, monkeypatch):
    monkeypatch.setattr(Regression, "loss", lambda self, outputs, targets: outputs.sum() * float("nan"))
    with pytest.raises(TrainingError, match="task 'regress/price' became nan"):
        quick(catalog, folder, regress="price")
    assert whole_model(folder) == 1200


def test_a_reader_outlives_retraining_and_old_files_go(quick, catalog, folder):
    reader = embedder.load(folder)
    for size in (40, 50):
        quick(catalog[:size], folder)
    assert len(reader.similar(text="mug", k=100, show="price")) == 100
    assert len(list((folder / "files").iterdir())) == 8
    assert not (folder / "work").exists()


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_someone_elses_folder_is_never_overwritten(quick, catalog, tmp_path, name):
    (tmp_path / name).write_text("{}")
    for destination in (tmp_path, tmp_path / name):
        with pytest.raises(ModelError, match="not a shelfvec model"):
            quick(catalog[:50], destination)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


@pytest.mark.parametrize("role", ["weights", "products", "columns", "global"])
def test_a_truncated_or_altered_file_is_found(folder, role):
    path = stored_file(folder, role)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(ModelError, match=f"{path.name} was altered"):
        embedder.load(folder).verify()
    path.write_bytes(content[:-1])
    with pytest.raises(ModelError, match="bytes instead of"):
        embedder.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:500], "manifest cannot be read"),
        (lambda text: text.replace("Kitchen", "Garden"), "manifest was altered"),
        (lambda text: json.dumps({"format": "shelfvec-model", "format_version": 99}), "Upgrade shelfvec"),
    ],
)
def test_a_damaged_or_newer_manifest_is_refused(folder, change, message):
    manifest = folder / "manifest.json"
    manifest.write_text(change(manifest.read_text()))
    with pytest.raises(ModelError, match=message):
        embedder.load(folder)


def test_a_model_cannot_point_outside_its_folder(folder, tmp_path):
    inside = stored_file(folder, "columns")
    outside = Path(shutil.copy(inside, tmp_path))
    inside.unlink()
    inside.symlink_to(outside)
    with pytest.raises(ModelError, match="outside the model folder"):
        embedder.load(folder)
    forge(folder, "columns", name=f"../../{outside.name}")
    with pytest.raises(ModelError, match="manifest cannot be read"):
        embedder.load(folder)


def test_only_plain_data_is_loaded(folder, tmp_path):
    pickled = f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.".encode()
    forge(folder, "weights", pickled)
    forge(folder, "global", faiss.serialize_index(faiss.index_factory(256, "IVF2,Flat")).tobytes())
    with pytest.raises(ModelError, match="weights file"):
        embedder.load(folder).embed(["mug"])
    with pytest.raises(ModelError, match="not an index that shelfvec writes"):
        embedder.load(folder).similar(id="00001")
    assert not (tmp_path / "ran").exists()


def test_an_index_that_keeps_its_lists_in_another_file_is_refused(folder, tmp_path):
    index = faiss.index_factory(256, "IVF2,Flat", faiss.METRIC_INNER_PRODUCT)
    index.train(np.eye(256, dtype=np.float32))
    lists = faiss.OnDiskInvertedLists(2, index.code_size, str(tmp_path / "elsewhere"))
    index.replace_invlists(lists)
    forge(folder, "global", faiss.serialize_index(index).tobytes())
    with pytest.raises(ModelError, match="not an index that shelfvec writes"):
        embedder.load(folder).similar(id="00001")


def test_text_that_runs_past_the_end_of_its_file_is_found(folder):
    content = stored_file(folder, "products").read_bytes()
    offsets = np.array([0, 5, 10]).tobytes()
    forge(folder, "products", content.replace(offsets, np.array([0, 2**40, 10]).tobytes()))
    with pytest.raises(ModelError, match="products file"):
        embedder.load(folder).similar(id="00001")


def test_the_manifest_records_how_the_model_was_made(folder):
    manifest = msgspec.json.decode((folder / "manifest.json").read_bytes())["model"]
    assert manifest["columns"]["classify"] == ["colour"]
    assert manifest["settings"]["recipe"]["encoder"]["min_products"] == 200
    assert manifest["libraries"]["faiss"] == faiss.__version__
