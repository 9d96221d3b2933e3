"""A log barrier, which keeps every mean inside the link's range.

Newton's steps alone stall at the first point where they meet the edge. Boyd & Vandenberghe (2004), Convex
Optimization, section 11.3.
"""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.objective import Objective
from glmflow.families.base import Derivatives
from glmflow.families.likelihood import Likelihood
from glmflow.families.response import Response

HEIGHTS = (1e-1, 1e-3, 1e-5, 1e-7)  # by which it is taken down


@dataclass(frozen=True, kw_only=True)
class Barred(Likelihood):
    """For Poisson counts under the identity link, the barrier adds `height` to each count."""

    height: float
    large: float  # a size of the predictor at which the barrier is zero

    def derivatives(self, y: Response, *eta: Array) -> Derivatives:
        loglik, first, second = super().derivatives(y, *eta)
        first[0] = first[0] + self.height / eta[0]
        second[0, 0] = second[0, 0] - self.height / eta[0] ** 2
        return Derivatives(loglik + self.height * np.log(self.side * eta[0] / self.large), first, second)


def barred(objective: Objective, height: float) -> Barred:
    own, y = objective.problem.likelihood, objective.problem.y
    return Barred(own.family, own.link, own.zero_link, height=height * objective.scale, large=own.unit(y))


def touches_edge(objective: Objective, x: Array, members: Index, margin: float = 1e-7) -> Mask:
    likelihood = objective.problem.likelihood
    least = margin * likelihood.unit(objective.problem.y)
    return objective.total(lambda y, *eta: likelihood.side * eta[0] <= least, x, members) > 0


def can_reach_edge(objective: Objective, x: Array) -> Mask:
    """Whether some row of each member, such as a count of zero, has a density at the very edge."""
    likelihood = objective.problem.likelihood
    if not likelihood.side:
        return np.zeros(len(x), bool)
    near = 1e-10 * likelihood.side * likelihood.unit(objective.problem.y)

    def is_level(y: Response, mean: Array, *others: Array) -> Array:
        at, nearer = (likelihood.derivatives(y, 0 * mean + eta, *others).loglik for eta in (near, near / 100))
        return np.asarray(np.abs(at - nearer) < 1e-2, float)

    return objective.total(is_level, x, np.arange(len(x))) > 0
