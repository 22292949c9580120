"""Six convolutions and two dense layers over characters (Zhang, Zhao and LeCun, 2015)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recsys.settings import DeepCnnSettings

_LAYERS = ((7, 3), (7, 3), (3, 1), (3, 1), (3, 1), (3, 3))
"""Each convolution's width, and the pooling after it."""
_LOST, _SHRINKING = 96, 27
_MOST_ONE_HOT = 128


class DeepCnn(nn.Module):
    codes: Tensor

    def __init__(self, symbols: int, longest: int, settings: DeepCnnSettings) -> None:
        super().__init__()
        places = max(1, -(-(longest - _LOST) // _SHRINKING))
        self.length = _LOST + _SHRINKING * places
        # Thousands of Chinese characters get random codes, which are nearly as distinct as one-hot ones.
        codes = torch.eye(symbols) if symbols <= _MOST_ONE_HOT else torch.randn(symbols, _MOST_ONE_HOT)
        codes[0] = 0
        self.register_buffer("codes", functional.normalize(codes), persistent=False)
        layers: list[nn.Module] = []
        for width, pooling in _LAYERS:
            layers.append(nn.Conv2d(settings.filters if layers else codes.shape[1], settings.filters, (1, width)))
            layers += [nn.MaxPool2d((1, pooling))] * (pooling > 1) + [nn.ReLU()]
        layers.append(nn.Flatten())
        for inputs in (settings.filters * places, settings.dense):
            layers += [nn.Linear(inputs, settings.dense), nn.ReLU(), nn.Dropout(settings.dropout)]
        self.layers = nn.Sequential(*layers)
        for layer in layers:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, texts: Tensor) -> Tensor:
        characters = functional.embedding(functional.pad(texts, (0, self.length - texts.shape[1])), self.codes)
        return self.layers(characters[:, None].permute(0, 3, 1, 2))  # channels last, which convolves fastest
