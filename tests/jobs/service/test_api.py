import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import numpy as np
import pytest

import embedder

TOKEN = "a-token-for-these-tests"


def wait_for_health(client, **expected):
    deadline = time.monotonic() + 60
    while not expected.items() <= client.get("/health").json().items():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_it_answers_as_the_library_does(client, model):
    asked = {"text": "red mug", "k": 3, "where": ["price<9", "colour!=red"], "show": ["price"]}
    expected = model.similar(**asked).to_dict("records")
    assert client.get("/similar", params=asked).json() == client.post("/similar", json=asked).json() == expected
    several = client.post("/similar", json={"id": ["00002", "00001"], "k": 1, "space": "group"}).json()
    assert [hit["query"] for hit in several] == ["00002", "00001"]
    rows = client.post("/embed", json={"text": ["red mug", "boots"]}).json()
    np.testing.assert_allclose([row["embedding"] for row in rows], model.embed(["red mug", "boots"]), atol=1e-6)
    assert (rows[0]["group"], rows[0]["space_id"]) == ("Kitchen", model.info()["spaces"]["global"]["ids"][0])
    assert set(client.get("/openapi.json").json()["paths"]) == {"/similar", "/embed", "/info", "/health"}


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ('{"id": "7"}', 404, "no product with id '7'"),
        ("{}", 400, "either id or text"),
        ('{"text": "mug", "where": ["prise<3"]}', 400, "Did you mean 'price'"),
        ('{"text": "mug", "wehre": ["price<3"]}', 422, "wehre"),
        ('{"queries": "catalog.csv"}', 422, "queries"),
        ('{"text": "mug", "k": 101}', 422, "less than or equal to 100"),
        ('{"text": "mug", "min_score": NaN}', 422, "min_score"),
        ('{"text": "\\ud83d"}', 422, "text"),
        ('{"text": "mug"', 422, "JSON"),
        pytest.param('{"text": [' + '"mug",' * 256 + '"mug"]}', 422, "at most 256", id="many"),
        pytest.param('{"text": "' + "a" * 2001 + '"}', 422, "at most 2000", id="long"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, body, status, message):
    response = client.post("/similar", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, message in response.json()["detail"]) == (status, True)
    assert len(response.content) < 300


def test_no_parameter_is_dropped_in_silence(client):
    assert client.post("/similar?where=price<2", json={"text": "mug"}).status_code == 422
    assert client.get("/similar?id=00001&id=00002").status_code == 422


def test_a_large_body_is_refused_whether_or_not_it_says_its_size(client):
    body, headers = b'{"text": "mug"' + b" " * 2**20 + b"}", {"Content-Type": "application/json"}
    assert client.post("/embed", content=body, headers=headers).status_code == 413
    assert client.post("/embed", content=iter([body[:100], body[100:]]), headers=headers).status_code == 413


def test_without_a_token_it_answers_only_to_loopback_names(client):
    assert client.get("/info", headers={"Host": "localhost:1"}).status_code == 200
    assert client.get("/info", headers={"Host": "shop.example"}).status_code == 403


def test_with_a_token_everything_about_the_catalog_needs_it(serve, model_folder):
    client = serve(model_folder, TOKEN)
    for header, status in (("", 401), ("Bearer wrong", 401), ("Bearer é".encode(), 401), (f"Bearer {TOKEN}", 200)):
        headers = {"Authorization": header, "Host": "shop.example"}
        responses = [client.get(path, headers=headers) for path in ("/similar?text=mug", "/info")]
        responses += [client.post(path, json={"text": "mug"}, headers=headers) for path in ("/similar", "/embed")]
        assert [response.status_code for response in responses] == [status] * 4
    assert set(client.get("/health").json()) == {"status", "revision"}


def test_updates_and_a_retrain_arrive_without_a_failed_request(serve, quick, catalog, folder):
    client, writer, stop = serve(folder), embedder.load(folder), Event()

    def keep_asking(space):
        sizes = set()
        while not stop.wait(0.02):
            sizes.add(len(client.get("/similar", params={"id": "00050", "space": space}).raise_for_status().json()))
        return sizes

    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(keep_asking, space) for space in ("global", "match")]
        try:
            for number in range(3):
                writer.update(upsert=catalog[:1].assign(id=f"new-{number}"), delete=["00001"], compact=number == 1)
            wait_for_health(client, revision=writer.revision)
            assert [client.get(f"/similar?id={one}").status_code for one in ("new-2", "00001")] == [200, 404]
            wait_for_health(client, revision=quick(catalog[:60], folder).revision)
        finally:
            stop.set()
    assert [asker.result() for asker in askers] == [{10}, {10}]
    assert client.get("/info").json()["products"] == 60


def test_a_damaged_folder_leaves_the_last_model_serving(serve, folder):
    client, manifest = serve(folder), (folder / "manifest.json").read_bytes()
    (folder / "manifest.json").write_text("{")
    wait_for_health(client, status="stale")
    assert len(client.get("/similar?text=mug").json()) == 10
    (folder / "manifest.json").write_bytes(manifest)
    wait_for_health(client, status="ok")


def test_the_command_listens_on_loopback_and_stops_on_ctrl_c(model_folder):
    command = [sys.executable, "-m", "jobs.cli", "serve", model_folder, "--port", "0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"SHELFVEC_TOKEN": TOKEN}
    ) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            assert httpx.get(f"{address}/similar?text=mug", trust_env=False, timeout=60).status_code == 401
            server.send_signal(signal.SIGINT)
            assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()
