"""Refit a wide model with one coefficient held, by L-BFGS, so that no member forms a Hessian of its own.

The whole model's covariance is the first guess at each inverse Hessian. Nocedal & Wright (2006), Numerical
Optimization, algorithm 7.4.
"""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask, chunks
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.newton import iterate
from glmflow.engine.newton_step import NewtonStep
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem

TOLERANCE = 1e-5  # of the decrement, which is then added
MAX_EVALUATIONS = 60  # a sound search takes under ten
MEMBERS_AT_ONCE = 256  # more would share each product with the covariance, and cost memory


def fit_held(problem: Problem, batch: Batch, slots: Index, covariance: Array) -> Fits:
    """From `batch.start`, without errors. Each member holds one of `slots`, and all that `covariance` lacks.

    The likelihood must have one maximum. A member that has not converged holds a start for another search.
    """
    assert batch.start is not None
    objective = Objective(problem, batch)
    start = np.where(batch.masks, batch.start, batch.fixed_values())
    fits = replace(Fits.blank(len(batch), problem.size, roots=False), masks=batch.masks)
    fits.variances[:] = np.nan
    with np.errstate(all="ignore"):
        for members in chunks(np.arange(len(batch)), MEMBERS_AT_ONCE):
            search = _Search(objective, members, slots[members], covariance)
            x, step, converged = iterate(
                search.step_at,
                start[members],
                search.step_at(start[members], np.arange(len(members))),
                has_converged=search.has_converged,
                max_evaluations=MAX_EVALUATIONS,
            )
            fits.coefficients[members] = np.where(converged[:, None], x + step.direction, x)
            fits.loglik[members] = step.value + step.decrement
            fits.endings[members] = np.where(converged, Ending.CONVERGED, Ending.NOT_CONVERGED)
    return fits


class _Search:
    """Every two consecutive trials, kept or not, show the curvature between them."""

    def __init__(self, objective: Objective, members: Index, slots: Index, covariance: Array) -> None:
        self.objective = objective
        self.members = members
        self.slots = slots
        self.covariance = covariance
        self._masks = objective.batch.masks[members]
        self._x, self._gradient = np.full((2, *self._masks.shape), np.nan)
        self._running = np.arange(len(members))
        self._pairs: list[tuple[Array, Array, Array]] = []  # of those running: move, fall, 1 / curvature

    def has_converged(self, step: NewtonStep, _: Index) -> Mask:
        return np.asarray(step.decrement < TOLERANCE * self.objective.scale)

    def step_at(self, x: Array, running: Index) -> NewtonStep:
        value, gradient = self.objective.value_and_gradient(x, self.members[running])
        gradient *= self._masks[running]
        self._remember(x, gradient, running)
        direction, shares = gradient.copy(), []
        for move, fall, inverse in reversed(self._pairs):
            shares.append(inverse * np.vecdot(move, direction))
            direction -= shares[-1][:, None] * fall
        direction = self._first_guess(direction, running)
        for (move, fall, inverse), share in zip(self._pairs, reversed(shares), strict=True):
            direction += (share - inverse * np.vecdot(fall, direction))[:, None] * move
        return NewtonStep(value, direction, np.vecdot(direction, gradient) / 2, np.zeros(len(x)))

    def _remember(self, x: Array, gradient: Array, running: Index) -> None:
        if len(running) < len(self._running):
            kept = np.isin(self._running, running)
            self._pairs = [(move[kept], fall[kept], inverse[kept]) for move, fall, inverse in self._pairs]
            self._running = running
        move, fall = x - self._x[running], self._gradient[running] - gradient
        curvature = np.vecdot(move, fall)
        is_sound = np.isfinite(curvature) & (curvature > 0)
        if is_sound.any():
            move[~is_sound] = fall[~is_sound] = 0
            self._pairs.append((move, fall, np.where(is_sound, 1 / curvature, 0)))
        self._x[running], self._gradient[running] = x, gradient

    def _first_guess(self, vectors: Array, running: Index) -> Array:
        """The covariance, given each member's held coefficient, times its vector."""
        slots, places = self.slots[running], np.arange(len(running))
        products = vectors @ self.covariance
        ratios = products[places, slots] / self.covariance[slots, slots]
        return np.asarray((products - ratios[:, None] * self.covariance[slots]) * self._masks[running])
