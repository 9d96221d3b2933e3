"""Multistart, for members whose parts outside the mean are so loosely held that other maxima may exist."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.ascent import ascend, newton_step
from glmflow.engine.linalg import inverse_root
from glmflow.engine.newton import Optimum, damped_newton
from glmflow.engine.newton_step import NewtonStep
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Predictor, Problem
from glmflow.engine.starts import RUN_AWAY

# Who is searched. A lower LOOSE or a higher FEW_ROWS misses fewer maxima, at many times the cost of a fit.
LOOSE = 0.6  # a part's standard error, as a root mean square over the rows
FEW_ROWS = 10  # for each coefficient

# The starts, on a part's working scale: far enough to leave one maximum's basin, but where it still slopes.
NEAR_LIMIT = 6.0  # from a part's usual start
STEEP = 6.0  # the rise from the middle of a column to its end
STEP_HEIGHT = 3.0  # on either side of a cut
MOST_ROWS_FOR_SLOPES = 5000  # past this, the few rows at a column's end weigh too little to repay the search

ROUGH_TOLERANCE = 1e-4  # enough to rank the starts; only the winner is finished
HOPELESS = 10  # a start is given up when it trails by this many times its decrement
SAME_MAXIMUM = 1e-4  # a lead in log-likelihood that an unconverged search needs over a converged one
LEAST_LEAD = 1e-7  # any other lead must pass this, or rounding would choose between equal maxima


def multimodal_parts(problem: Problem) -> list[Predictor]:
    """The predictors in which the likelihood may have several maxima."""
    if problem.plain:
        return []
    family, boundary_parts = problem.likelihood.family, problem.likelihood.boundary_parts
    return [
        predictor
        for part, predictor in zip(family.parts, problem.predictors[1:], strict=True)
        if part in boundary_parts or (part == family.dispersion_part and not predictor.constant)
    ]


def may_spike(problem: Problem) -> bool:
    """Whether the likelihood can grow without bound, as when a dispersion formula singles out one row."""
    family = problem.likelihood.family
    has_formula = not all(own.constant for own in problem.predictors[family.own])
    return family.spikes or (has_formula and family.support.measure != "probability")


def in_doubt(objective: Objective, best: Optimum, members: Index, information: Array) -> Mask:
    """Which of `members` may have a higher maximum, given their `information` at `best`."""
    problem = objective.problem
    if len(problem.y) < FEW_ROWS * problem.size:
        return np.ones(len(members), bool)
    roots = inverse_root(information, objective.batch.masks[members])[0]
    firm = best.converged[members] & ~best.drifting[members]
    for predictor in multimodal_parts(problem):
        summed_variance = np.sum((predictor.columns.factor @ roots[:, predictor.slots]) ** 2, axis=(1, 2))
        firm &= summed_variance < len(problem.y) * LOOSE**2
    return ~firm


def search(objective: Objective, best: Optimum, usual: Array, members: Index) -> None:
    """Improve `best` in place: search roughly from many starts at once, and finish each member's highest.

    `usual` is (guesses, members, coefficients).
    """
    starts = _starts(objective, best, usual, members)
    owners = np.tile(members, len(starts))
    to_beat = np.where(best.converged, best.value, -np.inf)
    tolerance = ROUGH_TOLERANCE * objective.scale

    def step_at(x: Array, running: Index) -> NewtonStep:
        step = newton_step(objective, x, owners[running])
        behind = to_beat[owners[running]] - step.value
        return step._replace(resolution=np.fmax(behind / HOPELESS, tolerance))

    rough = damped_newton(step_at, np.concatenate(starts), tolerance)
    values = np.where(rough.converged, rough.value, -np.inf).reshape(len(starts), -1)
    winners = values.argmax(axis=0) * len(members) + np.arange(len(members))
    ahead = values.max(axis=0) > to_beat[members] + 10 * LEAST_LEAD
    if ahead.any():
        finished = ascend(objective, rough.x[winners[ahead]], members[ahead])
        keep_better(objective.problem, best, finished, members[ahead])


def keep_better(problem: Problem, best: Optimum, other: Optimum, members: Index) -> None:
    """Write into `best` where `other`, which has a row for each of `members`, beats it.

    A higher value wins. A converged one does if they are the same, or if the other may be a spike.
    """
    allowance = 1e300 if may_spike(problem) else SAME_MAXIMUM  # finite, so that any value beats none
    handicap = np.where(other.converged, -allowance, allowance)
    margin = np.where(other.converged == best.converged[members], LEAST_LEAD, handicap)
    better = other.value - best.value[members] > margin
    best.put(members[better], other.take(better))


def _starts(objective: Objective, best: Optimum, usual: Array, members: Index) -> Array:
    """(starts, members, coefficients): the `usual` ones, and copies with one part set to some extreme."""
    masks = objective.batch.masks[members]
    mean = objective.problem.mean.slots
    fitted_mean = best.x[members, mean]
    is_finite = best.converged[members] & (np.abs(fitted_mean).max(axis=1, initial=0) < RUN_AWAY)
    base = usual[0].copy()
    base[is_finite, mean] = fitted_mean[is_finite]
    starts = list(usual)
    for predictor in multimodal_parts(objective.problem):
        for extreme in _extremes(objective, predictor, base[:, predictor.slots], members):
            start = base.copy()
            start[:, predictor.slots] = extreme
            starts.append(np.where(masks, start, base))
    return np.array(starts)


def _extremes(objective: Objective, predictor: Predictor, usual: Array, members: Index) -> Iterator[Array]:
    """The part near each of its limits; then, along each column, steep, and as a step at either end."""
    columns = predictor.columns
    # The coefficients that come nearest to raising every row by 1.
    level = np.linalg.lstsq(columns.factor.T @ columns.factor, columns.values.sum(axis=1))[0]
    yield usual - NEAR_LIMIT * level
    yield usual + NEAR_LIMIT * level
    if predictor.constant or len(objective.problem.y) > MOST_ROWS_FOR_SLOPES:
        return
    batch = objective.batch.take(members)
    values = objective.problem.y.values if batch.responses is None else batch.responses
    is_used = True if batch.weights is None else batch.weights > 0
    not_zero = np.atleast_2d((values != 0) & is_used)
    for j in np.flatnonzero(np.arange(len(columns)) != columns.intercept):
        for sign in (-1, 1):
            column = sign * columns.values[j]
            slope = sign * np.eye(len(columns))[j]
            yield usual + STEEP * (slope - column.mean() * level) - STEEP / 3 * level
            # The zeros that lie past every other row can be given to this part alone.
            last = np.where(not_zero, column, -np.inf).max(axis=1, keepdims=True)
            following = np.where(column > last, column, np.inf).min(axis=1, keepdims=True)
            if np.isfinite(following).any():
                step = STEP_HEIGHT * (2 * slope - (last + following) * level) / (following - last)
                yield np.where(np.isfinite(step), step, usual)
