"""The damped Newton method, for a whole batch at once. It knows nothing of what it maximises.

Every search in the engine runs the one loop of `iterate`: the coefficients of a GLM, PIRLS, the marginal
likelihood of a mixed model, and the smoothing parameters of a GAM. See docs/methods/algorithms.md.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.line_search import STEP_HALVING, LineSearch
from glmflow.engine.newton_step import NewtonStep

MAX_EVALUATIONS = 300  # a fit that runs to a limit needs about 30; more only delays a failure
SMALL_STEP = 3e-3  # a longer step that gains nothing is a drift to infinity, however flat the objective
STALLED_GAIN = 1e-5  # a search that rounding stops this near the maximum has reached it
FAR_OUT = 1e3  # no finite maximum lies so far from zero, in entries for which 1 is a large change

# The step at `x`, which has a row for each of the given members: those that are still running.
StepAt = Callable[[Array, Index], NewtonStep]


class Iterate(NamedTuple):
    """Each member's last accepted point, and Newton's step from there."""

    x: Array
    step: NewtonStep
    converged: Mask


class Optimum(NamedTuple):
    """Where each member stopped. `drifting` ones had stopped gaining, but not moving: a sign of a limit."""

    x: Array
    value: Array  # -inf where the objective had none at the start
    converged: Mask
    drifting: Mask
    resolution: Array  # that of the last `NewtonStep`

    def take(self, members: Index | Mask) -> "Optimum":
        return Optimum._make(part[members] for part in self)

    def put(self, members: Index, other: "Optimum") -> None:
        for own, given in zip(self, other, strict=True):
            own[members] = given


def damped_newton(
    step_at: StepAt,
    start: Array,
    tolerance: float = 1e-6,
    *,
    exact_hessian: bool = False,
    max_evaluations: int = MAX_EVALUATIONS,
) -> Optimum:
    """Maximise from `start` (members, size), whose entries must be scaled so that 1 is a large change.

    A member has converged when its step is small and its decrement under `tolerance`; it still takes that
    step. An `exact_hessian` converges quadratically, so the decrement after the step is judged instead.
    """

    def has_converged(step: NewtonStep, _: Index) -> Mask:
        length = step.length
        remaining = step.decrement * np.minimum(10 * length, 1) ** 2 if exact_hessian else step.decrement
        return (step.decrement < step.resolution) | ((length < SMALL_STEP) & (remaining < tolerance))

    first = step_at(start, np.arange(len(start)))
    x, step, converged = iterate(
        step_at, start, first, has_converged=has_converged, max_evaluations=max_evaluations
    )
    settled = converged & (step.length < SMALL_STEP)
    drifting = converged & ~settled
    value = np.where(step.is_finite, step.value, -np.inf)
    value[settled] += step.decrement[settled]
    x = np.where(settled[:, None], x + step.direction, x)
    if exact_hessian and not converged.all():
        # Under a heavy tail the Hessian vanishes faster than the decrement, and steps stall before the limit.
        far_out = np.abs(x).max(axis=1, initial=0) > FAR_OUT
        stalled = ~converged & np.isfinite(value) & (step.decrement < STALLED_GAIN) & far_out
        converged |= stalled
        drifting |= stalled
    return Optimum(x, value, converged, drifting, step.resolution)


def iterate(
    step_at: StepAt,
    x: Array,
    step: NewtonStep,
    *,
    has_converged: Callable[[NewtonStep, Index], Mask],
    line_search: LineSearch = STEP_HALVING,
    max_evaluations: int = MAX_EVALUATIONS,
) -> Iterate:
    """Newton's iterations from `x` (members, size), at which `step` has been found.

    Each round evaluates one trial point for every running member. One whose trial is accepted goes on in a
    new direction, while another backtracks along its old one, so no member waits for another's line search.
    """
    members = np.arange(len(x))
    moved = step.is_finite  # who has a new direction; one without a value keeps a step size of zero
    step_size = np.zeros(len(x))
    result: Iterate | None = None
    for evaluations in range(max_evaluations + 1):
        converged = has_converged(step, members) & step.is_finite
        if result is None and converged.all():
            return Iterate(x, step, converged)
        step_size = step_size * line_search.backtrack
        if moved.any():
            step_size = np.where(moved, line_search.first_step_size(x, step), step_size)
        running = ~converged & (step_size > line_search.min_step_size)
        if evaluations == max_evaluations or not running.any():
            break
        if not running.all():
            result = _recorded(result, members, Iterate(x, step, converged))
            members, x, step_size = members[running], x[running], step_size[running]
            step = step.take(running)

        trial_x = x + step_size[:, None] * step.direction
        trial = step_at(trial_x, members)
        moved = line_search.accepts(step.value, step.decrement, trial)
        if moved.all():
            x, step = trial_x, trial
        else:
            x = np.where(moved[:, None], trial_x, x)
            step = step.where(moved, trial)
    return _recorded(result, members, Iterate(x, step, converged))


def _recorded(result: Iterate | None, members: Index, current: Iterate) -> Iterate:
    """`result`, which holds the whole batch, with the rows of `members` brought up to date."""
    if result is None:  # no member has stopped before, so `current` is the whole batch
        return Iterate(current.x.copy(), current.step.take(members), current.converged)
    result.x[members] = current.x
    result.step.put(members, current.step)
    result.converged[members] = current.converged
    return result
