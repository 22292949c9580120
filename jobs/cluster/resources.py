"""What each worker asks of the cluster, and whether the cluster has it. Ray would wait for ever."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from embedder.errors import InputError, counted
from embedder.locations import Location
from jobs.settings import RunnerSettings

# These networks are far too small to fill a card.
_USUAL_GPU_SHARE = 0.25
_PROBE_SECONDS = 60


class Share(NamedTuple):
    cpus: int
    gpus: float

    @staticmethod
    def of(settings: RunnerSettings, device: str) -> "Share":
        if device == "cpu" or settings.gpus is not None:
            return Share(settings.cpus, 0 if device == "cpu" else settings.gpus or 0)
        wants_gpu = device != "auto" or ray.cluster_resources().get("GPU", 0) > 0
        return Share(settings.cpus, _USUAL_GPU_SHARE if wants_gpu else 0)

    @property
    def device(self) -> str:
        """Ray shows a worker only its own GPU."""
        return "auto" if self.gpus else "cpu"

    def slots(self) -> dict[str, int]:
        """How many such workers fit on each live node that has room for any."""
        fitting = {node["NodeID"]: self._fitting(node["Resources"]) for node in ray.nodes() if node["Alive"]}
        return {node: count for node, count in fitting.items() if count}

    def wait_for_room(self, seconds: float) -> int:
        """The number of workers that fit, once any does."""
        deadline = time.monotonic() + seconds
        while not (slots := self.slots()):
            if time.monotonic() >= deadline:
                nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
                cpus, gpus = (max(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU"))
                raise InputError(
                    f"A worker needs {counted(self.cpus, 'CPU')} and {self.gpus:g} GPU, and no node has that: the most "
                    f"are {cpus:g} CPU and {gpus:g} GPU. Lower runner.cpus or runner.gpus, give device=cpu, "
                    "or raise runner.wait if nodes are still starting."
                )
            time.sleep(0.25)
        return sum(slots.values())

    def _fitting(self, resources: dict[str, float]) -> int:
        by_cpu = int(resources.get("CPU", 0) // self.cpus)
        return min(by_cpu, int(resources.get("GPU", 0)) * int(1 / self.gpus)) if self.gpus else by_cpu


def on_node(node: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node, soft=False)


def check_shared(places: Sequence[Location], share: Share) -> None:
    names = {node["NodeID"]: node["NodeManagerHostname"] for node in ray.nodes()}
    probes = {node: _unseen.options(scheduling_strategy=on_node(node)).remote(places) for node in share.slots()}
    for node, probe in probes.items():
        try:
            trouble = ray.get(probe, timeout=_PROBE_SECONDS)
        except ray.exceptions.GetTimeoutError:
            trouble = f"{places[0]} (no answer in {_PROBE_SECONDS} s)"
        except (ray.exceptions.NodeDiedError, ray.exceptions.TaskUnschedulableError, ray.exceptions.WorkerCrashedError):
            continue  # A node that is gone gets no work.
        if trouble:
            raise InputError(
                f"Node {names[node]} cannot see {trouble}. The workers read and write these files themselves, "
                "so give a URI, or a folder that every node mounts at the same path."
            )


@ray.remote(num_cpus=0)
def _unseen(places: Sequence[Location]) -> str | None:
    for place in places:
        try:
            if not place.exists():
                return place.name.removesuffix("/_shelfvec")
        except OSError as error:
            return f"{place} ({error})"
    return None
