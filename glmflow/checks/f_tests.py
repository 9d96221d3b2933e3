"""F tests of columns that are added to a regression of residuals."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from glmflow.arrays import Array


def directions_of(columns: Array) -> Array:
    """An orthonormal basis (rank, rows) of (columns, rows), whose entries must be of the order of 1."""
    lengths, directions = np.linalg.eigh(columns @ columns.T)
    kept = lengths > 1e-10 * columns.shape[1]
    return np.asarray((directions[:, kept] / np.sqrt(lengths[kept])).T @ columns)


def f_test(values: Array, columns: Array, df: int, is_standard: bool = False) -> tuple[float, float]:
    """The p-value of (columns, rows) that are added to a model, and the share of `values` they explain.

    Values whose variance is known to be 1 must also pass the score test.
    Where most 0/1 outcomes are predicted well, a few rows hold nearly all the residual variance. Any curve
    through them then explains a large share of it, however small they are.
    """
    directions = directions_of(columns)
    added = len(directions)
    if not 0 < added < df:
        return np.nan, np.nan
    explained = np.sum((directions @ values) ** 2)
    share = float(explained / (values @ values))
    p_value = fdtrc(added, df - added, odds(share) * (df - added) / added)
    return float(np.maximum(p_value, chdtrc(added, explained)) if is_standard else p_value), share


def odds(share: float) -> float:
    """What is explained, over what is left."""
    return share / max(1 - share, 1e-15)
