"""From each member's maximum to its covariance, and to how its fit ended."""

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.inside_edge import linear_point_inside
from glmflow.engine.limits import MOVES, VANISHED, model_matrix_gram, ran_away, split_limits
from glmflow.engine.linalg import diagonals, inverse_root, solve
from glmflow.engine.maximum import Maxima
from glmflow.engine.newton import SMALL_STEP
from glmflow.engine.objective import Objective, SecondOrder
from glmflow.engine.problem import Problem
from glmflow.engine.starts import guesses

EXACT_DISPERSION = 1e-18  # of the response's own: what rounding leaves of residuals that are zero
ROUNDED_DEVIANCE = 1e-11  # of the mean response: far over the rounding in a row's deviance
PLATEAU = 1e14  # a condition number of the information


def conclude(objective: Objective, maxima: Maxima, members: Index) -> tuple[Fits, Array | None]:
    """The fits of `members`, and the directions in which they ran to infinity, if any did."""
    problem = objective.problem
    masks = objective.batch.masks[members]
    optimum = maxima.optimum.take(members)
    x, started = optimum.x, np.isfinite(optimum.value)
    # `glm` takes its standard errors from the expected information.
    derive = problem.likelihood.expected if problem.plain else None
    if maxima.evaluation is None:
        value, gradient, information = objective.evaluate(x, members, derive)
    else:
        value, gradient, information = SecondOrder._make(part[members] for part in maxima.evaluation)
    on_edge = maxima.on_edge[members] & optimum.converged
    for place in np.flatnonzero(on_edge):
        inside = linear_point_inside(objective, members[place], x[place], value[place])
        information[place] = objective.evaluate(inside[None], members[[place]], derive).negative_hessian[0]
    roots, definite = inverse_root(information, masks)
    regular = optimum.converged & definite & ~optimum.drifting & ~_on_plateau(information, roots)
    if not problem.likelihood.side:
        # This evaluation holds one more step, which brings the estimates to their last digits.
        step = solve(roots, gradient)
        is_small = np.abs(step).max(axis=1, initial=0) < SMALL_STEP
        x += np.where((regular & is_small)[:, None], step, 0)

    endings = np.where(started, Ending.NOT_CONVERGED, Ending.NO_START)
    endings[optimum.converged & definite] = Ending.CONVERGED
    limits = None
    doubtful = np.flatnonzero(optimum.converged & ~regular)
    if len(doubtful):
        least = VANISHED * optimum.resolution[doubtful]
        split = split_limits(model_matrix_gram(problem), information[doubtful], masks[doubtful], least)
        limits = np.zeros(roots.shape)
        roots[doubtful] = split.roots
        limits[doubtful] = split.limits
        endings[doubtful[split.is_maximum]] = Ending.CONVERGED
        _mark_limits(problem, endings, limits)
    endings[on_edge] = Ending.EDGE
    if problem.estimates_dispersion:
        ratio, exact = pearson_over_fitted_dispersion(objective, x, members)
        roots[:, problem.mean.slots] *= np.sqrt(ratio)[:, None, None]
        endings[exact & started] = Ending.EXACT
    loglik = np.where(np.isfinite(value) & (endings < Ending.NO_START), value, np.nan)
    fits = Fits(masks, x, variances=np.zeros(x.shape), loglik=loglik, endings=endings, roots=roots)
    return fits, limits


def _on_plateau(information: Array, roots: Array) -> Mask:
    """One long step can land so far along a limit that nothing is left to drift by."""
    largest_variance = np.vecdot(roots, roots).max(axis=1, initial=0)
    return np.asarray(largest_variance * diagonals(information).max(axis=1, initial=0) > PLATEAU)


def _mark_limits(problem: Problem, endings: Index, limits: Array) -> None:
    """Change, in place, the endings of converged members that ran along `limits`."""
    moved = ran_away(limits)
    endings[(endings == Ending.CONVERGED) & moved.any(axis=1)] = Ending.BOUNDARY
    mean_moved = np.flatnonzero((endings == Ending.BOUNDARY) & moved[:, problem.mean.slots].any(axis=1))
    endings[mean_moved[_mean_runs_alone(problem, limits[mean_moved])]] = Ending.SEPARATED


def _mean_runs_alone(problem: Problem, limits: Array) -> Mask:
    """A mean that follows an own parameter to its limit, as a truncated count's may, is not separated."""
    own = problem.predictors[problem.likelihood.family.own]
    if problem.plain or not own or not len(limits):
        return np.ones(len(limits), bool)
    stop = own[-1].slots.stop
    rank_with_mean = np.linalg.matrix_rank(limits[:, :stop], MOVES)
    rank_without = np.linalg.matrix_rank(limits[:, own[0].first : stop], MOVES)
    return np.asarray(rank_with_mean > rank_without)


def pearson_over_fitted_dispersion(objective: Objective, x: Array, members: Index) -> tuple[Array, Mask]:
    """The factor that turns the likelihood's variances into `glm`'s, and who fits exactly."""
    problem = objective.problem
    family = problem.likelihood.family
    batch = objective.batch.take(members)
    chisq = objective.total(lambda y, *eta: problem.likelihood.pearson(y, *eta) ** 2, x, members)
    df = objective.rows_used[members] - batch.masks[:, problem.mean.slots].sum(axis=1)
    fitted = family.dispersion(*(own.at(x) for own in problem.predictors[family.own]))[..., 0]
    initial = family.dispersion(*guesses(problem, batch)[0][family.own])[..., 0]
    exact = np.broadcast_to(fitted < EXACT_DISPERSION * initial, chisq.shape)
    return np.maximum(chisq / np.where(df > 0, df, np.nan), least_dispersion(problem)) / fitted, exact


def least_dispersion(problem: Problem) -> float:
    """A quasi family may fit every row exactly. Set against less than this, rounding would be significant."""
    y = problem.y
    if problem.likelihood.family.has_likelihood:
        return 0
    return ROUNDED_DEVIANCE * float(np.mean(y.times_precision(y.values)))
