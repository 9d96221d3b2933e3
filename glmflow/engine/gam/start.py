"""Where the search for each smoothness begins: a fit that is wiggly enough to show every curve."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine import starts
from glmflow.engine.gam.penalised import PenalisedObjective
from glmflow.engine.gam.restricted import Restricted
from glmflow.engine.maximum import ascend

SEPARATED_RIDGE = 1e-6  # keeps infinite coefficients finite while the smoothness is chosen


def prepare(objective: PenalisedObjective, shapes: Array, separated: Mask) -> Restricted:
    """`shapes` (smooths, the mean's coefficients) holds each penalty but for its size.

    The batch's `start` is the fit without curves, which is `separated` for some members.
    """
    problem, batch, mean = objective.problem, objective.batch, objective.mean
    assert batch.start is not None
    everyone, free = np.arange(len(batch)), batch.masks[:, mean]
    shapes = shapes * free[:, None, :]
    ridge = np.where(separated[:, None] & free & ~shapes.any(axis=1), SEPARATED_RIDGE * objective.scale, 0.0)
    straight = batch.masks.copy()
    straight[:, mean] &= ~shapes.any(axis=1)
    guess = starts.nearest_coefficients(
        problem, replace(batch, masks=straight), starts.guesses(problem, batch)[0]
    )
    x = _away_from_limits(objective, np.where(separated[:, None], guess, batch.start), guess)

    objective.anchor(x)
    penalties, u = _balanced(objective, shapes, x)
    objective.precisions[:, mean] = (penalties / np.sinh(u)[:, :, None] ** 2).sum(axis=1) + ridge
    best = ascend(objective, x, everyone, tolerance=1e-2)
    reached, converged = best.x, best.converged
    if not problem.likelihood.unimodal or not converged.all():
        other = ascend(objective, guess, everyone, tolerance=1e-2)
        better = other.converged & (~converged | (other.value > best.value + 1e-2))
        reached[better], converged = other.x[better], converged | better
    # With few rows for each column, a scale fitted beside the curves can collapse.
    roomy = 2 * free.sum(axis=1) < objective.rows_used
    x = np.where((converged & roomy)[:, None], _away_from_limits(objective, reached, guess), x)
    objective.anchor(x)
    penalties, u = _balanced(objective, shapes, x)
    return Restricted(objective, penalties, ridge, x, u)


def _away_from_limits(objective: PenalisedObjective, x: Array, guess: Array) -> Array:
    """`x`, with the coefficients outside the mean brought back to where the likelihood slopes."""
    x, own = x.copy(), slice(objective.mean.stop, None)
    if not (objective.problem.estimates_dispersion or objective.problem.likelihood.family.has_thresholds):
        x[:, own] = np.clip(x[:, own], guess[:, own] - starts.OWN_RANGE, guess[:, own] + starts.OWN_RANGE)
    return x


def _balanced(objective: PenalisedObjective, shapes: Array, x: Array) -> tuple[Array, Array]:
    """Penalties that halve each smooth's best known column, and the `u` that halves a typical one."""
    problem = objective.problem
    derive = problem.likelihood.expected if problem.plain else None
    information = objective.bare_sums(x, np.arange(len(x)), derive).information
    known = np.abs(np.einsum("mii->mi", information))[:, None, objective.mean]
    ratios = np.where(shapes > 0, known / shapes, 0)
    most = ratios.max(axis=2)
    most = np.where(most > 0, most, 1)
    logs = np.log(np.maximum(ratios / most[:, :, None], 1e-10)) * (shapes > 0)
    typical = logs.sum(axis=2) / np.maximum(np.count_nonzero(shapes, axis=2), 1)
    return shapes * most[:, :, None], np.arcsinh(np.exp(-typical / 2))
