"""How well a posterior predicts each row that it has not seen, by Pareto-smoothed importance sampling.

ArviZ has this too, but takes longer to import than a small model takes to sample, and smooths row by row.
Vehtari, Gelman & Gabry (2017), Statistics and Computing 27, 1413-1432; Vehtari, Simpson, Gelman, Yao & Gabry
(2024), Journal of Machine Learning Research 25(72).
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import boxcox, softmax

from glmflow.arrays import Array

SHORTEST_TAIL = 5
STEADY_RANGE = 1e-6  # a row's log-likelihood that varies less than this needs no smoothing
PRIOR_SHAPE, PRIOR_DRAWS = 0.5, 10  # which steady the shape of a short tail


def leave_one_out(logliks: Iterable[Array]) -> tuple[Array, Array, float]:
    """Each row's elpd and Pareto k, and the effective number of parameters, from runs of (draws, rows)."""
    elpd, pareto_k, within = np.hstack([_leave_out(run.T.copy()) for run in logliks])
    return elpd, pareto_k, float(np.sum(within - elpd))


def pareto_limit(draws: int) -> float:
    return float(min(0.7, 1 - 1 / np.log10(draws)))


def _leave_out(loglik: Array) -> Array:
    """From (rows, draws), which it reorders. A draw's raw weight is the reciprocal of its likelihood."""
    draws = loglik.shape[1]
    length = int(min(draws / 5, 3 * np.sqrt(draws)))
    loglik.partition(length)
    loglik[:, :length].sort()
    least, most = loglik[:, :1], loglik.max(axis=1, keepdims=True)
    within = most[:, 0] + np.log(np.exp(loglik - most).mean(axis=1))
    log_raw = least - loglik
    weights = np.exp(log_raw)
    pareto_k = _smooth(weights[:, :length], weights[:, length, None])
    pareto_k[(most - least)[:, 0] < STEADY_RANGE] = 0
    # Weight times likelihood is the same for every draw that keeps its raw weight.
    changed = np.where(np.isfinite(pareto_k)[:, None], weights[:, :length] / np.exp(log_raw[:, :length]), 1)
    elpd = least[:, 0] + np.log((draws - length + changed.sum(axis=1)) / weights.sum(axis=1))
    return np.array([elpd, pareto_k, within])


def _smooth(tail: Array, cutoff: Array) -> Array:
    """Replace each falling `tail` by the quantiles of a fitted Pareto distribution, and return its shape.

    The shape is infinite where none can be fitted, as when a chain stood still.
    """
    length = tail.shape[1]
    if length < SHORTEST_TAIL:
        return np.full(len(tail), np.inf)
    shape, scale = _pareto_fit(tail - cutoff)
    quantiles = cutoff - scale * boxcox((np.arange(length) + 0.5) / length, -shape)
    fitted = np.isfinite(quantiles / tail).all(axis=1)
    tail[fitted] = np.minimum(quantiles[fitted], 1)
    return np.where(fitted, shape[:, 0], np.inf)


def _pareto_fit(excess: Array) -> tuple[Array, Array]:
    """Columns of shapes and scales, for falling rows. Zhang & Stephens (2009), Technometrics 51, 316-325."""
    length = excess.shape[1]
    points = 30 + int(np.sqrt(length))
    quartile = excess[:, -int(length / 4 + 0.5), None]
    ratios = (np.sqrt(points / (np.arange(points) + 0.5)) - 1) / (3 * quartile) - 1 / excess[:, :1]
    shapes = np.log1p(ratios[:, :, None] * excess[:, None, :]).mean(axis=2)
    profile = length * (np.log(ratios / shapes) - shapes)
    ratio = np.sum(softmax(profile, axis=1) * ratios, axis=1, keepdims=True)
    shape = np.log1p(ratio * excess).mean(axis=1, keepdims=True)
    return (length * shape + PRIOR_DRAWS * PRIOR_SHAPE) / (length + PRIOR_DRAWS), shape / ratio
