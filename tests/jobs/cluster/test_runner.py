import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
import ray
import ray.data

import embedder
import recsys
from embedder import InputError, TrainingError
from embedder.devices import choose_device
from embedder.locations import locate
from embedder.runner import LocalRunner
from embedder.settings import LoggerSettings, Schedule
from embedder.training.jobs import Job, Result, Run
from jobs.cluster.parcels import Parcel
from jobs.cluster.resources import Share
from jobs.cluster.teams import train_together


def lose(cluster, node):
    """As a machine is lost: its raylet and its workers end at once, with no farewell."""
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    for process in [*raylet.children(recursive=True), raylet]:
        os.kill(process.pid, signal.SIGKILL)
    cluster.remove_node(node, allow_graceful=False)


@pytest.fixture
def second_node(session):
    node = next(iter(session.worker_nodes))
    yield node
    if node not in session.worker_nodes:
        session.add_node(num_cpus=1)


def jobs_of(stage, count, folder):
    run = Run("run", 0, "auto", LoggerSettings("none"), folder, folder)
    return [Job(f"job-{number}", stage, run, Schedule(1, 1, 1, 1, 1), {}) for number in range(count)]


def test_a_training_outlives_a_node_and_gives_the_local_model(quick, catalog, runner, session, second_node, tmp_path):
    def lose_it_midway(work, done, total):
        if (work, done) == ("encoder-2", 0):
            lose(session, second_node)

    on_ray = quick(catalog, tmp_path / "ray", regress="price", runner=runner(progress=lose_it_midway))
    assert not session.worker_nodes
    ours, local = on_ray.embed(catalog), quick(catalog, tmp_path / "local", regress="price").embed(catalog)
    # By cosines, since another number of threads rounds otherwise, and may turn the axes.
    assert np.abs(ours @ ours.T - local @ local.T).mean() < 0.02
    assert len(list(tmp_path.glob("ray/logs/*/encoder-*/metrics.csv"))) == 4


def test_items_on_a_lost_node_are_done_elsewhere_and_come_out_once(runner, session, second_node, tmp_path):
    doomed = second_node.node_id

    def prepare(device):
        def work(item):
            if ray.get_runtime_context().get_node_id() == doomed:
                (tmp_path / "busy").touch()
                time.sleep(600)
            while not (tmp_path / "busy").exists():
                time.sleep(0.05)
            return item

        return work

    with ThreadPoolExecutor() as pool:
        made = pool.submit(list, runner().stream("work", prepare, range(6)))
        while not (tmp_path / "busy").exists() and not made.done():
            time.sleep(0.05)
        lose(session, second_node)
        assert made.result(120) == list(range(6))


def test_a_worker_that_dies_is_retried_but_a_users_mistake_is_not(runner, tmp_path):
    def stage(job, progress):
        tries = tmp_path / f"{job.name}.tries"
        with tries.open("a") as file:
            file.write("x")
        if job.name == "job-1":
            raise TrainingError("the loss became nan")
        if tries.read_text() == "x":
            os._exit(1)
        return Result({}, {})

    jobs = jobs_of(stage, 3, tmp_path)
    with pytest.raises(TrainingError, match=r"^the loss became nan$"):
        runner(workers=1).map(jobs[:2])
    assert [(tmp_path / f"job-{number}.tries").read_text() for number in (0, 1)] == ["xx", "x"]
    assert [job.is_done() for job in jobs] == [True, False, False]
    with pytest.raises(TrainingError, match=r"job-2 failed on the cluster \(WorkerCrashed"):
        runner(retries=0).map(jobs[2:])


def test_work_is_placed_on_shares_of_gpus(runner, session, tmp_path):
    def place():
        context = ray.get_runtime_context()
        return {"gpus": ray.get_gpu_ids(), "share": context.get_assigned_resources().get("GPU"), "pid": os.getpid()}

    def stage(job, progress):
        # It can only finish if all four hold their shares at once.
        (tmp_path / job.name).touch()
        while len(list(tmp_path.glob("job-?"))) < 4:
            time.sleep(0.05)
        return Result({}, place())

    def prepare(device):
        opened = place() | {"opened": time.time_ns()}
        return lambda item: opened

    node = session.add_node(num_cpus=4, num_gpus=2)
    try:
        runner("auto", gpus=0.5).map(jobs := jobs_of(stage, 4, tmp_path))
        places = pd.DataFrame(Result.read(job.output).facts for job in jobs)
        assert sorted(str(gpu) for (gpu,) in places["gpus"]) == ["0", "0", "1", "1"]
        assert set(places["share"]) == {0.5}
        streamed = pd.DataFrame(runner("auto", workers=2).stream("work", prepare, range(8)))
        assert set(streamed["share"]) == {0.25}
        assert streamed["opened"].nunique() == streamed["pid"].nunique() <= 4
    finally:
        session.remove_node(node)


