"""The effects at which the joint density is highest, by Newton's method.

`climb` would do, but it ends one step past its last evaluation, and the caller needs all that the last
evaluation made.
"""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.mixed.factor import Factor
from glmflow.engine.mixed.layer import Joint
from glmflow.families.base import Derivatives

MAX_EVALUATIONS = 80
LONGEST_MOVE = 4  # of a row's predictor in one step, in units
SHORTEST_STRIDE = 1e-6
ROUNDING_GAIN = 1e-7


class Peak(NamedTuple):
    """The last point that was evaluated. `step` leads from it to the modes, and gains `gain`."""

    effects: Array
    mean: Array
    rows: Derivatives
    bend: Array  # each row's weighted second derivative by the mean
    scores: list[Array]  # Z' times the weighted first, for each term
    value: Array
    factor: Factor
    step: Array
    gain: Array
    found: Mask


def find_peak(joint: Joint, start: Array, tolerance: float) -> Peak:
    """All members step together, until none would gain `tolerance`."""
    layer, count = joint.layer, len(start)
    # A start outside the link's range is halved like any other step, towards effects of zero.
    origin, step, stride = np.zeros(start.shape), np.nan_to_num(start), np.ones(count)
    best, last_gain = np.full(count, -np.inf), np.full(count, np.inf)
    factor = None
    for remaining in reversed(range(MAX_EVALUATIONS)):
        effects = origin + stride[:, None] * step
        mean = joint.expand(effects) + joint.etas[0]
        rows = joint.derivatives(mean)
        pull = joint.prior * effects
        value = joint.weighted(rows.loglik).sum(axis=1) - np.vecdot(pull, effects) / 2
        better = np.isfinite(value) & (
            (value >= best) | (last_gain < ROUNDING_GAIN * (1 + 1e-4 * abs(value)))
        )
        retreating = ~better & (stride > SHORTEST_STRIDE) & step.any(axis=1)
        if retreating.any() and remaining:
            stride[retreating] /= np.where(np.isfinite(best[retreating]), 2, 8)
            continue
        bend = joint.weighted(rows.second[0, 0])
        score = joint.weighted(rows.first[0])
        scores = [term.collect(score) for term in joint.terms]
        gradient = joint.to_effects([own[:, None] for own in scores]) - pull[:, None]
        if factor is None or not layer.linear:
            factor = joint.factorise(-bend)
        guide = factor
        if not (factor.definite | ~better).all():
            guide = joint.factorise(np.where(factor.definite[:, None], -bend, np.maximum(-bend, 0)))
        newton = guide.solve(gradient)[:, 0]
        gain = np.vecdot(newton, gradient[:, 0]) / 2
        settled = (gain < tolerance) | ((gain < ROUNDING_GAIN) & (gain > last_gain / 1.1))
        failed = ~better | ~np.isfinite(gain)
        if (settled | failed).all() or not remaining:
            break
        origin, step = effects, np.where(failed[:, None], 0, newton)
        best, last_gain, stride = (
            np.where(failed, np.inf, value),
            np.where(failed, np.inf, gain),
            np.ones(count),
        )
        if not layer.linear and (gain > 1).any():
            stride /= np.maximum(1, np.abs(joint.expand(step)).max(axis=1) / (LONGEST_MOVE * layer.unit))
    assert factor is not None
    found = ~failed & (gain < max(tolerance, ROUNDING_GAIN)) & factor.definite
    return Peak(effects, mean, rows, bend, scores, value, factor, newton, gain, found)
