"""Coefficients that are normal with an unknown spread: a factor's effects, or a smooth's curved part.

They are non-centred, u = L z with z standard normal. Where the data pin an effect down, z and L would then
trade off along a narrow curve. So the sampler moves z's distance from its conditional mean, in conditional
standard deviations, under a fixed quadratic stand-in for the likelihood. The Jacobian is included, so a
poor stand-in costs time and never accuracy. Papaspiliopoulos, Roberts & Sköld (2007), Statistical
Science 22, section 4; Tan (2021), Journal of the Royal Statistical Society B 83.
"""

from abc import ABC, abstractmethod
from math import cosh, exp, tanh
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.problem import RandomEffect

Factor = list[list[float]]  # the rows of a lower triangle


class Placed(NamedTuple):
    """One effect in every level, with what its gradient needs."""

    u: Array
    z: Array
    mean: Array
    gap: Array
    variance: Array
    sd: Array
    pull: Array


def cholesky_factor(spread: list[float], entries: list[tuple[int, int]]) -> Factor:
    """From log standard deviations, on the diagonal, and inverse tanhs of partial correlations, below it."""
    factor, row, left = [], [], 1.0
    for value, (k, j) in zip(spread, entries, strict=True):
        if j < k:
            row.append(left * tanh(value))
            left /= cosh(value)
        else:
            sd = exp(value)
            factor.append([sd * entry for entry in (*row, left)])
            row, left = [], 1.0
    return factor


class Latent(ABC):
    """`spread` and `offsets` are its places in the sampler's vector; `slots` its spread's in a fit."""

    def __init__(self, entries: list[tuple[int, int]], levels: int, slots: range) -> None:
        self.entries, self.slots = entries, slots
        self.shape = (entries[-1][0] + 1, levels)
        self.spread = self.offsets = slice(0)
        # The stand-in for each effect's log-likelihood is score * u - information * u^2 / 2.
        self.information, self.score = np.zeros(self.shape), np.zeros(self.shape)

    @abstractmethod
    def in_rows(self, effect: int, u: Array) -> Array:
        """What one effect adds to the mean's predictor."""

    @abstractmethod
    def summed(self, effect: int, by_row: Array, power: int = 1) -> Array:
        """For each level, the sum of `by_row` times a power of the effect's column."""

    def place(self, theta: Array) -> tuple[Factor, list[Placed]]:
        factor = cholesky_factor(theta[self.spread].tolist(), self.entries)
        offsets, placed = theta[self.offsets].reshape(self.shape), list[Placed]()
        for k, (*shared, own) in enumerate(factor):
            information, pull = self.information[k], self.score[k]
            if shared:
                base = sum(entry * earlier.z for entry, earlier in zip(shared, placed, strict=True))
                pull = pull - information * base
            variance = 1 / (1 + own * own * information)
            sd, pull = np.sqrt(variance), pull * variance
            mean, gap = own * pull, sd * offsets[k]
            z = mean + gap
            placed.append(Placed(own * z + base if shared else own * z, z, mean, gap, variance, sd, pull))
        return factor, placed

    def pull_back(
        self, theta: Array, factor: Factor, placed: list[Placed], score: Array, out: Array
    ) -> float:
        """Write the gradient into `out`, from the rows' `score`. Returns the offsets' log density."""
        by_offset, value = out[self.offsets].reshape(self.shape), 0.0
        by_z, by_factor = [-one.z for one in placed], list[list[float]]()
        for k in reversed(range(len(factor))):
            (*shared, own), (_, z, mean, gap, variance, sd, pull) = factor[k], placed[k]
            by_u = self.summed(k, score)
            total, shrinkage = by_z[k] + own * by_u, own * self.information[k] * variance
            by_offset[k] = total * sd
            by_row = []
            for j, entry in enumerate(shared):
                by_base = by_u - total * shrinkage
                by_z[j] += entry * by_base
                by_row.append(by_base.dot(placed[j].z))
            by_row.append(by_u.dot(z) + total.dot(pull) - shrinkage.dot(total * (mean + mean + gap) + 1))
            by_factor.insert(0, by_row)
            value += np.add.reduce(np.log(sd)) - z.dot(z) / 2
        out[self.spread] = _by_spread(theta[self.spread].tolist(), factor, by_factor)
        return value


def _by_spread(spread: list[float], factor: Factor, by_factor: Factor) -> list[float]:
    """The chain rule through `cholesky_factor`."""
    slopes: list[float] = []
    for row, by_row in zip(factor, by_factor, strict=True):
        *partials, log_sd = spread[len(slopes) : len(slopes) + len(row)]
        products = [entry * slope for entry, slope in zip(row, by_row, strict=True)]
        left = exp(log_sd)
        for j, value in enumerate(partials):
            slopes.append(by_row[j] * left / cosh(value) ** 2 - tanh(value) * sum(products[j + 1 :]))
            left /= cosh(value)
        slopes.append(sum(products))
    return slopes


class GroupEffects(Latent):
    def __init__(self, effect: RandomEffect, slots: slice) -> None:
        entries = list(zip(*(index.tolist() for index in effect.entries), strict=True))
        super().__init__(entries, effect.levels, range(slots.start, slots.stop))
        self.codes = effect.codes
        self.columns = [None if (column == 1).all() else column for column in effect.columns]

    def in_rows(self, effect: int, u: Array) -> Array:
        column = self.columns[effect]
        return u.take(self.codes) if column is None else u.take(self.codes) * column

    def summed(self, effect: int, by_row: Array, power: int = 1) -> Array:
        if (column := self.columns[effect]) is not None:
            by_row = by_row * (column if power == 1 else column**power)
        return np.bincount(self.codes, by_row, self.shape[1])  # type: ignore[return-value]


class Curvature(Latent):
    def __init__(self, columns: Array, slot: int) -> None:
        super().__init__([(0, 0)], len(columns), range(slot, slot + 1))
        self.columns = columns

    def in_rows(self, effect: int, u: Array) -> Array:
        return np.asarray(u.dot(self.columns))

    def summed(self, effect: int, by_row: Array, power: int = 1) -> Array:
        return np.asarray((self.columns if power == 1 else self.columns**power).dot(by_row))
