"""Large catalogs made of real titles, each varied by swapping and dropping words."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.datasets import shelfvec, task_flags

_DROPPED, _SWAPPED = 0.2, 0.15


def varied(products: pd.DataFrame, count: int, seed: int, id_prefix: str = "") -> pd.DataFrame:
    random = np.random.default_rng(seed)

    def vary(title: str) -> str:
        words = title.split()
        kept = [word for word, draw in zip(words, random.random(len(words)), strict=True) if draw >= _DROPPED] or words
        for place in np.flatnonzero(random.random(len(kept) - 1) < _SWAPPED):
            kept[place], kept[place + 1] = kept[place + 1], kept[place]
        return " ".join(kept)

    drawn = products.iloc[np.resize(random.permutation(len(products)), count)].reset_index(drop=True)
    return drawn.assign(id=[f"{id_prefix}{n}" for n in range(count)], title=[vary(title) for title in drawn["title"]])


def large_model(data: Path, folder: Path, products: int) -> pd.DataFrame:
    """Trains a model on a varied catalog unless the folder has one, and returns that catalog."""
    catalog = varied(pd.read_parquet(data / "products.parquet"), products, seed=0)
    if not folder.exists():
        with TemporaryDirectory() as scratch:
            catalog.to_parquet(path := Path(scratch, "catalog.parquet"))
            cost = shelfvec("train", path, "--out", folder, *task_flags(data))
        print(f"train: {cost.seconds:.0f} s, {cost.gigabytes:.1f} GB", flush=True)
    return catalog
