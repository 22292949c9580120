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
    # Built on the meta device, so nothing is allocated for, or randomly drawn into, weights about to be replaced.
    with torch.device("meta"):
        network = kind(shape)
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()}, assign=True)
    return network.to(device).eval().requires_grad_(False)
