"""What follows from a posterior's draws: parameters as users know them, and each row's predictors."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Array, slices
from glmflow.engine.covariance import CorrelatedCovariance
from glmflow.engine.fits import Fits, Posterior
from glmflow.engine.problem import Problem
from glmflow.estimators.bayes.density import Draws

CELLS_AT_ONCE = 2**17


def posterior_of(fits: Fits) -> Posterior:
    assert fits.posterior is not None, "these fits were not sampled"
    return fits.posterior


def stored_draws(fits: Fits, member: int = 0, chosen: slice = slice(None)) -> Draws:
    posterior = posterior_of(fits)
    kept = (posterior.draws, posterior.smooth_sds, posterior.effect_draws)
    return Draws(*(array[member][chosen] for array in kept))


def group_draws(problem: Problem, effects: Array) -> list[Array]:
    """For each random effect, its (draws, levels, effects)."""
    ends = np.cumsum([effect.levels * len(effect.columns) for effect in problem.random], dtype=np.intp)
    return [
        own.reshape(len(effects), effect.levels, -1)
        for effect, own in zip(problem.random, np.split(effects, ends, axis=1), strict=False)
    ]


@np.errstate(all="ignore")  # a wild prior can let a spread overflow or vanish
def slot_values(problem: Problem, draws: Draws) -> Array:
    """(draws, slots), with own parameters on their usual scale, and sds and correlations for factors."""
    values = np.c_[draws.coefficients, draws.smooth_sds]
    family = problem.likelihood.family
    own = problem.predictors[family.own]
    usual = family.own_values(*(values[:, predictor.first] for predictor in own))
    for predictor, value in zip(own, usual.values(), strict=True):
        if predictor.constant:
            values[:, predictor.first] = value
    for effect, slots in zip(problem.random, problem.random_slots, strict=True):
        if isinstance(covariance := effect.covariance, CorrelatedCovariance):
            if covariance.size > 1:
                values[:, slots.stop - 1] = covariance.correlation.prior_scale.of(
                    covariance.t(values[:, slots])
                )
            continue
        factor = effect.factor(values[:, slots])
        k, j = effect.entries
        sds = np.linalg.norm(factor, axis=-1)
        values[:, slots] = np.where(
            k == j, sds[:, k], (factor @ factor.mT)[:, k, j] / (sds[:, k] * sds[:, j])
        )
    return np.asarray(values)


def etas_of(problem: Problem, draws: Draws, rows: slice = slice(None)) -> list[Array]:
    """Each (draws, rows), with every group's own effects."""
    mean, *others = problem.etas(draws.coefficients, rows)
    for effect, own in zip(problem.random, group_draws(problem, draws.effects), strict=True):
        mean += effect.contribution(own, rows)
    return [mean, *others]


def pointwise_logliks(problem: Problem, draws: Draws) -> Iterator[Array]:
    """(draws, some rows), until the rows run out."""
    likelihood = problem.likelihood
    for rows in slices(len(problem.y), CELLS_AT_ONCE // len(draws.coefficients)):
        with np.errstate(all="ignore"):
            scales = likelihood.scales(*etas_of(problem, draws, rows))
            loglik = likelihood.family.loglik(problem.y.take(rows), *scales)
        yield loglik if problem.weights is None else loglik * problem.weights[rows]
