"""Pieces of a table, and the one frame that they make."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from glmflow.arrays import Mask

Rows = dict[str, Any]  # columns of one length; a single value stands for a whole column


def some_of(rows: Rows, keep: Mask) -> Rows:
    def kept(column: Any) -> Any:
        if isinstance(column, list):
            return list(compress(column, keep))
        return column[keep] if isinstance(column, np.ndarray) else column

    return {name: kept(column) for name, column in rows.items()}


def stacked(parts: Sequence[Rows], place: Callable[[str], int] = lambda name: 0) -> pd.DataFrame:
    """One frame, built once: a frame for each part would cost more than the statistics.

    A column of text is a list, and one of numbers an array. A part that lacks a column leaves it empty.
    Columns are sorted by `place`, and then come as they are met.
    """
    sizes = [
        max((len(v) for v in rows.values() if isinstance(v, list | np.ndarray)), default=1) for rows in parts
    ]
    columns: dict[str, Any] = {}
    for name in sorted(dict.fromkeys(name for rows in parts for name in rows), key=place):
        values = [rows.get(name) for rows in parts]
        if any(isinstance(value, str | list) for value in values):
            cells = (v if isinstance(v, list) else [v] * size for v, size in zip(values, sizes, strict=True))
            columns[name] = pd.array([cell for some in cells for cell in some], dtype="str")
        else:
            filled = (np.nan if value is None else value for value in values)
            columns[name] = np.concatenate([np.full(size, v) for v, size in zip(filled, sizes, strict=True)])
    return pd.DataFrame(columns, copy=False)
