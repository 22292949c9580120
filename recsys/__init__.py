"""Recommenders that read the items' text.

rec = recsys.train("orders.csv", out="rec", items="products.csv")
recsys.load("rec").recommend(user="42", k=10)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recsys.building import train
    from recsys.recommender import Recommender, load

__all__ = ["Recommender", "load", "train"]

# Imported on first use, so that reading the settings costs nothing.
_HOMES = {"Recommender": "recsys.recommender", "load": "recsys.recommender", "train": "recsys.building"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'recsys' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
