"""Names for the kinds of array that the package hands around, and ways to rank them or take a part."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Index = NDArray[np.intp]


def some_rows(total: int, most: int, rng: np.random.Generator) -> Index:
    """Every row, or `most` of them at random, in order."""
    return np.arange(total) if total <= most else np.sort(rng.choice(total, most, replace=False))


def shared_ranks(values: Array) -> tuple[Array, Index]:
    """The rank of each distinct value, from 1, where ties share their mean; and which one each value is."""
    _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
    return ties.cumsum() - (ties - 1) / 2, which


def slices(count: int, most: int) -> Iterator[slice]:
    """Consecutive runs of `count` items, each of up to `most` but at least one."""
    step = max(most, 1)
    return (slice(first, min(first + step, count)) for first in range(0, count, step))


def chunks(items: Index, most: int) -> Iterator[Index]:
    return (items[run] for run in slices(len(items), most))


def evenly_spread(count: int) -> Array:
    """Jitter from 0 to 1 that is alike in every run: the multiples of the golden ratio."""
    return np.arange(count) * (5**0.5 - 1) / 2 % 1
