"""Choose the smoothing parameters: Newton's method on the restricted likelihood."""

from itertools import count

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.gam.reml import RestrictedLikelihood
from glmflow.engine.linalg import inverse_root
from glmflow.engine.newton import Optimum, damped_newton
from glmflow.engine.newton_step import NewtonStep

TOLERANCE = 1e-6
RESOLUTION = 1e-8  # the least gain that is pursued towards a limit
APPROXIMATE_EVALUATIONS = 10  # at least, before the exact Hessian, which costs one for each parameter
WEAK_EDF = (0.1, 4)  # a curve outside these is straight already, or too strong to lose to a line
FEW_SMOOTHS = 8  # with more, the straight line is tried only where it has some hope
HOPELESS = 0.1  # a loss of restricted log-likelihood, after every allowance
NEARLY_STRAIGHT = 0.05  # a `t` to start from: 0 itself is always stationary


def maximise_reml(reml: RestrictedLikelihood) -> Optimum:
    """A weak curve often has a second maximum at the straight line, so that is tried too."""
    everyone = np.arange(len(reml.start))
    best = _search(reml, reml.start, everyone)
    point = None
    for j, edf in enumerate(reml.edf.T.copy()):
        is_weak = (edf > WEAK_EDF[0]) & (edf < WEAK_EDF[1])
        members = np.flatnonzero(best.converged & ~reml.perfect & is_weak)
        if len(members) and len(reml.edf.T) > FEW_SMOOTHS:
            point = point or reml.at(best.x, everyone)
            gains = reml.likely_gain(best.x, point, everyone, j, NEARLY_STRAIGHT)
            members = members[~(gains[members] < -HOPELESS)]
        if not len(members):
            continue
        straight = best.x[members]
        straight[:, j] = NEARLY_STRAIGHT
        better = reml.at(straight, members).value > best.value[members] + TOLERANCE
        if better.any():
            found = _search(reml, straight[better], members[better])
            best.put(members[better][found.converged], found.take(found.converged))
            point = None
    return best


def _search(reml: RestrictedLikelihood, start: Array, members: Index) -> Optimum:
    evaluations = count(1)

    def step_at(outer: Array, running: Index) -> NewtonStep:
        own = members[running]
        point = reml.at(outer, own)
        negative_hessian = point.negative_hessian
        if next(evaluations) > max(APPROXIMATE_EVALUATIONS, start.shape[1]):
            negative_hessian = reml.exact_negative_hessian(outer, point, own)
        roots = inverse_root(negative_hessian, reml.masks[own])[0]
        roots[reml.perfect[own]] = 0  # no maximum lies ahead of a perfect fit, so it stops here
        return NewtonStep.solving(roots, point.value, point.gradient, RESOLUTION)

    return damped_newton(step_at, start, TOLERANCE)
