"""One damped Newton ascent for a whole batch. It knows nothing of what it maximises."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask

MAX_EVALUATIONS = 300
SMALL_STEP = 3e-3
STALLED_GAIN = 1e-5  # a climb that rounding stops this near the top has reached it
FAR_OUT = 1e3
SHORTEST_STRIDE = 1e-10
ROUNDING_GAIN = 1e-3  # below this, rounding in a large sum can make a good step look like a loss


class Proposal(NamedTuple):
    """The value at a point, Newton's step from it, and the gain that the step should bring.

    `floor` is the least gain that the arithmetic can resolve.
    """

    value: Array
    step: Array
    gain: Array
    floor: Array


class Summit(NamedTuple):
    """Where each member stopped. `drifting` ones had stopped gaining, but not moving: a sign of a limit."""

    x: Array
    value: Array
    converged: Mask
    drifting: Mask
    floor: Array

    def take(self, members: Index) -> "Summit":
        return Summit._make(part[members] for part in self)


def climb(
    evaluate: Callable[[Array, Index], Proposal],
    start: Array,
    tolerance: float = 1e-6,
    *,
    exact: bool = False,
    patience: int = MAX_EVALUATIONS,
) -> Summit:
    """Maximise from `start` (members, size). `evaluate(x, members)` serves the members still climbing.

    A member stops when its step is small and would gain under `tolerance`, and still takes that step.
    With `exact` curvature, a step leaves about its gain times its squared size, so that is judged instead.
    The entries of `x` must be scaled so that 1 is a large change.
    """
    x = start.copy()
    members = np.arange(len(x))
    value, step, gain, floor = (np.array(part) for part in evaluate(x, members))
    converged, drifting = np.zeros(len(x), bool), np.zeros(len(x), bool)
    value[~np.isfinite(value + gain)] = -np.inf
    members = members[np.isfinite(value)]
    stride = _longest_stride(x, step)
    for _ in range(patience):
        size = np.abs(step[members]).max(axis=1, initial=0)
        small, left = size < SMALL_STEP, gain[members] * (np.minimum(10 * size, 1) ** 2 if exact else 1)
        done = (gain[members] < floor[members]) | (small & (left < tolerance))
        converged[members[done]], drifting[members[done & ~small]] = True, True
        settled = members[done & small]
        x[settled] += step[settled]
        value[settled] += gain[settled]
        members = members[~done & (stride[members] > SHORTEST_STRIDE)]
        if not len(members):
            break
        trial = x[members] + stride[members, None] * step[members]
        new = evaluate(trial, members)
        change = new.value - value[members]
        closer = (gain[members] < ROUNDING_GAIN) & (new.gain < gain[members] / 2) & (change > -ROUNDING_GAIN)
        better = np.isfinite(new.value + new.gain) & ((change >= 0) | closer)
        moved = members[better]
        x[moved] = trial[better]
        value[moved], step[moved], gain[moved], floor[moved] = (part[better] for part in new)
        stride[moved] = _longest_stride(x[moved], step[moved])
        stride[members[~better]] /= 2
    if exact:
        # Under a heavy tail, curvature vanishes faster than the gain, and steps stall short of the floor.
        stalled = (
            ~converged
            & np.isfinite(value)
            & (gain < STALLED_GAIN)
            & (np.abs(x).max(axis=1, initial=0) > FAR_OUT)
        )
        converged[stalled] = drifting[stalled] = True
    return Summit(x, value, converged, drifting, floor)


def _longest_stride(x: Array, step: Array) -> Array:
    """The share of each step to try first, so that no entry leaps where the curvature says nothing."""
    return np.asarray(1 / np.max(np.abs(step) / (2 + np.abs(x) / 2), axis=1, initial=1))