def test_two_members_with_uneven_shards_end_with_equal_weights(quick, catalog, session, tmp_path):
    results = {}

    class Comparing(LocalRunner):
        def fit(self, job):
            if job.name == "encoder-0":
                longer = replace(job, settings=replace(job.settings, schedule=Schedule(40, 64, 0.005, 1, 999)))
                results["team"] = train_together(Parcel.of(longer, {}), Share(1, 0), 2)
                results["alone"] = longer.stage(longer, lambda *_: None)
            super().fit(job)

    # 381 rows to train on, and a task that only one row in three has.
    products = catalog[:401].assign(group="all", price=catalog["price"].where(catalog.index % 3 == 0))
    quick(products, tmp_path / "m", classify="colour", regress="price", runner=Comparing("cpu"))
    first, second = results["team"]
    assert first.result == second.result
    assert (bool(first.logs), second.logs) == (True, {})
    (tmp_path / "result").write_bytes(first.result)
    together, alone = (result.facts["report"] for result in (Result.read(tmp_path / "result"), results["alone"]))
    assert together["tasks"]["classify/colour"]["accuracy"] >= alone["tasks"]["classify/colour"]["accuracy"] - 0.15
    assert together["tasks"]["decode"]["loss"] < alone["tasks"]["decode"]["loss"] * 1.1


def test_shards_at_a_uri_are_trained_on_together_and_embedded(quick, catalog, runner, shard, s3, caplog):
    caplog.set_level("INFO", "embedder")
    quick(shard(catalog, s3("in")), s3("model"), runner=runner(parallel_from=1_000))
    assert "Training autoencoder on 2 workers together" in caplog.text
    model = embedder.load(s3("model"), device="cpu")
    for _ in range(2):
        assert model.embed_file(s3("in"), s3("out"), runner=runner()) == 1200
    out = locate(s3("out"))
    features = pd.read_parquet(out.path, filesystem=out.files).sort_values("id")
    assert features["id"].tolist() == catalog["id"].tolist()
    np.testing.assert_allclose(np.stack(features["embedding"]), model.embed(catalog), atol=2e-6)


@pytest.mark.parametrize(("device", "settings"), [("cpu", {"cpus": 64}), ("cuda", {}), ("auto", {"gpus": 0.5})])
def test_a_request_that_no_node_can_meet_is_refused(runner, device, settings):
    with pytest.raises(InputError, match="no node has that: the most are 1 CPU and 0 GPU"):
        runner(device, wait=0, **settings)


def test_storage_that_the_workers_cannot_see_is_refused(model, runner):
    # This file system exists only in the process that writes to it.
    with pytest.raises(InputError, match="cannot see memory://shop/out"):
        model.export("memory://shop/out", runner=runner())


@pytest.mark.gpu
def test_a_worker_trains_and_embeds_on_a_real_gpu(quick, catalog, runner, session, tmp_path):
    def prepare(device):
        return lambda item: choose_device(device).type

    node = session.add_node(num_cpus=2, num_gpus=1)
    try:
        assert list(runner("cuda").stream("work", prepare, [0])) == ["cuda"]
        model = quick(catalog, tmp_path / "m", regress="price", runner=runner("cuda"))
        model.export(tmp_path / "out", runner=runner("cuda"))
    finally:
        session.remove_node(node)
    np.testing.assert_allclose(
        np.stack(pd.read_parquet(tmp_path / "out")["embedding"]), model.embed(catalog), atol=1e-4
    )


def test_ray_data_reads_an_export(model, session, tmp_path):
    model.export(tmp_path / "out", float16=True)
    rows = ray.data.read_parquet(str(tmp_path / "out")).take_all()
    assert (len(rows), len(rows[0]["embedding"])) == (1200, 256)


@pytest.mark.parametrize("name", ["conv_mf", "char_dcnn_mf", "text_cnn"])
def test_a_text_network_trains_on_two_workers(name, brief, shop, runner, tmp_path, caplog):
    caplog.set_level("INFO", "embedder")
    options = {"items": shop.items, "valid": shop.unseen, "recommender": brief(name)}
    held = recsys.train(shop.ratings, tmp_path, runner=runner(parallel_from=1), **options).info()["validation"]
    assert f"Training {name} on 2 workers together" in caplog.text
    assert held["figure"] < 0.9 * held["baseline_figure"]
