"""Quantiles of a mixture of one family's distributions, by bisection, for all rows at once."""

from collections.abc import Callable

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.families.base import Family
from glmflow.families.response import Response

BISECTIONS = 24  # leave about a millionth of a standard deviation
MOST_DOUBLINGS = 60


def mixture_quantiles(
    family: Family, y: Response, s: list[Array], weights: Array, confidence: float
) -> Array:
    """(2, rows): the central limits. Each of `s` is (components, rows), and `weights` sum to 1.

    The search starts from the middle component, since a far one can make the mixture's own moments vast.
    """
    whole = family.support.measure == "probability"
    centre = np.median(family.row_mean(y, *s), axis=0) * y.size
    known = np.isfinite(centre)
    centre = np.where(known, np.floor(centre) if whole else centre, 0)
    target = np.array([[1 - confidence], [1 + confidence]]) / 2

    def reaches(values: Array) -> Mask:
        """Whether the mixture's CDF has reached the target. Values outside the support lie past its ends."""
        inside = family.support.holds(values) & (True if y.trials is None else values <= y.trials)
        below = weights @ family.cdf(y.with_values(np.where(inside, values, centre)[:, None]), *s)
        return np.asarray(np.where(inside, below >= target, values > centre) & known)

    scatter = np.sqrt(np.nan_to_num(np.median(family.variance(y, *s), axis=0), posinf=0)) * y.size
    step = np.where(scatter > 0, scatter, np.abs(centre) + 1) * 4
    low, high, is_found = _bracket(reaches, centre, np.ceil(step) if whole else step, known)
    for _ in range(MOST_DOUBLINGS if whole else BISECTIONS):
        if whole and (high - low <= 1).all():
            break
        middle = np.floor((low + high) / 2) if whole else (low + high) / 2
        reached = reaches(middle)
        low = np.where(reached, low, middle)
        high = np.where(reached, middle, high)
    for mass in family.support.masses:
        high = np.where((low < mass) & (high > mass), mass, high)
    return np.where(known & is_found.all(axis=0), high, np.nan)


def _bracket(
    reaches: Callable[[Array], Mask], centre: Array, step: Array, known: Mask
) -> tuple[Array, Array, Mask]:
    """Values on either side of each quantile, and whether they were found."""
    low = np.tile(centre - step, (2, 1))
    high = np.tile(centre + step, (2, 1))
    for _ in range(MOST_DOUBLINGS):
        too_high = reaches(low)
        too_low = ~reaches(high) & known
        if not (too_high.any() or too_low.any()):
            break
        low = np.where(too_high, 2 * low - centre, low)
        high = np.where(too_low, 2 * high - centre, high)
    return low, high, ~(too_high | too_low)
