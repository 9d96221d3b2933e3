"""The method of Levenberg and Marquardt, for a whole batch at once. It knows nothing of what it maximises.

A nonlinear mean has no natural unit for its coefficients, and its likelihood has long, curved ridges, where a
line search along Newton's direction crawls. Damping the step needs no unit, and turns it along the ridge:
Marquardt (1963), SIAM Journal on Applied Mathematics 11, 431-441. Coefficients in which the mean is linear
are not damped, and are solved for again before a step is refused, which is the variable projection of
Golub & Pereyra (1973), SIAM Journal on Numerical Analysis 10, 413-432.
"""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import diagonals, finite_or_zero, inverse_root, solve
from glmflow.engine.objective import Evaluate

LEAST_DAMPING = 1e-4  # after a step is first refused; less would only repeat Newton's
MOST_DAMPING = 1e9  # a member gives up here
RELIEF = 6  # divides the damping after a step that gains
IDLE_STEPS = 3  # so many steps that gain under the tolerance end a search
ROUNDING_GAIN = 1e-5  # under this, rounding or quadrature can make a good step look like a loss


class Search(NamedTuple):
    """Each member's last accepted point. One that has `stopped` could gain no more."""

    x: Array
    value: Array  # -inf where the objective had none at the start
    gradient: Array
    negative_hessian: Array
    decrement: Array  # what a full Newton step should still gain
    stopped: Mask

    def take(self, members: Index | Mask) -> "Search":
        return Search._make(part[members] for part in self)

    def put(self, members: Index | Mask, other: "Search") -> None:
        for own, given in zip(self, other, strict=True):
            own[members] = given


def levenberg_marquardt(
    evaluate: Evaluate,
    start: Array,
    masks: Mask,
    *,
    linear: Mask,
    tolerance: float,
    most_steps: int,
    longest: Array | float = np.inf,
) -> Search:
    """Maximise over the `masks` (members, size) from `start`.

    `linear` (size,) marks the coefficients that one Newton step all but solves, given the others. No step
    moves a coefficient by more than its `longest`.
    """

    def at(x: Array, members: Index) -> Search:
        value, gradient, hessian = evaluate(x, members)
        is_finite = np.isfinite(value + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))
        gradient, hessian = finite_or_zero(gradient), finite_or_zero(hessian)
        decrement = np.vecdot(_newton_step(hessian, gradient, masks[members]), gradient) / 2
        value = np.where(is_finite, value, -np.inf)
        return Search(x, value, gradient, hessian, decrement, is_finite & (decrement < tolerance))

    best = at(start.copy(), np.arange(len(start)))
    damping = np.zeros(len(start))
    growth = np.full(len(start), 2.0)
    step_size = np.ones(len(start))  # halved where the objective has no value, as outside a mean's range
    idle = np.zeros(len(start), np.intp)
    for _ in range(most_steps):
        members = np.flatnonzero(~best.stopped & np.isfinite(best.value))
        if not len(members):
            break
        old = best.take(members)
        step = _damped_step(old, masks[members], linear, damping[members])
        step *= (step_size[members] / np.maximum(damping[members], 1))[:, None]  # the linear part's too
        step /= (np.abs(step) / longest).max(axis=1, initial=1, keepdims=True)
        trial = at(old.x + step, members)
        lost = np.flatnonzero(~_gains(old, trial) & np.isfinite(trial.value) & linear.any())
        if len(lost):
            own = masks[members[lost]] & linear
            projection = _newton_step(trial.negative_hessian[lost], trial.gradient[lost], own)
            trial.put(lost, at(trial.x[lost] + projection, members[lost]))
        moved = _gains(old, trial)
        best.put(members[moved], trial.take(moved))
        is_outside = ~np.isfinite(trial.value)
        step_size[members] = np.where(
            is_outside, step_size[members] / 2, np.minimum(2 * step_size[members], 1)
        )
        raised = np.maximum(damping[members] * growth[members], LEAST_DAMPING)
        damping[members] = np.where(moved, damping[members] / RELIEF, raised)
        growth[members] = np.where(moved | is_outside, 2, 2 * growth[members])
        idle[members] += moved & (trial.value - old.value < tolerance)
        best.stopped[members] |= (damping[members] > MOST_DAMPING) | (idle[members] >= IDLE_STEPS)
    return best


def _newton_step(negative_hessian: Array, gradient: Array, masks: Mask) -> Array:
    return solve(inverse_root(negative_hessian, masks)[0], gradient)


def _damped_step(point: Search, masks: Mask, linear: Mask, damping: Array) -> Array:
    """Each coefficient is damped in proportion to the information that the linear ones leave it."""
    hessian = point.negative_hessian.copy()
    if damping.any():
        explained = hessian @ inverse_root(hessian, masks & linear)[0]
        whole = np.abs(diagonals(hessian))
        left = np.maximum(np.abs(diagonals(hessian) - np.vecdot(explained, explained)), 1e-14 * whole)
        diagonals(hessian)[:] += damping[:, None] * left * ~linear
    return _newton_step(hessian, point.gradient, masks)


def _gains(old: Search, trial: Search) -> Mask:
    change = trial.value - old.value
    is_nearer = (old.decrement < ROUNDING_GAIN) & (trial.decrement < old.decrement / 2)
    return np.asarray((change > 0) | (is_nearer & (change > -ROUNDING_GAIN)))
