"""Effects that are correlated in time, in space or on a tree, as the sampler moves them.

At the posterior's mode there is a basis in which both their prior and the likelihood's quadratic
approximation are diagonal. Each coordinate is treated there as `latent` treats an independent effect, with
the prior variance that it has at the present t. The prior itself is the exact one.

Such effects can take all the scatter, and then must follow every move of the coefficients and of sigma. So
their conditional mean and variance do.
"""

from math import exp

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.covariance import CorrelatedCovariance
from glmflow.engine.mixed.precisions import precision_at
from glmflow.engine.random_effect import RandomEffect
from glmflow.estimators.bayes.latent import Effects, Latent

KNOTS = 15  # values of t between which the coordinates' variances are interpolated
LEAST_VARIANCE = 1e-9  # of a direction of R, which may be singular
STEP = 1e-6  # of the difference that gives t's slope


class CorrelatedEffects(Latent):
    """Its spread is the log of the sd and, if there is a t, the unbounded form of its `prior_scale`."""

    follows_others = True

    def __init__(self, effect: RandomEffect, slots: slice) -> None:
        assert isinstance(effect.covariance, CorrelatedCovariance)
        self.covariance = effect.covariance
        self.correlation = effect.covariance.correlation
        entries = [(0, 0)] * effect.covariance.size
        super().__init__(entries, effect.levels, range(slots.start, slots.stop), np.ones(1))
        self.codes = effect.codes
        self.has_t = effect.covariance.size > 1
        self.stacks = self.correlation.stacks
        self._before = self._row_information = np.zeros(len(effect.codes))
        self._log_sigma = 0.0
        self.bases: list[Array] = []
        first, last = self.correlation.grid(2)
        low, high = self.correlation.bounds
        self.knots = np.linspace(max(first - 1, low), min(last + 1, high), KNOTS)
        self.log_sds = np.zeros((KNOTS, self.levels))

    def starting_spread(self, sd: float) -> list[float]:
        if not self.has_t:
            return [np.log(sd)]
        scale = self.correlation.prior_scale
        value = scale.of(np.array(self.correlation.start))
        odds = (value - scale.low) / (scale.high - value if np.isfinite(scale.high) else 1)
        return [np.log(sd), np.log(odds).item()]

    def _t(self, s: float) -> float:
        scale = self.correlation.prior_scale
        value = scale.low + (exp(s) if np.isinf(scale.high) else (scale.high - scale.low) / (1 + exp(-s)))
        return float(np.clip(scale.t_at(np.array(value)), *self.correlation.bounds))

    def _times(self, matrices: list[Array], values: Array, *, transposed: bool = False) -> Array:
        result = np.empty(self.levels)
        for stack, own in zip(self.stacks, matrices, strict=True):
            result[stack] = np.vecmat(values[stack], own) if transposed else np.matvec(own, values[stack])
        return result

    def _log_sds(self, t: float) -> tuple[Array, Array]:
        """Of the coordinates, where the effects' sd is 1; and their slopes by t."""
        knots = self.knots
        k = int(np.clip(np.searchsorted(knots, t) - 1, 0, KNOTS - 2))
        slopes = (self.log_sds[k + 1] - self.log_sds[k]) / (knots[1] - knots[0])
        within = min(max(t, knots[0]), knots[-1])
        return self.log_sds[k] + (within - knots[k]) * slopes, slopes * (within == t)

    def _by_level(self, values: Array) -> Array:
        return np.asarray(np.bincount(self.codes, values, self.levels), float)

    def expand_about(self, etas: list[Array]) -> None:
        self._before = etas[0]
        self._log_sigma = 0.0 if self.sigma is None else etas[1].item()

    def effects_at(self, theta: Array, etas: list[Array]) -> Effects:
        sd = exp(theta[self.spread.start])
        s = theta[self.spread.stop - 1]
        t = self._t(s) if self.has_t else 0.0
        log_sds, log_sd_slopes = self._log_sds(t)
        sds = sd * np.exp(log_sds)
        sharpness = 1 if self.sigma is None else exp(2 * (self._log_sigma - theta[self.sigma]))
        shrinkage = 1 / (1 + sds * sds * sharpness * self.information)
        roots = sds * np.sqrt(shrinkage)
        moved = self._by_level(self._row_information * (etas[0] - self._before))
        variances = roots * roots * sharpness
        means = variances * (self.score - self._times(self.bases, moved, transposed=True))
        coordinates = means + roots * theta[self.offsets]
        b = self._times(self.bases, coordinates)

        def backpropagate(score: Array, gradient: Array) -> float:
            by_b = self._by_level(score)
            if self.has_t:
                precision, u = precision_at(self.correlation, np.array([t])), (b / sd)[None, None]
                prior_times_u = precision.times(u)[0, 0]
                penalty, log_determinant = prior_times_u @ u[0, 0], precision.log_determinant[0]
                by_coordinates = self._times(self.bases, by_b - prior_times_u / sd, transposed=True)
            else:
                penalty, log_determinant = coordinates @ coordinates / sd**2, 0
                by_coordinates = self._times(self.bases, by_b, transposed=True) - coordinates / sd**2
            gradient[self.offsets] = by_coordinates * roots
            score -= self._row_information * self._times(self.bases, by_coordinates * variances).take(
                self.codes
            )
            if self.sigma is not None:
                of_roots = (1 - shrinkage) @ (by_coordinates * (coordinates - means) + 1)
                gradient[self.sigma] += of_roots - 2 * by_coordinates @ (means * shrinkage)
            by_log_sds = shrinkage * (by_coordinates * (coordinates + means) + 1)
            gradient[self.spread.start] = by_log_sds.sum() - self.levels + penalty
            if self.has_t:
                of_prior = precision.log_determinant_slope[0] - np.vdot(precision.slope_times(u), u)
                t_slope = (self._t(s + STEP) - t) / STEP
                gradient[self.spread.stop - 1] = (by_log_sds @ log_sd_slopes + of_prior / 2) * t_slope
            return float(np.log(roots / sd).sum() + (log_determinant - penalty) / 2)

        spread = self.covariance.with_t(np.full(self.covariance.size, sd), t)
        return Effects(spread.tolist(), b, b.take(self.codes), backpropagate)

    def approximate(self, theta: Array, u: Array, score: Array, information: Array) -> None:
        t = self._t(theta[self.spread.stop - 1]) if self.has_t else 0.0
        self._row_information = information
        weights = np.bincount(self.codes, information, self.levels)
        self.information = np.zeros(self.levels)
        self.bases, inverses = [], []
        for stack, matrices in zip(self.stacks, self.correlation.matrices(t), strict=True):
            variances, axes = np.linalg.eigh(matrices)
            sds = np.sqrt(np.maximum(variances, LEAST_VARIANCE))[:, None]
            root = axes * sds
            self.information[stack], turn = np.linalg.eigh(root.mT * weights[stack][:, None] @ root)
            self.bases.append(root @ turn)
            inverses.append(((axes / sds) @ turn).mT)
        self.information = np.maximum(self.information, 0)
        for log_sds, knot in zip(self.log_sds, self.knots.tolist() if self.has_t else (), strict=False):
            for stack, inverse, matrices in zip(
                self.stacks, inverses, self.correlation.matrices(knot), strict=True
            ):
                log_sds[stack] = np.log(np.vecdot(inverse @ matrices + LEAST_VARIANCE * inverse, inverse)) / 2
        linear = np.bincount(self.codes, score, self.levels) + weights * u
        self.score = self._times(self.bases, linear, transposed=True)
        variances = 1 / (np.exp(-2 * (theta[self.spread.start] + self._log_sds(t)[0])) + self.information)
        theta[self.offsets] = (self._times(inverses, u) - variances * self.score) / np.sqrt(variances)
