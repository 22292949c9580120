"""Large catalogs made of real titles, each varied by swapping and dropping words."""

import numpy as np
import pandas as pd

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
