"""`log_rising_ratio` of a response's counts, by whichever way costs least.

For a whole y the ratio is the product of 1 + k / θ over k < y, and a few factors cost less than its formula.
"""

from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.families.links import Curve
from glmflow.families.special import log_rising_ratio

LONGEST_TABLE = 256  # of every count in turn, for a theta that all rows share
MOST_FACTORS = 6  # for the average row, if each has a theta of its own


class Counts:
    """`values` is (rows,), or (members, rows)."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.most = values.max(initial=0)
        self.small = bool(self.most < LONGEST_TABLE and (values == np.floor(values)).all())
        self.few = self.small and values.ndim == 1 and values.sum() < MOST_FACTORS * len(values)

    def rising_ratio(self, log_theta: Array) -> Curve:
        if np.shape(log_theta)[-1:] == (1,):
            value, slope, curvature = self._from_table(log_theta)
        elif self.few and np.shape(log_theta)[-1:] == self.values.shape:
            rows, k, firsts = self._factors
            ratios = k * np.exp(-log_theta).take(rows, axis=-1)
            value, slope, curvature = np.add.reduceat(_log_factors(ratios), firsts, axis=-1)
        else:
            return log_rising_ratio(self.values, log_theta)
        return value, slope, curvature

    def _from_table(self, log_theta: Array) -> Array:
        counts, position = self._distinct
        if self.small:
            table = _log_factors(np.maximum(counts - 1, 0) * np.exp(-log_theta)).cumsum(axis=-1)
        else:
            table = np.array(log_rising_ratio(counts, log_theta))
        if position.ndim == 1:
            return table.take(position, axis=-1)
        return np.take_along_axis(table.reshape(3, -1, len(counts)), position[None], axis=-1)

    @cached_property
    def _distinct(self) -> tuple[Array, Index]:
        """The counts to tabulate, and each row's place among them."""
        if self.small:
            return np.arange(self.most + 1), self.values.astype(np.intp)
        distinct, position = np.unique(self.values, return_inverse=True)
        return distinct, position.reshape(self.values.shape)

    @cached_property
    def _factors(self) -> tuple[Index, Array, Index]:
        """Each factor's row and k, and each row's first factor. A zero gets the factor 1."""
        sizes = np.maximum(self.values, 1).astype(np.intp)
        rows = np.repeat(np.arange(len(sizes)), sizes)
        firsts = sizes.cumsum() - sizes
        return rows, np.arange(len(rows), dtype=float) - firsts[rows], firsts


def _log_factors(ratios: Array) -> Array:
    """log(1 + k / θ), stacked on its two derivatives by log θ."""
    shrink = 1 / (1 + ratios)
    shares = ratios * shrink
    return np.array([np.log1p(ratios), -shares, shares * shrink])
