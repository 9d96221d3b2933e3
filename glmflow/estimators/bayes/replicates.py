"""Responses as a prior or a posterior would have them."""

from collections.abc import Mapping

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.covariance import CorrelatedCovariance
from glmflow.engine.penalties import prior_sds
from glmflow.engine.problem import Problem
from glmflow.engine.random_effect import RandomEffect
from glmflow.estimators.bayes.density import Draws, centring, smooth_effects, unpenalised
from glmflow.estimators.bayes.draws import etas_of
from glmflow.estimators.bayes.latent import entries_of
from glmflow.estimators.bayes.priors import Prior
from glmflow.estimators.bayes.spreads import cholesky_entries

# A wide prior implies values that no generator can draw. Logs and logits stop this far from their usual size.
REACH = 15


def prior_draws(
    problem: Problem, mask: Mask, priors: Mapping[int, Prior], rng: np.random.Generator, count: int
) -> Draws:
    def working(slot: int) -> Array:
        return priors[slot].unbounded(priors[slot].draw(rng, count))

    x = np.zeros((count, problem.size))
    sds = np.zeros((count, len(problem.penalised)))
    for slot in np.flatnonzero(unpenalised(problem, mask)).tolist():
        x[:, slot] = working(slot)
    x[:, problem.thresholds].sort(axis=1)
    x -= x @ centring(problem, mask).T
    for smooth, columns in smooth_effects(problem, mask):
        own = np.exp([working(slot) for slot in smooth.slots]).T
        sds[:, np.subtract(smooth.slots, problem.size)] = own
        x[:, columns] = prior_sds(smooth.weights, own)[0] * rng.standard_normal((count, len(columns)))
    effects = [np.zeros((count, 0))]
    for effect, slots in zip(problem.random, problem.random_slots, strict=True):
        x[:, slots] = _covariance_draws(
            effect, [priors[slot] for slot in range(slots.start, slots.stop)], rng, count
        )
        effects.append(effect.drawn(x[:, slots], rng).reshape(count, -1))
    return Draws(x, sds, np.hstack(effects))


def _covariance_draws(
    effect: RandomEffect, priors: list[Prior], rng: np.random.Generator, count: int
) -> Array:
    """(count, parameters)."""
    if isinstance(covariance := effect.covariance, CorrelatedCovariance):
        theta = np.column_stack([prior.draw(rng, count) for prior in priors])
        t = covariance.correlation.prior_scale.t_at(theta[:, -1]) if covariance.size > 1 else 0
        return covariance.with_t(theta, t)
    entries, width = entries_of(effect), len(effect.columns)
    spreads = [
        prior.unbounded(prior.draw(rng, count)) if k == j else prior.draw_partial(rng, count, width, j)
        for prior, (k, j) in zip(priors, entries, strict=True)
    ]
    return np.array([cholesky_entries(spread, entries) for spread in np.transpose(spreads).tolist()])


def replicate(problem: Problem, draws: Draws, rng: np.random.Generator) -> Array:
    """(draws, rows), for the same groups, on the scale of `problem.y.observed`."""
    likelihood = problem.likelihood
    mean, *others = etas_of(problem, draws)
    scales = likelihood.scales(likelihood.inside(mean, problem.y), *others)
    if likelihood.family.takes_linked_mean:
        usual = likelihood.scales(*likelihood.starts(problem.y)[0])
        for k in range(likelihood.family.scale == "identity", len(scales)):
            scales[k] = np.clip(scales[k], usual[k] - REACH, usual[k] + REACH)
    return problem.y.with_values(likelihood.family.draw(rng, problem.y, *scales)).observed
