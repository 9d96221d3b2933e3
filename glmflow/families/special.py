"""Gamma functions in forms that keep their digits as a shape parameter runs to infinity, and count draws."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import digamma, gammaln, zeta

from glmflow.arrays import Array, Index
from glmflow.families.links import Curve

HALF_LOG_2PI = float(np.log(2 * np.pi) / 2)
SERIES_FROM = 12  # from here, the terms below give the Stirling error to 1e-16
_SERIES = np.array([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360])
_POWERS = np.arange(1, 2 * len(_SERIES), 2)
# A polynomial for each cell of log x holds 14 digits, at a fifth of the cost of the three gamma functions.
TABLE_REACH = 36
CELLS_PER_UNIT = 16
DEGREE = 6
LARGEST_RATE = 1e18  # that NumPy draws a Poisson count from


def _exact_error(log_x: Array) -> Array:
    x = np.exp(log_x)
    factors = np.array([np.ones_like(_POWERS), -_POWERS, _POWERS * (_POWERS + 1)])
    error = polyval(1 / x**2, (_SERIES * factors).T) / x
    small = x < SERIES_FROM
    x, log_x = x[small], log_x[small]
    error[:, small] = [
        gammaln(x + 1) - (x + 0.5) * log_x + x - HALF_LOG_2PI,
        x * (digamma(x + 1) - log_x) - 0.5,
        x * (x * zeta(2, x + 1) - 1) + 0.5,
    ]
    return np.asarray(error)


@cache
def _table() -> Array:
    """(powers, 3, cells): through Chebyshev's points, in the distance from each cell's middle."""
    nodes = np.cos(np.pi * (np.arange(DEGREE + 1) + 0.5) / (DEGREE + 1)) / 2
    middles = np.arange(-TABLE_REACH * CELLS_PER_UNIT, TABLE_REACH * CELLS_PER_UNIT + 1)
    values = _exact_error((middles + nodes[:, None]) / CELLS_PER_UNIT)
    level = values[:, DEGREE // 2, None]  # taken out, so that rounding scales with the change in a cell
    table = np.linalg.inv(np.vander(nodes)) @ (values - level)
    table[:, -1:] += level
    return np.ascontiguousarray(table.swapaxes(0, 1))


def stirling_error(log_x: Array) -> Curve:
    """e(x) = log Γ(x) - (x - 1/2) log x + x - log(2π) / 2, then x e'(x) and x² e''(x)."""
    inside = np.fmin(np.fmax(log_x, -TABLE_REACH), TABLE_REACH)
    place = inside * CELLS_PER_UNIT
    cell = np.rint(place)
    place -= cell
    total, *lower = _table().take(cell.astype(np.intp) + TABLE_REACH * CELLS_PER_UNIT, axis=2)
    for coefficient in lower:
        total *= place
        total += coefficient
    return total[0] + np.maximum(inside - log_x, 0) / 2, total[1], total[2]


def log_rising_ratio(y: Array, log_theta: Array) -> Curve:
    """log Γ(y + θ) - log Γ(θ) - y log θ, and its derivatives by log θ. All vanish as θ grows."""
    theta = np.exp(log_theta)
    total = y + theta
    growth = np.log1p(y / theta)
    value, slope, curvature = stirling_error(log_theta + growth)
    own_value, own_slope, own_curvature = stirling_error(log_theta)
    share, rest = y / total, theta / total
    shared = theta * growth + (rest * slope - own_slope)
    return (
        (total - 0.5) * growth - y + (value - own_value),
        shared - y + share / 2,
        shared - share * (theta + rest / 2) + (rest * rest * curvature - own_curvature),
    )


def poisson_draws(rng: np.random.Generator, rate: Array) -> Array:
    """Past NumPy's limit, where a separated fit's means can lie, a count is its mean to nine digits."""
    in_reach = rate < LARGEST_RATE
    return np.where(in_reach, rng.poisson(np.where(in_reach, np.maximum(rate, 0), 0)), rate)


def least_count(
    cdf: Callable[[Index, Array], Array], target: Array, short: Array, enough: Array | float = np.inf
) -> Array:
    """In each row, the least count whose `cdf(rows, counts)` reaches `target`, by doubling and then halving.

    It lies above the count `short`, and not above `enough`.
    """
    short = short.copy()
    enough = np.full(len(short), enough)
    while len(rows := np.flatnonzero((enough - short > 1) & (short < 2**50))):
        middle = np.floor((short[rows] + enough[rows]) / 2)
        trial = np.where(np.isinf(middle), 2 * short[rows] + 1, middle)
        under = cdf(rows, trial) < target[rows]
        short[rows[under]] = trial[under]
        enough[rows[~under]] = trial[~under]
    return short + 1
