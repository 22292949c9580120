import os
import subprocess
import sys

import pandas as pd
import pytest

from embedder import InputError
from jobs.cluster.code import staged_code
from jobs.cluster.submitting import checked_command


@pytest.fixture
def submit(cluster, tmp_path):
    def run(*words, **environment):
        address = f"http://{cluster.webui_url}"
        command = [sys.executable, "-m", "jobs.cli", "submit", "--address", address, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | environment)

    return run


def test_a_job_runs_on_the_cluster_and_its_log_comes_back(submit, model_folder, tmp_path):
    out = tmp_path / "it's $HOME; a folder"
    done = submit("--", "export", model_folder, "--out", out)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Ray has room for 2 workers" in done.stdout
    assert len(pd.read_parquet(out)) == 1200


def test_a_failing_job_gives_its_own_status(submit):
    done = submit("--", "info", "/no/such/model")
    assert (done.returncode, "/no/such/model does not exist" in done.stdout) == (2, True)


def test_a_wrong_token_is_refused(submit):
    done = submit("--no-wait", "--", "info", "/model", RAY_AUTH_TOKEN="wrong")
    assert (done.returncode, done.stderr.count("\n"), "RAY_AUTH_TOKEN" in done.stderr) == (2, 1, True)


def test_only_source_is_sent():
    with staged_code() as code:
        sent = [path.relative_to(code) for path in code.rglob("*") if path.is_file()]
        assert (
            subprocess.run([sys.executable, "-S", "-m", "jobs.cli", "--help"], cwd=code, capture_output=True).returncode
            == 0
        )
    assert {path.parts[0] for path in sent} == {"conf", "embedder", "jobs", "recsys"}
    assert {path.suffix for path in sent} == {".py", ".yaml", ".html", ".css", ".js"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "Give a command"),
        ("train shop.csv --out /model", "'shop.csv' would mean nothing"),
        ("train s3://shop/in --out model", "'model' would mean nothing"),
        ("train s3://shop/in --out /model sede=1", "no setting 'sede'"),
    ],
)
def test_a_mistake_is_found_before_anything_is_sent(command, message):
    with pytest.raises(InputError, match=message):
        checked_command(command.split())
