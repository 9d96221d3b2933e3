"""Names for the kinds of array that the package hands around, and a way to thin their rows."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Index = NDArray[np.intp]


def some_rows(total: int, most: int, rng: np.random.Generator) -> Index:
    """Every row, or `most` of them at random, in order."""
    return np.arange(total) if total <= most else np.sort(rng.choice(total, most, replace=False))
