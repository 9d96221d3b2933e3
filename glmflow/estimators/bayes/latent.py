"""Coefficients that are normal with an unknown spread: a factor's effects, or a smooth's curved part.

They are non-centred, u = L z with z standard normal. Where the data pin an effect down, z and L would then
trade off along a narrow curve. So the sampler moves z's distance from its conditional mean, in conditional
standard deviations, under a fixed quadratic approximation of the log-likelihood. The Jacobian is included,
so a poor approximation costs time and never accuracy. Papaspiliopoulos, Roberts & Sköld (2007), Statistical
Science 22, section 4; Tan (2021), Journal of the Royal Statistical Society B 83.

`by_x` is the derivative of the log posterior by x.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from math import exp
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.penalties import typical_sizes
from glmflow.engine.random_effect import RandomEffect
from glmflow.estimators.bayes.spreads import Entries, by_spread, cholesky_entries


class Effects(NamedTuple):
    """A latent term at one point of the sampler's space.

    `backpropagate(score, gradient)` takes the (rows,) scores for the mean's predictor, writes the term's part
    of `gradient`, and returns the log density of its offsets, with the Jacobian. A term that follows those
    before it adds to `score` what they do through it.
    """

    cholesky: list[float]  # the entries of L
    u: Array  # (levels,) or (levels, effects)
    zu: Array  # (rows,): Z u, which the term adds to the mean's predictor
    backpropagate: Callable[[Array, Array], float]


class Latent(ABC):
    """`spread` and `offsets` are its places in the sampler's vector; `slots` its spread's in a fit.

    The approximation of the log-likelihood is score * u - information * u^2 / 2.
    """

    follows_others = False  # whether its conditional mean moves with the rest of the predictor
    sigma: int | None = None  # the place of a normal model's log sigma in the sampler's vector

    def __init__(self, entries: Entries, levels: int, slots: range, sizes: Array) -> None:
        self.entries = entries
        self.levels = levels
        self.slots = slots
        self.sizes = sizes  # of what an effect of 1 adds to the predictor
        self.spread = self.offsets = slice(0)
        self.score = np.zeros(0)
        self.information = np.zeros(0)

    @property
    def size(self) -> int:
        return self.levels * len(self.sizes)

    def starting_spread(self, sd: float) -> list[float]:
        """For independent effects, that each add this `sd` to the predictor."""
        sds = sd / np.where(self.sizes > 0, self.sizes, 1)
        return [np.log(sds[k]) if k == j else 0 for k, j in self.entries]

    @abstractmethod
    def effects_at(self, theta: Array, etas: list[Array]) -> Effects:
        """The term at the sampler's vector `theta`. `etas` are the predictors, with the terms before it."""

    def expand_about(self, etas: list[Array]) -> None:  # noqa: B027 (most terms take no notice of the others)
        """Before `approximate`: the predictors there, as `effects_at` was given them."""

    @abstractmethod
    def approximate(self, theta: Array, u: Array, score: Array, information: Array) -> None:
        """Expand the log-likelihood about `u`, from (rows,) derivatives. `theta` gets the offsets of `u`."""


class ScalarEffects(Latent):
    """One effect for each level, so that every matrix is diagonal."""

    @abstractmethod
    def z_times(self, u: Array) -> Array:
        """Z u: (rows,) from (levels,)."""

    @abstractmethod
    def summed(self, by_row: Array, power: int = 1) -> Array:
        """For each level, the sum of `by_row` times a power of its column."""

    def sds_at(self, theta: Array) -> tuple[list[float], Array | float, Array]:
        """The spreads, the effects' sd, and the slopes (spreads, levels) of its logarithm by theirs."""
        sd = exp(theta[self.spread.start])
        return [sd], sd, self._ones

    @cached_property
    def _ones(self) -> Array:
        return np.ones((1, self.levels))

    def effects_at(self, theta: Array, etas: list[Array]) -> Effects:
        spreads, sd, slopes = self.sds_at(theta)
        variance = 1 / (1 + sd * sd * self.information)
        root = np.sqrt(variance)
        mean = sd * self.score * variance
        z = mean + root * theta[self.offsets]
        u = sd * z

        def backpropagate(score: Array, gradient: Array) -> float:
            by_u = self.summed(score)
            by_z = sd * by_u - z
            gradient[self.offsets] = by_z * root
            # The log of the sd scales u, and moves the conditional mean and variance of z.
            through_variance = (variance - 1) * (by_z * (mean + z) + 1)
            gradient[self.spread] = slopes.dot(by_u * u + by_z * mean + through_variance)
            log_jacobian = np.add.reduce(np.log(root))
            return float(log_jacobian - z.dot(z) / 2)

        return Effects(spreads, u, self.z_times(u), backpropagate)

    def approximate(self, theta: Array, u: Array, score: Array, information: Array) -> None:
        self.information = self.summed(information, 2)
        self.score = self.summed(score) + self.information * u
        sd = self.sds_at(theta)[1]
        precision = 1 + sd**2 * self.information
        conditional_mean = sd * self.score / precision
        theta[self.offsets] = (u / sd - conditional_mean) * np.sqrt(precision)


