"""Where the search for each smoothness begins: a fit wiggly enough to show every curve."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine import starts
from glmflow.engine.ascent import ascend
from glmflow.engine.gam.penalised import PenalisedObjective
from glmflow.engine.gam.reml import RestrictedLikelihood
from glmflow.engine.linalg import diagonals

SEPARATED_RIDGE = 1e-6  # keeps infinite coefficients finite while the smoothness is chosen
ROUGH_TOLERANCE = 1e-2  # enough for a start


def starting_reml(objective: PenalisedObjective, shapes: Array, separated: Mask) -> RestrictedLikelihood:
    """`shapes` (smooths, the mean's coefficients) holds each penalty but for its size.

    The batch's `start` is the fit without curves, which is `separated` for some members.
    """
    return reml_from(objective, shapes, separated, rough_fit(objective, shapes, separated))


def reml_from(
    objective: PenalisedObjective, shapes: Array, separated: Mask, x: Array
) -> RestrictedLikelihood:
    """The search starts from the coefficients `x`."""
    shapes, ridge = _own_penalties(objective, shapes, separated)
    objective.anchor(x)
    sizes, t = _balanced(objective, shapes, x)
    return RestrictedLikelihood(objective, shapes=shapes, sizes=sizes, ridge=ridge, x=x, t=t)


def _own_penalties(objective: PenalisedObjective, shapes: Array, separated: Mask) -> tuple[Array, Array]:
    """Each member's `shapes`, and its ridge on the coefficients that they leave free."""
    free = objective.batch.masks[:, objective.mean]
    shapes = shapes * free[:, None, :]
    is_held = separated[:, None] & free & ~shapes.any(axis=1)
    return shapes, np.where(is_held, SEPARATED_RIDGE * objective.scale, 0.0)


def rough_fit(objective: PenalisedObjective, shapes: Array, separated: Mask) -> Array:
    """(members, coefficients), under light penalties."""
    problem, batch, mean = objective.problem, objective.batch, objective.mean
    assert batch.start is not None
    everyone = np.arange(len(batch))
    shapes, ridge = _own_penalties(objective, shapes, separated)
    straight = batch.masks.copy()
    straight[:, mean] &= ~shapes.any(axis=1)
    guess = starts.nearest_coefficients(
        problem, replace(batch, masks=straight), starts.guesses(problem, batch)[0]
    )
    x = _away_from_limits(objective, np.where(separated[:, None], guess, batch.start), guess)

    objective.anchor(x)
    sizes, t = _balanced(objective, shapes, x)
    objective.precisions[:, mean] = np.vecmat(sizes / np.sinh(t) ** 2, shapes) + ridge
    best = ascend(objective, x, everyone, tolerance=ROUGH_TOLERANCE)
    reached, converged = best.x, best.converged
    if not problem.likelihood.unimodal or not converged.all():
        other = ascend(objective, guess, everyone, tolerance=ROUGH_TOLERANCE)
        better = other.converged & (~converged | (other.value > best.value + ROUGH_TOLERANCE))
        reached[better] = other.x[better]
        converged = converged | better
    # With few rows for each column, a scale fitted beside the curves can collapse.
    roomy = 2 * batch.masks[:, mean].sum(axis=1) < objective.rows_used
    return np.where((converged & roomy)[:, None], _away_from_limits(objective, reached, guess), x)


def _away_from_limits(objective: PenalisedObjective, x: Array, guess: Array) -> Array:
    """`x`, with the coefficients outside the mean brought back to where the likelihood slopes."""
    x = x.copy()
    own = slice(objective.mean.stop, None)
    if objective.problem.has_own_limits:
        x[:, own] = np.clip(x[:, own], guess[:, own] - starts.OWN_RANGE, guess[:, own] + starts.OWN_RANGE)
    return x


def _balanced(objective: PenalisedObjective, shapes: Array, x: Array) -> tuple[Array, Array]:
    """The size at which each penalty halves its best known column, and the `t` that halves a typical one."""
    problem = objective.problem
    derive = problem.likelihood.expected if problem.plain else None
    information = objective.unpenalised(x, np.arange(len(x)), derive).negative_hessian
    known = np.abs(diagonals(information))[:, None, objective.mean]
    ratios = np.where(shapes > 0, known / shapes, 0)
    most = ratios.max(axis=2)
    most = np.where(most > 0, most, 1)
    logs = np.log(np.maximum(ratios / most[:, :, None], 1e-10)) * (shapes > 0)
    typical = logs.sum(axis=2) / np.maximum(np.count_nonzero(shapes, axis=2), 1)
    return most, np.arcsinh(np.exp(-typical / 2))
