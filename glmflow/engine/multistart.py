"""Further starts for members whose parts outside the mean are so loosely held that other maxima may exist."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import inverse_root
from glmflow.engine.newton import Optimum
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Predictor, Problem
from glmflow.engine.starts import RUN_AWAY

LOOSE = 0.6  # a part's standard error, as a root mean square over the rows
FEW_ROWS = 10  # for each coefficient
NEAR_LIMIT = 6.0  # from a part's usual start
TILT = 6.0  # of a part, from the middle of a column to its end
STEP_HEIGHT = 3.0  # of a part on either side of a cut
MOST_ROWS_TO_TILT = 5000  # past this, the few rows at a column's end weigh too little to repay the search


def searched(problem: Problem) -> list[Predictor]:
    """The parts in which the likelihood may have several maxima."""
    family, unimodal = problem.likelihood.family, problem.likelihood.unimodal
    if problem.plain:
        return []
    with_limits = () if unimodal else ("zero", family.limit_at and family.limit_at[0])
    return [
        predictor
        for part, predictor in zip(family.parts, problem.predictors[1:], strict=True)
        if part in with_limits or (part != "zero" and not predictor.constant)
    ]


def may_spike(problem: Problem) -> bool:
    """Whether the likelihood can grow without bound, as when a dispersion formula singles out one row."""
    family = problem.likelihood.family
    has_formula = bool(family.parameters) and not problem.predictors[1].constant
    return family.spikes or (has_formula and family.support.measure != "probability")


def in_doubt(objective: Objective, best: Optimum, members: Index, information: Array) -> Mask:
    if len(objective.problem.y) < FEW_ROWS * objective.problem.size:
        return np.ones(len(members), bool)
    roots = inverse_root(information, objective.batch.masks[members])[0]
    held = best.converged[members] & ~best.drifting[members]
    for predictor in searched(objective.problem):
        variances = np.sum((predictor.columns.factor @ roots[:, predictor.slots]) ** 2, axis=(1, 2))
        held &= variances < len(objective.problem.y) * LOOSE**2
    return ~held


def scouts(objective: Objective, best: Optimum, usual: Array, members: Index) -> Array:
    """(scouts, members, coefficients): the `usual` starts, and copies with one part set to some extreme."""
    masks, mean = objective.batch.masks[members], objective.problem.mean.slots
    base, found = usual[0].copy(), best.x[members, mean]
    is_finite = best.converged[members] & (np.abs(found).max(axis=1, initial=0) < RUN_AWAY)
    base[is_finite, mean] = found[is_finite]
    starts = list(usual)
    for predictor in searched(objective.problem):
        for part in _extremes(objective, predictor, base[:, predictor.slots], members):
            start = base.copy()
            start[:, predictor.slots] = part
            starts.append(np.where(masks, start, base))
    return np.array(starts)


def _extremes(objective: Objective, predictor: Predictor, usual: Array, members: Index) -> Iterator[Array]:
    """The part near each of its limits; then, along each column, tilted, and as a step at either end."""
    columns = predictor.columns
    level = np.linalg.lstsq(columns.factor.T @ columns.factor, columns.values.sum(axis=1))[0]
    yield from (usual - NEAR_LIMIT * level, usual + NEAR_LIMIT * level)
    if predictor.constant or len(objective.problem.y) > MOST_ROWS_TO_TILT:
        return
    batch = objective.batch.take(members)
    values = objective.problem.y.values if batch.responses is None else batch.responses
    above_zero = np.atleast_2d((values != 0) & (True if batch.weights is None else batch.weights > 0))
    for j in np.flatnonzero(np.arange(len(columns)) != columns.intercept):
        for sign in (-1, 1):
            column, slope = sign * columns.values[j], sign * np.eye(len(columns))[j]
            yield usual + TILT * (slope - column.mean() * level) - TILT / 3 * level
            # The zeros that lie past every other row can be given to this part alone.
            last = np.where(above_zero, column, -np.inf).max(axis=1, keepdims=True)
            following = np.where(column > last, column, np.inf).min(axis=1, keepdims=True)
            if np.isfinite(following).any():
                step = STEP_HEIGHT * (2 * slope - (last + following) * level) / (following - last)
                yield np.where(np.isfinite(step), step, usual)
