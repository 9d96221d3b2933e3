"""The log posterior of one model and its gradient, over a vector without bounds.

Priors are keyed by slot: a fit's coefficients, then one standard deviation for each penalty. Among a random
effect's slots, the diagonal stands for the standard deviations, and the rest for the correlations.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.penalties import covered, overlapping_sets, weights_over
from glmflow.engine.problem import Predictor, Problem
from glmflow.estimators.bayes.latent import Effects, Latent, SmoothEffects, group_effects
from glmflow.estimators.bayes.priors import LogDensity, Prior


class Draws(NamedTuple):
    """Each is (draws, any). `effects` runs over the random effects, then their levels, then their columns."""

    coefficients: Array
    smooth_sds: Array
    effects: Array


class CentredPredictor(NamedTuple):
    place: slice  # of its coefficients in the sampler's vector
    columns: Array | None  # (coefficients, rows); None for a constant
    offset: Array | None


def unpenalised(problem: Problem, mask: Mask) -> Mask:
    """The predictors' coefficients that have a prior of their own."""
    free = mask & (np.arange(problem.size) < problem.fixed_size)
    for columns in problem.penalised:
        free[columns] = False
    return free


def smooth_effects(problem: Problem, mask: Mask) -> Iterator[tuple[SmoothEffects, Index]]:
    """The latent term of each set of penalties that `mask` holds, with its columns."""
    for own in overlapping_sets(problem.penalties):
        columns = covered(problem.penalties[own])
        if mask[columns].any():
            weights = weights_over(problem.penalties[own], columns)
            slots = range(problem.size + own.start, problem.size + own.stop)
            yield SmoothEffects(problem.mean.columns.values[columns], weights, slots), columns


def intercept_of(predictor: Predictor, mask: Mask) -> int | None:
    """The slot of the predictor's intercept, if `mask` holds one."""
    column = predictor.columns.intercept
    if column is None or predictor.columns.values[column, 0] != 1 or not mask[predictor.first + column]:
        return None
    return predictor.first + column


def centring(problem: Problem, mask: Mask) -> Array:
    """N such that x + N x has the intercepts and thresholds of centred columns. x - N x leads back."""
    shift = np.zeros((problem.size, problem.size))
    free = unpenalised(problem, mask)
    for predictor in problem.predictors:
        if (intercept := intercept_of(predictor, mask)) is not None:
            shift[intercept, predictor.slots] = predictor.columns.means * free[predictor.slots]
            shift[intercept, intercept] = 0
    mean = problem.mean
    shift[problem.thresholds, mean.slots] = -mean.columns.means * free[mean.slots]
    return shift


