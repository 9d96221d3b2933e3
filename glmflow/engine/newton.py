"""One damped Newton ascent for a whole batch. It knows nothing of what it maximises."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import solve

MAX_EVALUATIONS = 300
SMALL_STEP = 3e-3
STALLED_GAIN = 1e-5  # a climb that rounding stops this near the top has reached it
FAR_OUT = 1e3
SHORTEST_STRIDE = 1e-10
ROUNDING_GAIN = 1e-3  # below this, rounding in a large sum can make a good step look like a loss


class NewtonStep(NamedTuple):
    """The value at a point, Newton's step from it, and the gain that the step should bring.

    `floor` is the least gain that the arithmetic can resolve.
    """

    value: Array
    step: Array
    gain: Array
    floor: Array

    @staticmethod
    def solving(roots: Array, value: Array, gradient: Array, resolution: Array | float) -> "NewtonStep":
        step = solve(roots, gradient)
        return NewtonStep(value, step, np.vecdot(step, gradient) / 2, np.full(len(value), resolution))


class Optimum(NamedTuple):
    """Where each member stopped. `drifting` ones had stopped gaining, but not moving: a sign of a limit."""

    x: Array
    value: Array
    converged: Mask
    drifting: Mask
    floor: Array

    def take(self, members: Index) -> "Optimum":
        return Optimum._make(part[members] for part in self)


def damped_newton(
    evaluate: Callable[[Array, Index], NewtonStep],
    start: Array,
    tolerance: float = 1e-6,
    *,
    exact: bool = False,
    patience: int = MAX_EVALUATIONS,
) -> Optimum:
    """Maximise from `start` (members, size). `evaluate(x, members)` serves the members still climbing.

    A member stops when its step is small and would gain under `tolerance`, and still takes that step.
    With `exact` curvature, a step leaves about its gain times its squared size, so that is judged instead.
    The entries of `x` must be scaled so that 1 is a large change.
    """
    count = len(start)
    x, members, converged, drifting = start.copy(), np.arange(count), *np.zeros((2, count), bool)
    last = NewtonStep._make(np.array(part) for part in evaluate(x, members))
    value, _, gain, floor = last
    value[~np.isfinite(value + gain)] = -np.inf
    # The members that still climb: their points, what is proposed there, and how much of it to try.
    here, at, stride = x.copy(), last, np.where(np.isfinite(value), _longest_stride(x, last.step), 0)
    for remaining in reversed(range(patience + 1)):
        size = np.abs(at.step).max(axis=1, initial=0)
        small, left = size < SMALL_STEP, at.gain * np.minimum(10 * size, 1) ** 2 if exact else at.gain
        done = ((at.gain < at.floor) | (small & (left < tolerance))) & (stride > 0)
        stays = ~done & (stride > SHORTEST_STRIDE) & (remaining > 0)
        if not stays.all():
            x[members], value[members], gain[members], floor[members] = here, at.value, at.gain, at.floor
            converged[members], drifting[members], settled = done, done & ~small, done & small
            x[members[settled]] += at.step[settled]
            value[members[settled]] += at.gain[settled]
            members, here, stride = members[stays], here[stays], stride[stays]
            at = NewtonStep._make(part[stays] for part in at)
        if not len(members):
            break
        trial = here + stride[:, None] * at.step
        new = evaluate(trial, members)
        change = new.value - at.value
        closer = (at.gain < ROUNDING_GAIN) & (new.gain < at.gain / 2) & (change > -ROUNDING_GAIN)
        worse = ~(np.isfinite(new.value + new.gain) & ((change >= 0) | closer))
        if worse.any():
            trial[worse] = here[worse]
            new = NewtonStep._make(
                np.where(worse, old.T, part.T).T for old, part in zip(at, new, strict=True)
            )
        here, at, stride = trial, new, np.where(worse, stride / 2, _longest_stride(trial, new.step))
    if exact:
        # Under a heavy tail, curvature vanishes faster than the gain, and steps stall short of the floor.
        stalled = (
            ~converged
            & np.isfinite(value)
            & (gain < STALLED_GAIN)
            & (np.abs(x).max(axis=1, initial=0) > FAR_OUT)
        )
        converged[stalled] = drifting[stalled] = True
    return Optimum(x, value, converged, drifting, floor)


def _longest_stride(x: Array, step: Array) -> Array:
    """The share of each step to try first, so that no entry leaps where the curvature says nothing."""
    return np.asarray(1 / (np.abs(step) / (2 + np.abs(x) / 2)).max(axis=1, initial=1))
