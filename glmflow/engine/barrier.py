"""A log barrier, which keeps every mean inside the link's range.

Newton's steps alone stall at the first point where they meet the edge. Boyd & Vandenberghe (2004), Convex
Optimization, section 11.3.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.ascent import TOLERANCE, ascend
from glmflow.engine.newton import Optimum
from glmflow.engine.objective import Objective
from glmflow.families.base import Derivatives
from glmflow.families.likelihood import Likelihood
from glmflow.families.response import Response

# Fewer, longer strides would each take more Newton steps. The last bounds the loss for each row on the edge.
BARRIER_WEIGHTS = (1e-1, 1e-3, 1e-5, 1e-7)
EDGE_MARGIN = 1e-7  # in units of the predictor: a row nearer to the edge than this touches it


@dataclass(frozen=True, kw_only=True)
class BarrierLikelihood(Likelihood):
    """Adds `weight` log |eta| to each row. Under a Poisson identity link, that adds to each count."""

    weight: float
    zero_at: float  # the size of the predictor at which the barrier is zero

    def derivatives(self, y: Response, *eta: Array) -> Derivatives:
        loglik, first, second = super().derivatives(y, *eta)
        first[0] = first[0] + self.weight / eta[0]
        second[0, 0] = second[0, 0] - self.weight / eta[0] ** 2
        return Derivatives(loglik + self.weight * np.log(self.side * eta[0] / self.zero_at), first, second)


def with_barrier(objective: Objective, weight: float) -> BarrierLikelihood:
    own = objective.problem.likelihood
    unit = own.unit(objective.problem.y)
    return BarrierLikelihood(
        own.family, own.link, own.zero_link, weight=weight * objective.scale, zero_at=unit
    )


def follow_central_path(
    objective: Objective, start: Array, members: Index, weights: Sequence[float]
) -> tuple[Optimum, Mask]:
    """Maximise behind ever lighter barriers, and say who follows them to the edge of the link's range."""
    path = [start]
    for weight in weights:
        derive = with_barrier(objective, weight).derivatives
        tolerance = min(TOLERANCE, weight / 1000)
        optimum = ascend(objective, path[-1], members, derive=derive, tolerance=tolerance)
        path.append(optimum.x)
    # A row that only the barrier holds off the edge comes nearer as fast as the barrier falls.
    mean = objective.problem.mean
    pairs = zip(path[-1], path[-2], strict=True)
    return optimum, np.array([(mean.at(last) / mean.at(before) < 0.5).any() for last, before in pairs])


def touches_edge(objective: Objective, x: Array, members: Index) -> Mask:
    """Whether some row of each of `members` is at the edge, or past it, under its coefficients `x`."""
    likelihood = objective.problem.likelihood
    least = EDGE_MARGIN * likelihood.unit(objective.problem.y)
    return objective.total(lambda y, *eta: likelihood.side * eta[0] <= least, x, members) > 0


def can_reach_edge(objective: Objective, x: Array) -> Mask:
    """Whether some row of each member, such as a count of zero, has a density at the very edge."""
    likelihood = objective.problem.likelihood
    if not likelihood.side:
        return np.zeros(len(x), bool)
    near = 1e-10 * likelihood.side * likelihood.unit(objective.problem.y)

    def levels_off(y: Response, mean: Array, *others: Array) -> Array:
        at_near = likelihood.derivatives(y, np.full(mean.shape, near), *others).loglik
        at_nearer = likelihood.derivatives(y, np.full(mean.shape, near / 100), *others).loglik
        return np.asarray(np.abs(at_near - at_nearer) < 1e-2, float)

    return objective.total(levels_off, x, np.arange(len(x))) > 0
