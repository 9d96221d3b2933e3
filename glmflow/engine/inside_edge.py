"""Where to take the covariance of a fit whose mean the data press against the edge of its range.

A level that has only zeros does so. On the edge the expected information is infinite, and the observed may be
zero. So the covariance is taken a little way inside, where the log-likelihood has fallen by 1. For counts,
the rows on the edge there expect one event among them. That gives their mean a Wald limit of 1.96 events,
beside the likelihood ratio's 1.92.
"""

from collections.abc import Callable

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.objective import Objective, SecondOrder

NEAR_EDGE = 1e-3  # in units of the predictor. The barrier leaves a row far nearer
ALIKE = 1e-3  # of the largest singular value: rows that differ by less count as one
HALVINGS = 8  # of the powers of ten between the shortest step and the longest
SHORTEST, LONGEST = -10.0, 0.0


def inwards(slopes: Array) -> Array:
    """A unit step that moves rows in alike, from the (rows, coefficients) slopes of their gaps. Or zeros."""
    direction = np.linalg.lstsq(slopes, np.linalg.norm(slopes, axis=1), rcond=ALIKE)[0]
    return np.asarray(direction / (np.linalg.norm(direction) or 1))


def point_inside(
    evaluate: Callable[[Array, Index], SecondOrder], member: int, x: Array, value: float, longest: Array
) -> Array:
    """From `x` towards `x + longest`, where the log-likelihood is 1 below `value`. By bisection."""
    low, high = SHORTEST, LONGEST
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        lost = value - evaluate((x + 10**middle * longest)[None], np.r_[member]).value[0]
        low, high = (middle, high) if lost < 1 else (low, middle)
    return np.asarray(x + 10**low * longest)


def linear_point_inside(objective: Objective, member: int, x: Array, value: float) -> Array:
    """The same for a linear predictor, in working coefficients."""
    problem = objective.problem
    likelihood, mean = problem.likelihood, problem.mean
    rows = np.flatnonzero(likelihood.side * mean.at(x) < NEAR_EDGE * likelihood.unit(problem.y))
    slopes = np.zeros((len(rows), len(x)))
    slopes[:, mean.slots] = likelihood.side * mean.columns.block(np.arange(len(mean.columns)), rows).T
    return point_inside(objective.evaluate, member, x, value, inwards(slopes * objective.batch.masks[member]))
