"""One training on several workers, through Ray Train and the stage's own LightningModule."""

import logging
import secrets
from functools import partial
from tempfile import TemporaryDirectory

import ray
import ray.train
from ray.train.lightning import RayDDPStrategy, RayLightningEnvironment
from ray.train.torch import TorchTrainer, get_device
from ray.util.queue import Queue

from embedder.training.jobs import Team
from jobs.cluster.outcomes import Outcome
from jobs.cluster.parcels import Finished, Parcel
from jobs.cluster.resources import Share, on_node


def train_together(parcel: Parcel, share: Share, size: int) -> list[Finished]:
    """What each member ends with, by rank. Raises Ray Train's own error if one of them is lost."""
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    here = on_node(ray.get_runtime_context().get_node_id())
    outcomes = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
    resources = {"CPU": share.cpus} | ({"GPU": share.gpus} if share.gpus else {})
    try:
        with TemporaryDirectory(prefix="shelfvec-") as scratch:
            TorchTrainer(
                _train_as_member,
                train_loop_config={"parcel": parcel, "outcomes": outcomes},
                scaling_config=ray.train.ScalingConfig(
                    num_workers=size, use_gpu=bool(share.gpus), resources_per_worker=resources
                ),
                # Under a name that it has seen, Ray Train would resume a finished run and train nothing.
                run_config=ray.train.RunConfig(name=f"{parcel.job.name}-{secrets.token_hex(4)}", storage_path=scratch),
            ).fit()
    finally:
        by_rank = dict(outcomes.get_nowait_batch(outcomes.size()))
        outcomes.shutdown()
        finished = [by_rank[rank].unwrap() for rank in sorted(by_rank)]
    return finished


def _train_as_member(config: dict) -> None:
    context = ray.train.get_context()
    options = {
        "devices": "auto",
        # A task's head sits out the other tasks' steps. The buffers are fixed word tables, and large.
        "strategy": RayDDPStrategy(find_unused_parameters=True, broadcast_buffers=False),
        "plugins": [RayLightningEnvironment()],
        "use_distributed_sampler": False,
    }
    team = Team(context.get_world_rank(), context.get_world_size(), options)
    outcome = Outcome.of(partial(config["parcel"].run, str(get_device()), team))
    config["outcomes"].put((team.rank, outcome))
    if outcome.error:
        # The others are waiting for this member's gradients, and only a failure releases them.
        raise outcome.error
