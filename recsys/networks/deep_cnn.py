"""Six convolutions and two dense layers over characters (Zhang, Zhao and LeCun, 2015)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recsys.settings import DeepCnnSettings

_LAYERS = ((7, 3), (7, 3), (3, 1), (3, 1), (3, 1), (3, 3))
"""Each convolution's width, and the pooling after it."""
_LOST, _SHRINKING = 96, 27
_MOST_ONE_HOT = 128


def _places(characters: int) -> int:
    """How many the last convolution has."""
    return max(1, -(-(characters - _LOST) // _SHRINKING))


class DeepCnn(nn.Module):
    codes: Tensor

    def __init__(self, symbols: int, longest: int, settings: DeepCnnSettings) -> None:
        super().__init__()
        self.longest, self.pools_over_time = longest, settings.pool_over_time
        # Thousands of Chinese characters get random codes, which are nearly as distinct as one-hot ones.
        codes = torch.eye(symbols) if symbols <= _MOST_ONE_HOT else torch.randn(symbols, _MOST_ONE_HOT)
        codes[0] = 0
        self.register_buffer("codes", functional.normalize(codes), persistent=False)
        self.convolutions = nn.ModuleList(
            nn.Conv2d(settings.filters if number else codes.shape[1], settings.filters, (1, width))
            for number, (width, _) in enumerate(_LAYERS)
        )
        first = nn.Linear(
            settings.filters * (len(_LAYERS) if self.pools_over_time else _places(longest)), settings.dense
        )
        second, rest = nn.Linear(settings.dense, settings.dense), (nn.ReLU(), nn.Dropout(settings.dropout))
        self.dense = nn.Sequential(first, *rest, second, *rest)

    def forward(self, texts: Tensor) -> Tensor:
        # With a place that sees only padding, a maximum does not depend on how much more of it there is.
        places = _places(texts.shape[1] + _LOST + _SHRINKING) if self.pools_over_time else _places(self.longest)
        padding = _LOST + _SHRINKING * places - texts.shape[1]
        characters = functional.embedding(functional.pad(texts, (0, padding)), self.codes)
        layers = [characters[:, None].permute(0, 3, 1, 2)]  # channels last, which convolves fastest
        for convolution, (_, pooling) in zip(self.convolutions, _LAYERS, strict=True):
            responses = convolution(layers[-1])
            layers.append((functional.max_pool2d(responses, (1, pooling)) if pooling > 1 else responses).relu())
        read = (
            [functional.adaptive_max_pool2d(layer, 1) for layer in layers[1:]] if self.pools_over_time else layers[-1:]
        )
        return self.dense(torch.cat(read, 1).flatten(1))