class Density:
    """The vector holds the centred coefficients, then each latent term's spread, then their offsets."""

    def __init__(self, problem: Problem, mask: Mask, priors: Mapping[int, Prior]) -> None:
        self.problem = problem
        self.mask = mask
        self.free: Index = np.flatnonzero(unpenalised(problem, mask))
        self.shift = centring(problem, mask)
        self.predictors = [self._centred(predictor) for predictor in problem.predictors]
        thresholds = self._place_of(problem.thresholds)
        self.gaps = slice(thresholds.start + 1, thresholds.stop)  # logs of the gaps keep thresholds in order
        self._ordered = self.gaps.start < self.gaps.stop
        self.smooths = list(smooth_effects(problem, mask))
        self.groups = [
            group_effects(effect, slots)
            for effect, slots in zip(problem.random, problem.random_slots, strict=True)
        ]
        self.latents: list[Latent] = [*(smooth for smooth, _ in self.smooths), *self.groups]
        self.latents.sort(key=lambda latent: latent.follows_others)
        if problem.likelihood.is_normal(problem.y) and problem.predictors[1].constant:
            for latent in self.latents:
                latent.sigma = self.predictors[1].place.start
        self.priors = [priors[slot].working_density() for slot in self.free.tolist()]
        for latent in self.latents:
            latent.spread = slice(len(self.priors), len(self.priors) + len(latent.slots))
            self.priors += _spread_priors(latent, priors)
        self.size = len(self.priors)
        for latent in sorted(self.latents, key=lambda latent: latent.size):
            latent.offsets = slice(self.size, self.size + latent.size)
            self.size = latent.offsets.stop

    def _centred(self, predictor: Predictor) -> CentredPredictor:
        place = self._place_of(predictor.slots)
        if predictor.constant:
            return CentredPredictor(place, None, None)
        slots = self.free[place]
        columns = predictor.columns.values[slots - predictor.first]
        is_centred = self.shift[:, slots].any(axis=0)
        means = is_centred * columns.mean(axis=1)
        return CentredPredictor(place, columns - means[:, None], predictor.offset)

    def _place_of(self, slots: slice) -> slice:
        """Where the unpenalised coefficients among `slots` lie in the vector."""
        first, stop = np.searchsorted(self.free, [slots.start, slots.stop]).tolist()
        return slice(first, stop)

    def in_order(self, theta: Array) -> Array:
        """With thresholds in place of the logs of their gaps."""
        if not self._ordered:
            return theta
        theta = theta.copy()
        gaps = self.gaps
        theta[..., gaps] = theta[..., gaps.start - 1, None] + np.exp(theta[..., gaps]).cumsum(axis=-1)
        return theta

    def etas(self, values: Array) -> tuple[list[Array], list[Effects]]:
        """Each predictor's values in the rows, and each latent term. `values` is a vector `in_order`."""
        etas = []
        terms = []
        for place, columns, offset in self.predictors:
            eta = values[place] if columns is None else values[place].dot(columns)
            etas.append(eta if offset is None else eta + offset)
        for latent in self.latents:
            term = latent.effects_at(values, etas)
            etas[0] += term.zu
            terms.append(term)
        return etas, terms

    def __call__(self, theta: Array) -> tuple[float, Array]:
        """Minus infinity where the density does not exist or the arithmetic overflows."""
        try:
            value, gradient = self._evaluate(theta)
        except (ArithmeticError, ValueError):  # from `math`, where numpy would give inf or NaN
            return -np.inf, np.zeros(self.size)
        return (value, gradient) if abs(value) < np.inf else (-np.inf, np.zeros(self.size))

    def _evaluate(self, theta: Array) -> tuple[float, Array]:
        problem = self.problem
        values = self.in_order(theta)
        gradient = np.zeros(self.size)
        etas, terms = self.etas(values)
        loglik, scores, _ = problem.likelihood.derivatives(problem.y, *etas)
        if problem.weights is not None:
            loglik = loglik * problem.weights
            scores = [score * problem.weights for score in scores]
        value = np.add.reduce(loglik)
        for term in reversed(terms):
            value += term.backpropagate(scores[0], gradient)
        for (place, columns, _), score in zip(self.predictors, scores, strict=True):
            gradient[place] += np.add.reduce(score) if columns is None else columns.dot(score)
        count = len(self.priors)
        slopes = []
        for prior, x in zip(self.priors, values[:count].tolist(), strict=True):
            log_prior, slope = prior(x)
            value += log_prior
            slopes.append(slope)
        gradient[:count] += slopes
        if self._ordered:
            # A gap moves every threshold above it. The logs of the gaps are also the log Jacobian.
            thresholds = slice(self.gaps.start - 1, self.gaps.stop)
            gradient[thresholds] = gradient[thresholds][::-1].cumsum()[::-1]
            gradient[self.gaps] = gradient[self.gaps] * np.exp(theta[self.gaps]) + 1
            value += theta[self.gaps].sum()
        return float(value), gradient

    def vector_of(self, x: Array) -> Array:
        """The vector for a fit's coefficients, with zeros for the latent terms."""
        theta = np.zeros(self.size)
        theta[: len(self.free)] = (x + self.shift @ x)[self.free]
        theta[self.gaps] = np.log(np.diff(theta[self.gaps.start - 1 : self.gaps.stop]))
        return theta

    def draws_of(self, thetas: Array) -> Draws:
        """The model's own parameters, from (draws, size) vectors of the sampler."""
        problem = self.problem
        x = np.zeros((len(thetas), problem.size))
        sds = np.zeros((len(thetas), len(problem.penalised)))
        x[:, self.free] = self.in_order(thetas)[:, : len(self.free)]
        x -= x @ self.shift.T
        found = self._latent_draws(thetas)
        for smooth, columns in self.smooths:
            sds[:, np.subtract(smooth.slots, problem.size)], x[:, columns] = found[smooth]
        effects = [np.zeros((len(thetas), 0))]
        for group in self.groups:
            x[:, group.slots], own = found[group]
            effects.append(own)
        return Draws(x, sds, np.hstack(effects))

    def _latent_draws(self, thetas: Array) -> dict[Latent, tuple[Array, Array]]:
        """Each term's Cholesky entries, (draws, entries), and its effects, (draws, levels * effects)."""
        count = len(thetas)
        found = {
            one: (np.empty((count, len(one.slots))), np.empty((count, one.size))) for one in self.latents
        }
        for i, theta in enumerate(thetas if found else ()):
            _, terms = self.etas(self.in_order(theta))
            for (entries, effects), term in zip(found.values(), terms, strict=True):
                entries[i], effects[i] = term.cholesky, term.u.ravel()
        return found


def _spread_priors(latent: Latent, priors: Mapping[int, Prior]) -> list[LogDensity]:
    densities = []
    for slot, (row, column) in zip(latent.slots, latent.entries, strict=True):
        if row == column:
            densities.append(priors[slot].working_density())
        else:
            densities.append(priors[slot].partial_correlation_density(len(latent.sizes), column))
    return densities
