"""Distributions that stand in for a quasi family, which states a mean and a variance and nothing more."""

import numpy as np
from scipy.special import betainc, gammaincc

from glmflow.arrays import Array
from glmflow.families.response import Response


def stand_in_interval(y: Response, mean: Array, inflation: float, bounded: bool) -> tuple[Array, Array]:
    """P(Y < y) and P(Y <= y), where the variance is `inflation` times the Poisson's or the binomial's.

    Overdispersed whole counts take the negative binomial with that variance. Other responses take the
    Poisson or binomial of y / inflation, with its steps smoothed.
    """
    half = 0.5 if (y.values == np.round(y.values)).all() else 0.0

    def below(edge: Array) -> Array:
        if bounded:
            inside = np.clip(edge, 0, y.size)
            return np.asarray(
                betainc((y.size - inside) / inflation + 0.5, inside / inflation + 0.5, 1 - mean)
            )
        if half and inflation > 1.001:
            return np.asarray(betainc(mean / (inflation - 1), edge + half, 1 / inflation))
        return np.asarray(gammaincc(np.maximum(edge, 0) / inflation + 0.5, mean / inflation))

    lower = np.where(y.values > 0, below(y.values - half), 0)
    upper = below(y.values + half)
    return lower, np.where(y.values < y.size, upper, 1) if bounded else upper
