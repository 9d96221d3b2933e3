"""Where to take the covariance of a fit whose mean the data press against the edge of its range.

A level that has only zeros does so. On the edge the expected information is infinite, and the observed may be
zero. So the covariance is taken a little way inside, where the log-likelihood has fallen by 1. For counts,
the rows of each edge there expect one event among them. That gives their mean a Wald limit of 1.96 events,
beside the likelihood ratio's 1.92.
"""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.objective import Evaluate, Objective

NEAR_EDGE = 1e-3  # in units of the predictor. The barrier leaves a row far nearer
ALIKE = 1e-3  # an angle, in radians: rows whose slopes differ by less count as one
HALVINGS = 8  # of the powers of ten between the shortest step and the longest
SHORTEST, LONGEST = -10.0, 0.0


def inwards(slopes: Array) -> list[Array]:
    """For each edge, a unit step that moves its own rows in alike, and leaves the others' where they are.

    `slopes` (rows, coefficients) are those of the rows' gaps. Rows share an edge if they cannot move apart.
    """
    lengths = np.linalg.norm(slopes, axis=1)
    slopes = slopes[lengths > 0] / lengths[lengths > 0, None]
    basis, values, directions = np.linalg.svd(slopes, full_matrices=False)
    kept = values > ALIKE
    basis, inverse = basis[:, kept], directions[kept].T / values[kept]
    units = basis / np.linalg.norm(basis, axis=1, keepdims=True)
    steps = []
    left = np.ones(len(slopes), bool)
    while left.any():
        own = left & (np.abs(units @ units[left.argmax()]) > ALIKE)
        step = inverse @ basis[own].sum(axis=0)
        steps.append(step / (np.linalg.norm(step) or 1))
        left &= ~own
    return steps


def point_inside(evaluate: Evaluate, member: int, x: Array, value: float, longest: Sequence[Array]) -> Array:
    """`x`, moved along each of the `longest` steps as far as alone takes 1 off `value`. By bisection."""
    if not longest:
        return x
    steps, members = np.array(longest), np.full(len(longest), member)
    low, high = np.full(len(steps), SHORTEST), np.full(len(steps), LONGEST)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        is_short = value - evaluate(x + 10 ** middle[:, None] * steps, members).value < 1
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    return np.asarray(x + 10**low @ steps)


def linear_point_inside(objective: Objective, member: int, x: Array, value: float) -> Array:
    """The same for a linear predictor, in working coefficients."""
    problem = objective.problem
    likelihood, mean = problem.likelihood, problem.mean
    rows = np.flatnonzero(likelihood.side * mean.at(x) < NEAR_EDGE * likelihood.unit(problem.y))
    slopes = np.zeros((len(rows), len(x)))
    slopes[:, mean.slots] = likelihood.side * mean.columns.block(np.arange(len(mean.columns)), rows).T
    return point_inside(objective.evaluate, member, x, value, inwards(slopes * objective.batch.masks[member]))
