"""Which curves end on the edge of the mean's range, and their information: see `engine.inside_edge`."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.inside_edge import inwards, point_inside
from glmflow.engine.nonlinear.marquardt import Search
from glmflow.engine.nonlinear.objective import NonlinearObjective, mean_of
from glmflow.engine.objective import Evaluate
from glmflow.engine.problem import Batch, Problem

NEAR_EDGE = 1e-6  # of the largest mean
SHORT_STEP = 1e-3  # of the coefficients' length: a curve's tail needs a longer one to leave the range
MOST_PROBED = 500  # rows, each of which is tried at the steps of all


def information_inside(
    problem: Problem, evaluate: Evaluate, found: Search, masks: Mask
) -> tuple[Array, Mask]:
    """Each member's information, and who is on an edge. One that has not settled needs an empty mask."""
    information = found.negative_hessian.copy()
    on_edge = np.zeros(len(masks), bool)
    mean = mean_of(problem)
    if mean.scale == "identity":
        return information, on_edge
    eta = mean.at(found.x)
    is_near = np.abs(eta) > -np.log(NEAR_EDGE)
    if mean.scale != "logit":
        is_near = eta < np.log(NEAR_EDGE) + eta.max(axis=1, keepdims=True)
    for member in np.flatnonzero(is_near.any(axis=1) & masks.any(axis=1)).tolist():
        x, rows = found.x[member], np.flatnonzero(is_near[member])
        if steps := _ways_back(problem, x, masks[member], eta[member], rows):
            on_edge[member] = True
            inside = point_inside(evaluate, member, x, found.value[member], steps)
            information[member] = evaluate(inside[None], np.r_[member]).negative_hessian[0]
            if problem.integrates_effects:  # whose information is the observed
                fixed = slice(problem.fixed_size)
                information[member, fixed, fixed] += _expected_less_observed(
                    problem.take(rows), inside[fixed]
                )
            if not np.isfinite(information[member]).all():  # the way back has led another row out
                information[member] = found.negative_hessian[member]
    return information, on_edge


def _ways_back(problem: Problem, x: Array, mask: Mask, eta: Array, rows: Index) -> list[Array]:
    """From each edge, for those `rows` that a short step would carry out of range."""
    mean = mean_of(problem)
    is_share = mean.scale == "logit"
    sides = np.where(is_share & (eta[rows] > 0), -1.0, 1.0)
    gaps = np.exp(sides * eta[rows])  # from each mean to its edge
    slopes = np.zeros((len(rows), len(x)))
    slopes[:, mean.slots] = mean.take(rows).jacobian(x) * (sides * gaps)[:, None] * mask[mean.slots]
    squares = np.vecdot(slopes, slopes)
    across = gaps + NEAR_EDGE * (1 if is_share else np.exp(eta.max()))
    steps = slopes * (across / squares)[:, None]
    length = np.linalg.norm(x[mean.slots])
    close = np.flatnonzero(np.linalg.norm(steps, axis=1) < SHORT_STEP * length)
    close = close[:: len(close) // MOST_PROBED + 1]
    if not len(close):
        return []
    pressed = close[np.isnan(mean.take(rows[close]).at(x - steps[close]).diagonal())]
    return [step * length for step in inwards(slopes[pressed])]


def _expected_less_observed(problem: Problem, x: Array) -> Array:
    """Of the information about the fixed coefficients `x`, with the random effects at zero."""
    objective = NonlinearObjective(replace(problem, random=()), Batch(np.ones((1, len(x)), bool)))
    expected, observed = (
        evaluate(x[None], np.arange(1)) for evaluate in (objective.scoring, objective.exact)
    )
    return np.asarray(expected.negative_hessian[0] - observed.negative_hessian[0])
