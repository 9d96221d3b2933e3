"""Ranking by leave-one-out prediction (Vehtari, Gelman & Gabry 2017, Statistics and Computing 27, 1413)."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.comparison import Comparison
from glmflow.engine.fits import Fits
from glmflow.estimators.bayes.draws import posterior_of
from glmflow.selection.loo_groups import left_out_groups


def pointwise_elpd(comparison: Comparison, fits: Sequence[Fits], numbers: Index) -> Array:
    """(candidates, rows or groups): the log predictive density of each, left out, on its column's scale."""
    if groups := left_out_groups(comparison, fits, numbers):
        return np.array([score.elpd for score in groups.scores])
    elpd = np.zeros((len(numbers), comparison.n))
    for index, members, positions in comparison.by_block(numbers):
        log_jacobian = comparison.blocks[index].outcome.weighted_log_jacobian
        elpd[positions] = posterior_of(fits[index]).elpd[members] + log_jacobian
    return elpd


def loo_statistics(comparison: Comparison, fits: Sequence[Fits], ranked: Index) -> dict[str, Array]:
    """For candidates from the best down. `LOO` is -2 `elpd_loo`, and `delta_se` is on its scale."""
    elpd = pointwise_elpd(comparison, fits, ranked)
    p_loo = np.zeros(len(ranked))
    for index, members, positions in comparison.by_block(ranked):
        p_loo[positions] = posterior_of(fits[index]).p_loo[members]
    if groups := left_out_groups(comparison, fits, ranked):
        p_loo = np.array([score.p_loo for score in groups.scores])
    root_n = np.sqrt(elpd.shape[1])
    return {
        "LOO": -2 * elpd.sum(axis=1),
        "elpd_loo": elpd.sum(axis=1),
        "elpd_se": root_n * elpd.std(axis=1, ddof=1),
        "p_loo": p_loo,
        "delta_se": 2 * root_n * (elpd - elpd[:1]).std(axis=1, ddof=1),
    }


def stacking_weights(pointwise: Array) -> Array:
    """The mixture of the models that predicts left-out rows best, from their (models, rows) elpd.

    Yao, Vehtari, Simpson & Gelman (2018), Bayesian Analysis 13, 917-1007.
    """
    count = len(pointwise)
    if count < 2:
        return np.ones(count)
    from scipy.optimize import minimize

    densities = np.exp(pointwise - pointwise.max(axis=0))

    # The extra sum is least where the weights add to 1, so they need bounds alone.
    def loss(weights: Array) -> tuple[float, Array]:
        mixed = weights @ densities + 1e-100
        return weights.sum() - np.log(mixed).mean(), 1 - (densities / mixed).mean(axis=1)

    options = {"ftol": 1e-15, "gtol": 1e-10, "maxls": 100}
    bounds = [(1e-12, None)] * count
    found = minimize(loss, np.full(count, 1 / count), jac=True, bounds=bounds, options=options).x
    found[found < 1e-9] = 0
    return np.asarray(found / found.sum())
