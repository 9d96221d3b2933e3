"""From each member's maximum to its covariance, and to how its fit ended."""

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.linalg import inverse_root, masked, solve
from glmflow.engine.maximum import Maxima
from glmflow.engine.newton import SMALL_STEP
from glmflow.engine.objective import Objective, Sums
from glmflow.engine.problem import Problem
from glmflow.engine.starts import guesses
from glmflow.families.base import Glm

VANISHED = 1e4  # information within this multiple of the least resolvable gain is none
MOVES = 1e-3  # of the largest entry in a direction
EXACT_DISPERSION = 1e-18  # of the response's own


def conclude(objective: Objective, maxima: Maxima, members: Index) -> tuple[Fits, Array | None]:
    """The fits of `members`, and the directions in which they ran to infinity, if any did."""
    problem, masks = objective.problem, objective.batch.masks[members]
    x, value, converged, drifting, floor = maxima.optimum.take(members)
    if maxima.sums is None:
        sums = objective.sums(x, members, problem.likelihood.expected if problem.plain else None)
    else:
        sums = Sums._make(part[members] for part in maxima.sums)
    roots, definite = inverse_root(sums.information, masks)
    endings = np.where(np.isfinite(value), Ending.NOT_CONVERGED, Ending.NO_START)
    endings[converged & definite] = Ending.CONVERGED
    limits = None
    if not problem.likelihood.side:
        # These sums hold one more step, which brings the estimates to their last digits.
        step = solve(roots, sums.gradient)
        x += np.where(
            (converged & definite & ~drifting & (np.abs(step).max(axis=1, initial=0) < SMALL_STEP))[:, None],
            step,
            0,
        )
    if (doubtful := converged & (drifting | ~definite)).any():
        limits = np.zeros(roots.shape)
        roots[doubtful], limits[doubtful], is_maximum = split_limits(
            design_gram(problem), sums.information[doubtful], masks[doubtful], VANISHED * floor[doubtful]
        )
        moved = np.abs(limits).max(axis=2) > MOVES
        endings[np.flatnonzero(doubtful)[is_maximum]] = Ending.CONVERGED
        endings[(endings == Ending.CONVERGED) & moved.any(axis=1)] = Ending.BOUNDARY
        ran = np.flatnonzero((endings == Ending.BOUNDARY) & moved[:, problem.mean.slots].any(axis=1))
        endings[ran[_mean_runs_alone(problem, limits[ran])]] = Ending.SEPARATED
    endings[maxima.on_edge[members] & converged] = Ending.EDGE
    if problem.estimates_dispersion:
        rescale, exact = _pearson_over_fitted_dispersion(objective, x, members)
        roots[:, problem.mean.slots] *= np.sqrt(rescale)[:, None, None]
        endings[exact & np.isfinite(value)] = Ending.EXACT
    loglik = np.where(np.isfinite(sums.value) & (endings < Ending.NO_START), sums.value, np.nan)
    return Fits(masks, x, np.zeros(x.shape), loglik, endings, roots), limits


def split_limits(gram: Array, information: Array, masks: Mask, least: Array) -> tuple[Array, Array, Mask]:
    """Part the directions that still carry information from those that carry less than `least`.

    Returns the covariance root of the first, the second as columns of largest entry 1, and whether no
    direction curves upwards. Directions are measured against `gram`, the design's own cross-products, so
    that correlated columns are not taken for a limit.
    """
    whiten = inverse_root(gram[None], masks)[0]
    whitened = whiten.mT @ np.nan_to_num(masked(information, masks)) @ whiten
    values, vectors = np.linalg.eigh(whitened + np.eye(masks.shape[1]) * ~np.any(whiten, axis=1)[:, None, :])
    directions = whiten @ vectors
    informed = values > least[:, None]
    roots = directions * (informed / np.sqrt(np.where(informed, values, 1)))[:, None, :]
    limits = directions * (~informed / np.maximum(np.abs(directions).max(axis=1), 1e-300))[:, None, :]
    return roots, limits, values.min(axis=1) > -least


def _mean_runs_alone(problem: Problem, limits: Array) -> Mask:
    """A mean that follows an own parameter to its limit, as a truncated count's may, is not separated."""
    family = problem.likelihood.family
    own = problem.predictors[1 : 1 + len(family.parameters)]
    if problem.plain or family.has_thresholds or not (own and len(limits)):
        return np.ones(len(limits), bool)
    with_mean, without = (limits[:, first : own[-1].slots.stop] for first in (0, own[0].first))
    return np.asarray(np.linalg.matrix_rank(with_mean, MOVES) > np.linalg.matrix_rank(without, MOVES))


def design_gram(problem: Problem) -> Array:
    gram = np.zeros((problem.size, problem.size))
    for k, predictor in enumerate(problem.predictors):
        columns = predictor.columns.values
        unit = problem.likelihood.unit(problem.y) if k == 0 else 1
        gram[predictor.slots, predictor.slots] += columns @ columns.T / unit**2
    return gram


def _pearson_over_fitted_dispersion(objective: Objective, x: Array, members: Index) -> tuple[Array, Mask]:
    """The factor that turns the likelihood's variances into `glm`'s, and who fits exactly."""
    problem, family = objective.problem, objective.problem.likelihood.family
    assert isinstance(family, Glm)
    batch = objective.batch.take(members)
    chisq = objective.total(lambda y, *eta: problem.likelihood.pearson(y, *eta) ** 2, x, members)
    df = objective.rows_used[members] - batch.masks[:, problem.mean.slots].sum(axis=1)
    fitted = family.dispersion(*(own.at(x) for own in problem.predictors[1:]))[..., 0]
    initial = family.dispersion(*guesses(problem, batch)[0][1:])[..., 0]
    exact = np.broadcast_to(fitted < EXACT_DISPERSION * initial, chisq.shape)
    return chisq / np.where(df > 0, df, np.nan) / fitted, exact
