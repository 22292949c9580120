"""Product vectors learned from a shop's own catalog.

model = embedder.train("products.csv", out="model", classify=["colour"])
embedder.load("model").similar(text="red mug", k=5)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from embedder.errors import InputError, ModelError, ShelfvecError, TrainingError, UnknownProductError

if TYPE_CHECKING:
    from embedder.model import Model, load
    from embedder.training.building import train
    from embedder.transformer import Transformer

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "Model",
    "ModelError",
    "ShelfvecError",
    "TrainingError",
    "Transformer",
    "UnknownProductError",
    "load",
    "train",
]

# Imported on first use: Lightning alone takes seconds, and a look-up needs none of it.
_HOMES = {
    "Model": "embedder.model",
    "load": "embedder.model",
    "train": "embedder.training.building",
    "Transformer": "embedder.transformer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'embedder' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
