"""Whether chains have mixed, and how well a posterior predicts each row that it has not seen.

Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021), Bayesian Analysis 16, 667-718.
Vehtari, Gelman & Gabry (2017), Statistics and Computing 27, 1413-1432.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array

FEWEST_SMOOTHED = 25  # fewer draws leave no tail to fit
STEADY_RANGE = 1e-6  # a row's log-likelihood that varies less than this needs no smoothing


class Limits(NamedTuple):
    rhat: float
    ess: float
    divergent_share: float


SOUND = Limits(1.01, 400, 0)
RANKABLE = Limits(1.05, 100, 0.001)


class Mixing(NamedTuple):
    """The worst of a model's parameters. A figure that could not be computed is NaN, and passes no limit."""

    rhat: float
    ess: float
    divergent: int
    draws: int

    @staticmethod
    def of(extras: dict[str, np.ndarray]) -> "Mixing":
        """From one member's extras."""
        sampled, diverging = extras["sampled"], extras["diverging"]
        ess = np.minimum(extras["ess_bulk"], extras["ess_tail"])[sampled]
        return Mixing(extras["rhat"][sampled].max(), ess.min(), int(diverging.sum()), len(diverging))

    def passes(self, limits: Limits) -> tuple[bool, bool, bool]:
        few_divergent = self.divergent <= limits.divergent_share * self.draws
        return self.rhat <= limits.rhat, self.ess >= limits.ess, few_divergent


def chain_diagnostics(values: Array, chains: int) -> dict[str, Array]:
    """For each column of (draws, parameters)."""
    from arviz_stats.base import array_stats

    by_chain = values.T.reshape(values.shape[1], chains, -1)
    # ArviZ wants two chains before it splits each, so a lone chain is compared with itself in quarters.
    compared = by_chain if chains > 1 else values[len(values) % 2 :].T.reshape(len(by_chain), 2, -1)
    return {
        "rhat": array_stats.rhat(compared),
        "ess_bulk": array_stats.ess(by_chain, method="bulk"),
        "ess_tail": array_stats.ess(by_chain, method="tail", prob=(0.05, 0.95)),
    }


def leave_one_out(logliks: Iterable[Array]) -> tuple[Array, Array, float]:
    """Each row's elpd and Pareto k, and the effective number of parameters, from runs of (draws, rows)."""
    elpd, pareto_k, within = np.hstack([_leave_out(np.ascontiguousarray(run.T)) for run in logliks])
    return elpd, pareto_k, float(np.sum(within - elpd))


def _leave_out(loglik: Array) -> Array:
    from arviz_stats.base import array_stats

    log_weights, pareto_k = -loglik, np.full(len(loglik), np.inf)
    for i, row in enumerate(loglik if loglik.shape[1] >= FEWEST_SMOOTHED else ()):
        if np.ptp(row) < STEADY_RANGE:
            pareto_k[i] = 0
            continue
        try:
            log_weights[i], pareto_k[i] = array_stats.psislw(row)
        except ValueError:  # tied values in the tail, from a chain that stood still
            continue
    elpd = _log_mean_exp(log_weights + loglik) - _log_mean_exp(log_weights)
    return np.array([elpd, pareto_k, _log_mean_exp(loglik)])


def _log_mean_exp(values: Array) -> Array:
    top = values.max(axis=1)
    return np.asarray(top + np.log(np.exp(values - top[:, None]).mean(axis=1)))


def pareto_limit(draws: int) -> float:
    """Vehtari, Simpson, Gelman, Yao & Gabry (2024), Journal of Machine Learning Research 25(72)."""
    return float(min(0.7, 1 - 1 / np.log10(draws)))
