"""Functions of a fit's coefficients: what an `Uncertainty` is asked about."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.problem import Predictor
from glmflow.engine.random_effect import RandomEffect

STEP = 1e-5  # of a central difference in a linear predictor: truncation against rounding


class Estimand(ABC):
    """Some values, called its rows, that follow from the coefficients `x`, of shape (..., coefficients)."""

    @abstractmethod
    def at(self, x: Array) -> Array:
        """(..., rows)."""

    @abstractmethod
    def jacobian(self, x: Array) -> Array:
        """(..., rows, coefficients)."""

    def estimable(self) -> Mask:
        """False in the rows that the data cannot determine. It broadcasts to (fits, rows)."""
        return np.ones(1, bool)


@dataclass(frozen=True, eq=False)
class LinearCombinations(Estimand):
    weights: Array  # (rows, coefficients)

    def at(self, x: Array) -> Array:
        return x @ self.weights.T

    def jacobian(self, x: Array) -> Array:
        return np.broadcast_to(self.weights, (*x.shape[:-1], *self.weights.shape))


@dataclass(frozen=True, eq=False)
class OfPredictors(Estimand):
    """`function(*eta)` of the linear predictors, row by row. Without one, the first predictor itself."""

    predictors: Sequence[Predictor]
    function: Callable[..., Array] | None
    estimable_rows: Mask
    unit: float = 1.0  # a large change in the first predictor

    def at(self, x: Array) -> Array:
        if self.function is None:
            return self.predictors[0].at(x)
        return self.function(*(predictor.at(x) for predictor in self.predictors))

    def jacobian(self, x: Array) -> Array:
        rows = self.predictors[0].columns.values.shape[1]
        jacobian = np.zeros((*x.shape[:-1], rows, x.shape[-1]))
        for predictor, slope in zip(self.predictors, self._slopes(x), strict=False):
            jacobian[..., predictor.slots] = slope[..., None] * predictor.jacobian(x)
        return jacobian

    def _slopes(self, x: Array) -> list[Array]:
        """The derivative in each linear predictor, up to the last one that matters."""
        if self.function is None:
            return [np.ones(1)]
        etas = [predictor.at(x) for predictor in self.predictors]
        slopes = []
        for k, eta in enumerate(etas):
            step = STEP if k else STEP * self.unit
            above = self.function(*etas[:k], eta + step, *etas[k + 1 :])
            below = self.function(*etas[:k], eta - step, *etas[k + 1 :])
            slopes.append((above - below) / (2 * step))
        return slopes

    def estimable(self) -> Mask:
        return self.estimable_rows


@dataclass(frozen=True, eq=False)
class GroupVariance(Estimand):
    """The variance that random effects add to the mean's predictor, in a new group.

    Each of `terms` is an effect with its columns in these rows, and the place of its parameters. An effect
    may come several times: a row that averages over levels needs a set of columns for each direction of Z'Z.
    """

    terms: Sequence[tuple[RandomEffect, slice]]
    rows: int

    def at(self, x: Array) -> Array:
        variance = np.zeros((*x.shape[:-1], self.rows))
        for effect, slots in self.terms:
            variance += _squared_lengths(effect, x[..., slots])
        return variance

    def jacobian(self, x: Array) -> Array:
        jacobian = np.zeros((*x.shape[:-1], self.rows, x.shape[-1]))
        for effect, slots in self.terms:
            theta = x[..., None, slots]
            size = STEP * np.maximum(np.abs(theta).max(axis=-1, keepdims=True), STEP)
            steps = size * np.eye(theta.shape[-1])
            rise = _squared_lengths(effect, theta + steps) - _squared_lengths(effect, theta - steps)
            jacobian[..., slots] += (rise / (2 * size)).mT
        return jacobian


def _squared_lengths(effect: RandomEffect, theta: Array) -> Array:
    return np.asarray((effect.loadings(theta) ** 2).sum(axis=-2))


@dataclass(frozen=True, eq=False)
class OverGroups(Estimand):
    """`function(variance, *eta)` of the groups' variance and the linear predictors of `fixed`."""

    fixed: OfPredictors
    variance: GroupVariance
    function: Callable[..., Array]

    def _given(self, variance: Array) -> OfPredictors:
        return replace(self.fixed, function=partial(self.function, variance))

    def at(self, x: Array) -> Array:
        return self._given(self.variance.at(x)).at(x)

    def jacobian(self, x: Array) -> Array:
        variance = self.variance.at(x)
        jacobian = self._given(variance).jacobian(x)
        if not variance.any():
            return jacobian
        rise = self._given(variance * (1 + STEP)).at(x) - self._given(variance * (1 - STEP)).at(x)
        slope = np.where(variance > 0, rise / (2 * STEP * variance), 0)
        return jacobian + slope[..., None] * self.variance.jacobian(x)

    def estimable(self) -> Mask:
        return self.fixed.estimable()


@dataclass(frozen=True, eq=False)
class Rescaled(Estimand):
    """A smooth function of each row of another estimand, in which `unit` is a large change."""

    of: Estimand
    function: Callable[[Array], Array]
    unit: float

    def at(self, x: Array) -> Array:
        return self.function(self.of.at(x))

    def jacobian(self, x: Array) -> Array:
        values = self.of.at(x)
        step = STEP * self.unit
        slope = (self.function(values + step) - self.function(values - step)) / (2 * step)
        return slope[..., None] * self.of.jacobian(x)

    def estimable(self) -> Mask:
        return self.of.estimable()


@dataclass(frozen=True, eq=False)
class Restricted(Estimand):
    """Another estimand, which is `known` only in some (..., rows)."""

    of: Estimand
    known: Mask

    def at(self, x: Array) -> Array:
        return self.of.at(x)

    def jacobian(self, x: Array) -> Array:
        return self.of.jacobian(x)

    def estimable(self) -> Mask:
        return self.of.estimable() & self.known
