"""Tukey's adjustment for all pairs of `means` means, from the distribution of the studentised range.

SciPy's `studentized_range` integrates afresh for each value, and is about 100 times slower: a table may
hold 20,000 contrasts, each with its own df.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.special import ndtr

from glmflow.arrays import Array
from glmflow.model.wald import critical_value, two_sided_p

RANGES = np.r_[np.arange(0, 8, 0.02), np.arange(8, 52, 0.25)]
SPREAD_POINTS = 256


@dataclass(frozen=True)
class Tukey:
    """The `Adjustment` for all pairs of so many means."""

    means: int

    def p_value(self, statistic: Array, df: Array) -> Array:
        return tukey_p(statistic, self.means, df)

    def critical_value(self, confidence: float, df: Array) -> Array:
        return tukey_critical(confidence, self.means, df)


def tukey_p(statistic: Array, means: int, df: Array | float) -> Array:
    """The chance that some pair's t statistic is this far from zero."""
    if means <= 2:
        return two_sided_p(statistic, df)
    q, df = np.broadcast_arrays(np.sqrt(2) * np.abs(statistic)[..., None], np.minimum(df, 1e9)[..., None])
    # Integrate over u, the log of the estimated sd, about the place where the tail has most of its mass.
    above = 8 / np.sqrt(2 * df)
    below = above + 25 / df
    steps = np.linspace(0, 1, SPREAD_POINTS) * (below + above) - below
    u = steps - np.log1p(q**2 / (2 * df)) / 2
    ranges = q * np.exp(u)
    log_tail = np.interp(ranges, RANGES, _flattened_log_tail(means)) - ranges**2 / 4
    total = np.exp(_log_density(steps, df)).sum(axis=-1)
    return np.asarray(np.minimum(np.exp(_log_density(u, df) + log_tail).sum(axis=-1) / total, 1))


def tukey_critical(confidence: float, means: int, df: Array) -> Array:
    """The multiple of each standard error that gives limits which hold for all pairs at once."""
    if means <= 2:
        return critical_value(confidence, df)
    distinct, position = np.unique(df, return_inverse=True)
    return np.array([_critical(confidence, means, one) for one in distinct.tolist()])[position]


@lru_cache(maxsize=2**15)  # a contrast's df serve its difference and its ratio too
def _critical(confidence: float, means: int, df: float) -> float:
    low = critical_value(confidence, df)
    high = critical_value(1 - (1 - confidence) / (means * (means - 1) / 2), df)  # Bonferroni's
    tried = np.geomspace(low, high, 64)
    return float(np.interp(-np.log1p(-confidence), -np.log(tukey_p(tried, means, df)), tried))


def _log_density(u: Array, df: Array) -> Array:
    """Of the log of sqrt(chi-square / df), but for a constant."""
    return df * (u - np.expm1(2 * u) / 2)


@cache
def _flattened_log_tail(means: int) -> Array:
    """log P(range of standard normals > w) + w² / 4 at RANGES: nearly straight, so it interpolates well."""
    w = RANGES[:, None]
    largest = w / 2 + np.linspace(-8, 8, 65)
    below = ndtr(largest)
    with np.errstate(divide="ignore"):
        some_further = -np.expm1((means - 1) * np.log1p(-ndtr(largest - w) / below))
    density = means * np.exp(-(largest**2) / 2) / np.sqrt(2 * np.pi) * below ** (means - 1)
    return np.asarray(np.log((density * some_further).sum(axis=1) * 0.25) + RANGES**2 / 4)
