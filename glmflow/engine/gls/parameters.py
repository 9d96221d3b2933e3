"""The working parameters z of V: without bounds, and scaled so that a change of 1 is large."""

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.linalg import inverse_root, solve
from glmflow.engine.penalties import covered, typical_sizes, weights_over
from glmflow.engine.problem import Problem
from glmflow.engine.reparameterisation import can_centre, scaling

INSIDE = 0.03  # of a sine's quarter turn, or of a sinh: a bound is stationary, so no search starts on one


class VarianceParameters:
    """z holds the coefficients after the mean's, and then the standard deviation of each smooth's penalty.

    A standard deviation is a multiple of sinh(z): a log scale, but for a zero that Newton's method can reach.
    The structure's t is a multiple of sin(z), which makes its bounds ordinary points in the same way.
    `unit` is a rough sd of the residuals.
    """

    def __init__(self, problem: Problem, masks: Mask, smooths: Mask, unit: float) -> None:
        assert problem.correlation is not None
        self.problem = problem
        self.unit = unit
        self.first = problem.mean.slots.stop
        self.reported = problem.size - self.first
        self.size = self.reported + len(problem.penalties)
        self.spread = slice(len(problem.predictors[1].columns))
        self.t = slice(self.reported - problem.correlation.size, self.reported)
        self.effects = slice(self.spread.stop, self.t.start)
        self.smooths = slice(self.reported, self.size)
        low, high = problem.correlation.structure.bounds
        self._middle, self._half = (low + high) / 2, (high - low) / 2

        spread, free = problem.predictors[1], np.all(masks, axis=0)
        self.to_natural = np.eye(self.size)
        if len(spread.columns):
            everything = np.arange(len(spread.columns))
            self.to_natural[self.spread, self.spread] = scaling(spread, everything, can_centre(spread, free))
        self.knees = np.zeros(self.size)  # the sd, in units, at which a sinh turns from straight to a log
        self.scales = np.zeros(self.size, bool)  # those at whose zero a covariance is singular
        self.independent = np.zeros(self.size)  # of independent random effects, with an sd of one unit
        for effect, slots in zip(problem.random, problem.random_slots, strict=True):
            own, covariance = self.of(slots), effect.covariance
            whitening = covariance.whitening(effect.columns, all_free=bool(free[slots].all()))
            self.to_natural[own, own] = covariance.unwhitening(whitening, unit)
            self.knees[own] = np.sqrt(effect.levels / len(problem.y)) * effect.in_units
            self.scales[own], self.independent[own] = covariance.scales, covariance.start(1)
        penalised = covered(problem.penalties)
        weights = weights_over(problem.penalties, penalised)
        in_use = smooths.any(axis=0) @ weights > 0
        self.curved, self.penalty_weights = penalised[in_use], weights[:, in_use]
        sizes = typical_sizes(weights, problem.mean.columns.values[penalised])
        self.to_natural[self.smooths, self.smooths] = np.diag(unit / sizes)
        self.knees[self.smooths] = len(problem.y) ** -0.5
        self.scales[self.smooths] = True
        self.are_sds = self.knees > 0

    def of(self, slots: slice) -> slice:
        """The place in z of some coefficients."""
        return slice(slots.start - self.first, slots.stop - self.first)

    def natural(self, z: Array) -> Array:
        """(..., size), in the units of the problem's coefficients."""
        values = z.copy()
        values[..., self.are_sds] = self.knees[self.are_sds] * np.sinh(z[..., self.are_sds])
        values[..., self.t] = self._middle + self._half * np.sin(z[..., self.t] / self._half)
        return values @ self.to_natural.T

    def working(self, natural: Array) -> Array:
        z = np.asarray(natural @ np.linalg.inv(self.to_natural).T)
        z[..., self.are_sds] = np.arcsinh(z[..., self.are_sds] / self.knees[self.are_sds])
        z[..., self.t] = self.working_t(z[..., self.t])
        return z

    def working_t(self, t: Array) -> Array:
        return np.asarray(self._half * np.arcsin(np.clip((t - self._middle) / self._half, -1, 1)))

    def coefficients(self, natural: Array) -> Array:
        """(..., the problem's size), with zeros for the mean."""
        x = np.zeros((*natural.shape[:-1], self.problem.size))
        x[..., self.first :] = natural[..., : self.reported]
        return x

    def with_sds(self, z: Array, of_effects: float, of_smooths: float) -> Array:
        """With independent random effects, and curves, of these sizes in units."""
        z = z.copy()
        z[:, self.effects] = self.independent[self.effects]
        sds = self.independent * of_effects
        sds[self.smooths] = of_smooths
        return np.where(self.are_sds, np.arcsinh(sds / np.where(self.are_sds, self.knees, 1)), z)

    def with_even_spread(self, z: Array, free: Mask, log_sd: float) -> Array:
        """With the `free` coefficients of the dispersion as near as they can bring it to `log_sd`."""
        own = self.spread
        columns = self.to_natural[own, own].T @ self.problem.predictors[1].columns.values
        gram = columns @ columns.T
        held = np.where(free[:, own], 0, z[:, own])
        z = z.copy()
        z[:, own] = held + solve(
            inverse_root(gram[None], free[:, own])[0], log_sd * columns.sum(1) - held @ gram
        )
        return z

    def inside(self, z: Array) -> Array:
        """`z`, moved off any bound."""
        z = np.where(self.scales & (np.abs(z) < 10 * INSIDE), 10 * INSIDE, z)
        furthest = self._half * np.pi / 2 * (1 - INSIDE)
        z[..., self.t] = np.clip(z[..., self.t], -furthest, furthest)
        return z

    def rescaled(self, z: Array, factor: Array) -> Array:
        """The parameters of V times the square of each member's `factor`."""
        natural = self.natural(z)
        columns = self.problem.predictors[1].columns
        natural[:, self.are_sds] *= factor[:, None]
        natural[:, columns.intercept] += np.log(factor)
        rescaled = self.working(natural)
        rescaled[:, self.t] = z[:, self.t]
        return rescaled
