"""Which products a step trains on."""

from collections.abc import Iterator

import numpy as np

_BATCHES_SORTED_TOGETHER = 4


def shuffled_batches(
    rows: np.ndarray, size: int, random: np.random.Generator, lengths: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Endless passes over the rows. With their titles' lengths, a batch holds like lengths and needs less padding."""
    count = -(-len(rows) // size)
    while True:
        batches = np.array_split(random.permutation(rows), count)
        if lengths is not None:
            for start in range(0, count, _BATCHES_SORTED_TOGETHER):
                neighbours = slice(start, start + _BATCHES_SORTED_TOGETHER)
                pooled = np.concatenate(batches[neighbours])
                by_length = pooled[np.argsort(lengths[pooled], kind="stable")]
                batches[neighbours] = np.array_split(by_length, len(batches[neighbours]))
        for position in random.permutation(count):
            yield batches[position]


def capped(rows: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def held_out(products: int, share: float, most: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation rows. Under ten products would say nothing, so a smaller sample holds none out."""
    count = min(int(products * share), most)
    validation, training = np.split(random.permutation(products), [count if count >= 10 else 0])
    return training, validation
