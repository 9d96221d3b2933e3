"""The working linear model of IRLS: a normal model that stands in for any family near its fit.

Its response is eta + score / weight, its precisions are the weights, and its terms are the model's own.
Schall (1991), Biometrika 78, 719-727; Stroup (2013), Generalized Linear Mixed Models, section 5.4.
"""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, slices
from glmflow.engine.fits import Fits
from glmflow.engine.mixed.model import JointDensity
from glmflow.engine.mixed.modes import joint_of
from glmflow.engine.mixed.pirls import pirls
from glmflow.engine.objective import TILE_CELLS, own_rows
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.engine.small_sample.design_df import spanning_masks
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.normal import Gaussian
from glmflow.families.response import Response

NORMAL = Likelihood(Gaussian(), LINKS["identity"])
PIRLS_TOLERANCE = 1e-8
NO_WEIGHT = 1e-7  # of the mean weight: a row with less is predicted perfectly, or informs another part
LARGEST_RESIDUAL = 2  # in sds, where observed weights stand in for expected ones, and so may near zero


def linearised(problem: Problem, batch: Batch, fits: Fits) -> tuple[Problem, Batch]:
    """The working model of each of `fits`, to start from its estimates.

    Its residual variance is 1 where the family fixes the scatter. Otherwise it is estimated, by the
    dispersion's own formula, so that the df allow for that estimate too.
    """
    responses, precisions, is_informed = _working_rows(problem, batch, fits)
    mean = problem.mean
    spread = Predictor.own(len(problem.y), mean.slots.stop)
    spread_masks = np.zeros((len(fits), 1), bool)
    if problem.likelihood.family.parameters and not _follows_each_row(problem):
        own = problem.predictors[1]
        spread, spread_masks = replace(own, offset=None), fits.masks[:, own.slots]
    y = Response(responses[0], precision=precisions[0])
    variances = slice(problem.fixed_size, None)
    weights = batch.weights
    if not is_informed.all():
        weights = is_informed * (1.0 if weights is None else weights)
    working = Batch(
        masks=np.hstack([spanning_masks(problem, fits.masks), spread_masks, fits.masks[:, variances]]),
        start=np.hstack(
            [fits.coefficients[:, mean.slots], np.zeros(spread_masks.shape), fits.coefficients[:, variances]]
        ),
        weights=weights,
        responses=responses,
        precisions=precisions,
    )
    return replace(problem, likelihood=NORMAL, y=y, predictors=(mean, spread)), working


def _follows_each_row(problem: Problem) -> bool:
    """Whether a correlated effect has so few rows a level that it would take up the residual variance.

    Each weight then depends on its own row's response, and that variance is far better known from the fit.
    """
    return any(effect.correlation and 2 * effect.levels > len(problem.y) for effect in problem.random)


def _working_rows(problem: Problem, batch: Batch, fits: Fits) -> tuple[Array, Array, Array]:
    """Each (member, row)'s working response and weight, and whether it has any weight."""
    eta, *others = problem.etas(fits.coefficients)
    if problem.integrates_effects:
        eta = eta + _group_effects(problem, batch, fits)
    y, _ = own_rows(problem, batch, np.arange(len(fits)), problem.y, slice(None))
    _, (score, *_), second = problem.likelihood.expected(y, eta, *others)
    weights = np.broadcast_to(-second[0, 0], eta.shape)
    if not problem.likelihood.family.has_deviance:
        weights = np.maximum(weights, (score / LARGEST_RESIDUAL) ** 2)
    weights = np.nan_to_num(weights, posinf=0)
    is_informed = weights > NO_WEIGHT * weights.mean(axis=1, keepdims=True)
    usual = np.sum(weights * eta, axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    responses = np.where(is_informed, eta + score / weights, usual)
    return responses, np.where(is_informed, weights, weights.mean(axis=1, keepdims=True)), is_informed


def _group_effects(problem: Problem, batch: Batch, fits: Fits) -> Array:
    """Zb (members, rows), at the conditional modes."""
    model = joint_of(problem, fits.take(slice(1))).model
    order = model.structure.rows
    weights, responses = (None if own is None else own[:, order] for own in (batch.weights, batch.responses))
    model = replace(model, batch=Batch(fits.masks, weights=weights, responses=responses))
    effects = np.empty((len(fits), len(order)))
    for tile in slices(len(fits), TILE_CELLS // (len(order) + model.structure.matrix_cells)):
        members = np.arange(len(fits))[tile]
        joint = JointDensity(model, fits.coefficients[tile], members)
        at = pirls(joint, np.zeros((len(members), model.structure.size)), PIRLS_TOLERANCE)
        effects[tile, order] = joint.a_times(at.modes)
    return effects
