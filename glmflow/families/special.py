"""Gamma functions in forms that keep their digits as a shape parameter runs to infinity."""

import numpy as np
from scipy.special import digamma, gammaln

from glmflow.arrays import Array
from glmflow.families.links import Curve

HALF_LOG_2PI = float(np.log(2 * np.pi) / 2)
SERIES_FROM = 12  # from here, the terms below give the Stirling error to 1e-16
_SERIES = np.array([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360])
_POWERS = np.arange(1, 2 * len(_SERIES), 2)


def _polynomial(coefficients: Array, x: Array) -> Array:
    total = np.full_like(x, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total *= x
        total += coefficient
    return total


def _series(x: Array) -> Curve:
    r = 1 / x
    r2 = r * r
    return (
        r * _polynomial(_SERIES, r2),
        -r2 * _polynomial(_SERIES * _POWERS, r2),
        r * r2 * _polynomial(_SERIES * _POWERS * (_POWERS + 1), r2),
    )


def trigamma(x: Array) -> Array:
    """By recurrence and Stirling's series: ten times as fast as SciPy's `polygamma`."""
    shifted = x + SERIES_FROM
    total = 1 / shifted + 1 / (2 * shifted**2) + _series(shifted)[2]
    for k in range(SERIES_FROM):
        total += 1 / (x + k) ** 2
    return np.asarray(total)


def stirling_error(x: Array) -> Curve:
    """log Γ(x) - (x - 1/2) log x + x - log(2π) / 2, and its derivatives."""
    x = np.atleast_1d(x)
    value, first, second = _series(np.maximum(x, SERIES_FROM))
    is_small = x < SERIES_FROM
    small = x[is_small]
    log = np.log(small)
    value[is_small] = gammaln(small) - (small - 0.5) * log + small - HALF_LOG_2PI
    first[is_small] = digamma(small) - log + 0.5 / small
    second[is_small] = trigamma(small) - 1 / small - 0.5 / small**2
    return value, first, second


def log_rising_ratio(y: Array, log_theta: Array) -> Curve:
    """log Γ(y + θ) - log Γ(θ) - y log θ, and its derivatives by log θ. All vanish as θ grows."""
    theta = np.exp(log_theta)
    total = y + theta
    growth = np.log1p(y / theta)
    value, first, second = (a - b for a, b in zip(stirling_error(total), stirling_error(theta), strict=True))
    shared = theta * (growth + first)
    share = y / total
    return (
        (total - 0.5) * growth - y + value,
        shared - y + share / 2,
        shared - theta * share * (1 + 0.5 / total) + theta**2 * second,
    )