class SmoothEffects(ScalarEffects):
    """Penalised coefficients, with a spread for each of the penalties that share them.

    `columns` is (coefficients, rows), and `weights` is (penalties, coefficients).
    """

    def __init__(self, columns: Array, weights: Array, slots: range) -> None:
        entries = [(j, j) for j in range(len(weights))]
        super().__init__(entries, len(columns), slots, typical_sizes(weights, columns))
        self.columns = columns
        self.weights = weights

    @property
    def size(self) -> int:
        return self.levels

    def sds_at(self, theta: Array) -> tuple[list[float], Array, Array]:
        spreads = [exp(value) for value in theta[self.spread].tolist()]
        precisions = self.weights / np.square(spreads)[:, None]
        total = np.add.reduce(precisions)
        return spreads, total**-0.5, precisions / total

    def z_times(self, u: Array) -> Array:
        return np.asarray(u.dot(self.columns))

    def summed(self, by_row: Array, power: int = 1) -> Array:
        return np.asarray((self.columns if power == 1 else self.columns**power).dot(by_row))


class OneEffect(ScalarEffects):
    """A random intercept, or a random slope alone."""

    def __init__(self, effect: RandomEffect, slots: slice) -> None:
        super().__init__([(0, 0)], effect.levels, range(slots.start, slots.stop), _sizes(effect))
        self.codes = effect.codes
        self.column = None if (effect.columns == 1).all() else effect.columns[0]

    def z_times(self, u: Array) -> Array:
        return u.take(self.codes) if self.column is None else u.take(self.codes) * self.column

    def summed(self, by_row: Array, power: int = 1) -> Array:
        if self.column is not None:
            by_row = by_row * self.column**power
        return np.asarray(np.bincount(self.codes, by_row, self.levels), float)

    def absorbed(self, theta: Array, codes: Index, information: Array) -> Array:
        """The share of each row's information about the intercepts of `codes` that these take up."""
        cells = np.unique(codes * self.levels + self.codes, return_inverse=True)[1]
        precision = self.summed(information) + exp(-2 * theta[self.spread.start])
        return np.asarray(np.bincount(cells, information)[cells] / precision[self.codes])


class SeveralEffects(Latent):
    """Each level has a small matrix of its own. Effects are (levels, effects, 1)."""

    def __init__(self, effect: RandomEffect, slots: slice) -> None:
        super().__init__(entries_of(effect), effect.levels, range(slots.start, slots.stop), _sizes(effect))
        self.effect = effect
        count = len(effect.columns)
        self.cells = effect.codes * count + np.arange(count)[:, None]
        self.identity = np.eye(count)
        self.upper_half = np.tri(count).T - self.identity / 2

    def _summed(self, by_row: Array) -> Array:
        """Z' by_row, as (levels, effects, 1)."""
        sums = np.bincount(self.cells.ravel(), (self.effect.columns * by_row).ravel(), self.size)
        return np.asarray(sums, float).reshape(self.levels, -1, 1)

    def _conditional(self, theta: Array) -> tuple[list[float], Array, Array, Array]:
        """The factor's entries, the factor, a root of z's covariance, and z's mean in that root's terms."""
        entries = cholesky_entries(theta[self.spread].tolist(), self.entries)
        factor = self.effect.factor(np.array(entries))
        precision = self.identity + factor.T @ self.information @ factor
        # A lower triangle, like the factor: any other root would turn the effects with the correlations.
        root = np.linalg.cholesky(np.linalg.inv(precision))
        centre = (factor @ root).mT @ self.score
        return entries, factor, root, centre

    def effects_at(self, theta: Array, etas: list[Array]) -> Effects:
        entries, factor, root, centre = self._conditional(theta)
        offsets = theta[self.offsets].reshape(centre.shape)
        z = root @ (centre + offsets)
        u = z[..., 0].dot(factor.T)

        def backpropagate(score: Array, gradient: Array) -> float:
            by_u = self._summed(score)
            by_offset = root.mT @ (factor.T @ by_u - z)
            gradient[self.offsets] = by_offset.ravel()
            inner = (offsets * self.upper_half + centre) * by_offset.mT
            by_precision = root @ (inner + inner.mT + self.identity) @ root.mT
            by_factor = by_u * z.mT + self.score * (root @ by_offset).mT
            by_factor = np.add.reduce(by_factor - self.information @ factor @ by_precision)
            slopes = by_factor[self.effect.entries].tolist()
            gradient[self.spread] = by_spread(theta[self.spread].tolist(), self.entries, entries, slopes)
            log_jacobian = np.log(root.diagonal(0, 1, 2)).sum()
            return float(log_jacobian - np.vdot(z, z) / 2)

        zu = np.add.reduce(u.take(self.cells) * self.effect.columns)
        return Effects(entries, u, zu, backpropagate)

    def approximate(self, theta: Array, u: Array, score: Array, information: Array) -> None:
        self.information = np.dstack([self._summed(information * column) for column in self.effect.columns])
        u = u.reshape(self.levels, -1, 1)
        self.score = self._summed(score) + self.information @ u
        _, factor, root, centre = self._conditional(theta)
        theta[self.offsets] = (np.linalg.solve(factor @ root, u) - centre).ravel()


def group_effects(effect: RandomEffect, slots: slice) -> Latent:
    if effect.correlation:
        from glmflow.estimators.bayes.correlated import CorrelatedEffects

        return CorrelatedEffects(effect, slots)
    return (OneEffect if len(effect.columns) == 1 else SeveralEffects)(effect, slots)


def entries_of(effect: RandomEffect) -> Entries:
    """The (row, column) of each free entry of the effect's Cholesky factor."""
    return list(zip(*(index.tolist() for index in effect.entries), strict=True))


def _sizes(effect: RandomEffect) -> Array:
    return np.asarray(np.sqrt(np.mean(effect.columns**2, axis=1)))
