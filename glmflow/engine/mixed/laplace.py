"""Laplace's approximation to the marginal log-likelihood, and its exact gradient.

L = sum(l) - u'u / 2 - log det(H) / 2 at the modes u, where H = I + A'WA holds the observed curvature.
Skaug & Fournier (2006), Computational Statistics & Data Analysis 51, 699-709.
"""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.mixed.curvature import outer_curvature
from glmflow.engine.mixed.layer import Joint, Layer
from glmflow.engine.mixed.peak import Peak, find_peak
from glmflow.engine.objective import TILE_CELLS

MATRIX_CELLS = 2**21
THIRD_STEP = 3e-6  # in units: third derivatives are differences of the family's second


class Point(NamedTuple):
    """The likelihood at some parameters. Without curvature, the last three have no columns."""

    value: Array
    gradient: Array
    modes: Array
    curvature: Array  # (members, parameters, parameters): close to the information
    response: Array  # (members, parameters, effects): how the modes move with each parameter
    dense_root: Array  # of the covariance of the dense effects, given the parameters

    def take(self, members: Index) -> "Point":
        return Point._make(part[members] for part in self)


def evaluate(layer: Layer, x: Array, members: Index, start: Array, tolerance: float, curved: bool) -> Point:
    """`x`, and `start` for the modes, have a row for each of `members`, which may repeat."""
    structure = layer.structure
    matrices = structure.border_size * (structure.border_size + structure.groupings[0].count) + 1
    at_once = min(TILE_CELLS // len(layer.problem.y), MATRIX_CELLS // matrices)
    points = []
    for tile in slices(len(x), at_once):
        joint = Joint(layer, x[tile], members[tile])
        points.append(_at_peak(joint, find_peak(joint, start[tile], tolerance), curved))
    return points[0] if len(points) == 1 else Point._make(map(np.concatenate, zip(*points, strict=True)))


def _at_peak(joint: Joint, peak: Peak, curved: bool) -> Point:
    """Both value and gradient allow, to first order, for the step that is left to the modes."""
    layer, factor, (_, first, second) = joint.layer, peak.factor, peak.rows
    solved = factor.inverse_times_rows()
    step = THIRD_STEP * layer.unit
    leverages = [_dot_effects(k, a / (2 * step)) for k, a in zip(solved, joint.loadings, strict=True)]
    leverage = sum(leverages[1:], leverages[0])
    beside = joint.derivatives(peak.mean + step).second
    # How log det(H) / 2 falls with each row's mean, and so with the modes.
    tilt = joint.weighted((beside[0, 0] - second[0, 0]) * leverage)
    pull = joint.collect(tilt[:, None])
    shift = factor.solve(pull)[:, 0] + peak.step
    moved = joint.expand(shift)
    residual = moved * peak.bend
    residual += tilt
    residual += joint.weighted(first[0])
    gradient = np.zeros(joint.x.shape)
    for k, predictor in enumerate(layer.problem.predictors):
        own = first[k]
        if k and (0, k) in second:
            own = own + (beside[0, k] - second[0, k]) * leverage + moved * second[0, k]
        gradient[:, predictor.slots] += (joint.weighted(own) if k else residual) @ predictor.columns.values.T
    by_factor = []
    for term, score, own in zip(layer.terms, peak.scores, solved, strict=True):
        slope = term.collect(residual) @ term.part(peak.effects).mT + score @ term.part(shift).mT
        if term.columns.shape[1] == 1:
            slope += np.vecdot(own, peak.bend[:, None])[:, None]
        else:
            slope += term.columns @ (own * peak.bend[:, None]).mT
        gradient[:, term.slots] = np.einsum("mij,kij->mk", slope, term.patterns)
        by_factor.append(slope)
    value = peak.value + peak.gain + np.vecdot(pull[:, 0], peak.step) - factor.log_determinant / 2
    value[~peak.found | ~np.isfinite(gradient.sum(axis=1))] = np.nan
    modes, nothing = peak.effects + peak.step, np.zeros((len(value), 0, 0))
    if not curved:
        return Point(value, gradient, modes, nothing, nothing, nothing)
    curvature, response = outer_curvature(joint, peak, by_factor)
    return Point(value, gradient, modes, curvature, response, factor.border.last_root(layer.dense))


def _dot_effects(a: Array, b: Array) -> Array:
    return a[:, 0] * b[:, 0] if a.shape[1] == 1 else np.asarray(np.einsum("min,min->mn", a, b))
