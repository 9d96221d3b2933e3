"""How well a posterior predicts each row that it has not seen, by Pareto-smoothed importance sampling (PSIS).

Vehtari, Gelman & Gabry (2017), Statistics and Computing 27, 1413-1432; Vehtari, Simpson, Gelman, Yao & Gabry
(2024), Journal of Machine Learning Research 25(72).
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp

from glmflow.arrays import Array

STEADY_RANGE = 1e-6  # a row's log-likelihood that varies less than this needs no smoothing


class LeftOut(NamedTuple):
    elpd: Array  # each row's expected log predictive density
    pareto_k: Array  # for each row, the shape of its weights' tail
    p_loo: float  # the effective number of parameters


def leave_one_out(logliks: Iterable[Array]) -> LeftOut:
    """From the pointwise log-likelihoods, in runs of (draws, some rows)."""
    elpd: list[float] = []
    pareto_k: list[float] = []
    lpd: list[float] = []  # the log predictive density of rows that were seen
    for run in logliks:
        by_row = np.ascontiguousarray(run.T)
        log_weights, shapes = zip(*map(_smoothed_log_weights, by_row), strict=True)
        elpd.extend(logsumexp(by_row + np.array(log_weights), axis=1))
        pareto_k.extend(shapes)
        lpd.extend(logsumexp(by_row, axis=1) - np.log(len(run)))
    return LeftOut(np.array(elpd), np.array(pareto_k), float(np.subtract(lpd, elpd).sum()))


def pareto_limit(draws: int) -> float:
    """The Pareto k above which so many draws give no reliable estimate."""
    return float(min(0.7, 1 - 1 / np.log10(draws)))


def _smoothed_log_weights(loglik: Array) -> tuple[Array, float]:
    """One row's normalised log importance weights, and their Pareto k.

    Where no tail can be fitted, as when a chain stood still, the weights stay raw and k is infinite.
    Given many rows, `psislw` loops over them too, and one such row would make it raise for all.
    """
    from arviz_stats.base import array_stats

    if np.ptp(loglik) < STEADY_RANGE:
        return log_softmax(-loglik), 0.0
    with suppress(ValueError):  # the tail is flat, or has under five draws
        log_weights, pareto_k = array_stats.psislw(loglik)
        if np.isfinite(pareto_k) and np.isfinite(log_weights).all():
            return log_weights, float(pareto_k)
    return log_softmax(-loglik), np.inf
