"""Networks' weights as plain named arrays."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import nn

Network = TypeVar("Network", bound=nn.Module)


def arrays_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().contiguous().numpy() for name, tensor in network.state_dict().items()}


def restored(kind: type[Network], shape: object, arrays: Mapping[str, np.ndarray], device: torch.device) -> Network:
    # The meta device would spare the random draws, but its first use imports torch's compiler, which takes a second.
    with torch.random.fork_rng(devices=[]):
        network = kind(shape)
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()}, assign=True)
    return network.to(device).eval().requires_grad_(False)
