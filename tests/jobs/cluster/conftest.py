import os
import sys
from pathlib import Path

import pytest

# Ray reads these as it is imported. With the home folder below, they keep it on loopback and contacting nothing.
os.environ.update(
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="disabled://",
    RAY_GRAFANA_HOST="DISABLED",
    RAY_AUTH_MODE="token",
    RAY_AUTH_TOKEN="a-token-for-these-tests",
    # A lost node is noticed in seconds.
    RAY_health_check_initial_delay_ms="0",
    RAY_health_check_period_ms="500",
    RAY_health_check_failure_threshold="4",
)


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """A head with one CPU and a dashboard, and a second node with one CPU."""
    from ray.cluster_utils import Cluster

    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        cluster = Cluster(
            initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": True, "dashboard_port": 0}
        )
        try:
            cluster.add_node(num_cpus=1)
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture(scope="module")
def session(cluster):
    """One connection for a module's tests, so that workers import torch only once."""
    from jobs.cluster.session import connected

    with connected(cluster.address):
        yield cluster


@pytest.fixture
def runner(session):
    from embedder.progress import silent
    from jobs.cluster.runner import RayRunner
    from jobs.settings import RunnerSettings

    return lambda device="cpu", progress=silent, **settings: RayRunner(
        RunnerSettings("ray", **settings), device, progress
    )
