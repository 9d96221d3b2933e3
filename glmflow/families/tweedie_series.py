"""The infinite sum in Tweedie's density, over the number j of gamma variables that make up a value.

Dunn & Smyth (2005), Statistics and Computing 15, 267-280. Here Stirling's formula takes out all that is
large, which leaves, with m the j at which the terms peak and a the gammas' shape,

    S = log Σ exp(-(1 + a) (j log(j / m) - j + m) - e(j) - e(a j)),   e = Stirling's error.
"""

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.families.base import Derivatives
from glmflow.families.special import HALF_LOG_2PI, stirling_error

# In the root of (1 + a) j, the terms have a standard deviation of 1/2, and fall to 1e-12 at these reaches.
REACH_BELOW, REACH_ABOVE = 4.9, 3.9
BINS_PER_UNIT = 4
STRIDE = 0.7  # of a standard deviation: terms this far apart give a smooth peak's sum to 1e-13
ASYMPTOTIC_FROM = 1e5  # in (1 + a) m. The sum would lose its second derivatives to rounding
CELLS_AT_ONCE = 2**15


def log_series(log_peak: Array, log_shape: Array) -> Derivatives:
    """S, and its derivatives by log m and log a. Both arguments have one axis."""
    size = np.exp(log_peak) * (1 + np.exp(log_shape))
    results = np.full((6, len(size)), np.nan)
    for method, rows in ((_summed, size < ASYMPTOTIC_FROM), (_asymptotic, size >= ASYMPTOTIC_FROM)):
        if rows.any():
            results[:, rows] = method(log_peak[rows], log_shape[rows])
    return Derivatives(
        results[0], list(results[1:3]), dict(zip(((0, 0), (0, 1), (1, 1)), results[3:], strict=True))
    )


def _grids(peak: Array, shape: Array) -> tuple[Index, Array, Array, Array]:
    """Rows with one shape and nearly one peak share a grid. Each row's, and their j, strides and shapes."""
    bins = np.round(BINS_PER_UNIT * np.sqrt((1 + shape) * np.maximum(peak, 1)))
    runs = np.r_[0, np.cumsum(shape[1:] != shape[:-1])]
    _, first, grid = np.unique(runs + len(runs) * bins, return_index=True, return_inverse=True)
    root = bins[first] / BINS_PER_UNIT
    shape = shape[first]
    lowest = np.maximum(np.floor(np.maximum(root - REACH_BELOW, 0) ** 2 / (1 + shape)), 1)
    highest = np.ceil((root + REACH_ABOVE) ** 2 / (1 + shape))
    stride = np.where(lowest > 1, np.maximum(STRIDE * root / (1 + shape), 1), 1)
    count = int(np.max((highest - lowest) / stride)) + 2
    return grid, lowest + stride * np.arange(count)[:, None], stride, shape


def _summed(log_peak: Array, log_shape: Array) -> Array:
    peak, shape = np.exp(log_peak), np.exp(log_shape)
    grid, j, stride, grid_shape = _grids(peak, shape)
    error, slope, curvature = stirling_error(np.log(grid_shape * j))
    # Each grid's deviance is taken about its own middle, so that a row adds only a term linear in j.
    middle = j[len(j) // 2]
    steps = j - middle
    deviance = j * np.log1p(steps / middle) - steps
    by_shape = -grid_shape * deviance - slope
    log_terms = np.log(stride) - (1 + grid_shape) * deviance - error - stirling_error(np.log(j))[0]
    gap = log_peak - np.log(middle)[grid]
    tables = np.array([log_terms, steps, by_shape, by_shape - curvature])
    moments = np.empty((7, len(peak)))
    for rows in slices(len(peak), CELLS_AT_ONCE // len(j)):
        moments[:, rows] = _moments(tables.take(grid[rows], axis=2), (1 + shape[rows]) * gap[rows])
    log_sum, step, score, score_slope, step_step, step_score, score_score = moments
    excess = middle[grid] + step - peak
    rate = 1 + shape
    tilt = shape * gap
    own = middle[grid] * (gap - np.expm1(gap))
    shared = tilt * step + shape * own
    return np.array(
        [
            log_sum + rate * own,
            rate * excess,
            score + shared,
            rate * (rate * step_step - peak),
            shape * excess + rate * (step_score + tilt * step_step),
            score_slope + shared + score_score + tilt * (2 * step_score + tilt * step_step),
        ]
    )


def _moments(tables: Array, tilt: Array) -> list[Array]:
    """The log of each column's sum of terms, and the other tables' means and covariances under them."""
    weights, steps, scores, _ = tables
    weights += tilt * steps
    top = weights.max(axis=0)
    weights -= top
    np.exp(np.maximum(weights, -100, out=weights), out=weights)
    total = weights.sum(axis=0)
    means = np.einsum("ji,kji->ki", weights, tables[1:]) / total
    tables[1:3] -= means[:2, None]
    pairs = ((steps, steps), (steps, scores), (scores, scores))
    return [
        top + np.log(total),
        *means,
        *(np.einsum("ji,ji,ji->i", weights, *pair) / total for pair in pairs),
    ]


def _asymptotic(log_peak: Array, log_shape: Array) -> Array:
    """Laplace's method, to first order. How the small correction depends on a m is not differentiated."""
    peak, shape = np.exp(log_peak), np.exp(log_shape)
    share = shape / (1 + shape)
    error, slope, curvature = stirling_error(log_peak + log_shape)
    correction = ((slope**2 - slope - curvature) / 2 - 1 / 24) / (peak * (1 + shape))
    small = correction - 1 / (12 * peak)
    return np.array(
        [
            HALF_LOG_2PI + (log_peak - np.log1p(shape)) / 2 - error + small,
            0.5 - slope - small,
            -slope - share * (0.5 + correction),
            small - slope - curvature,
            share * correction - slope - curvature,
            share**2 * correction - share * (1 - share) * (0.5 + correction) - slope - curvature,
        ]
    )
