"""Functions of a fit's coefficients: what an `Uncertainty` is asked about."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.problem import Predictor
from glmflow.engine.random_effect import RandomEffect
from glmflow.model.gaps import NO_GAPS, Gap, deepest, gap_where

STEP = 1e-5  # of a central difference in a linear predictor: truncation against rounding
FLAT = 1e-3  # a slope on the scale of the limits
OVERFLOWS = 700  # a predictor whose exponential is about the greatest number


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

    def gaps(self, x: Array) -> Index:
        """The `Gap` of each row that has no value, where it can tell. It broadcasts to (..., rows)."""
        return NO_GAPS

    def is_saturated(self, x: Array) -> Mask:
        """The rows that no predictor moves any more, as where all the chance lies on one middle class."""
        return np.zeros(1, bool)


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
            slope = (above - below) / (2 * step)
            if (is_one_sided := np.isnan(above) != np.isnan(below)).any():  # at the edge of a link's range
                centre = self.function(*etas)
                slope = np.where(is_one_sided, np.fmax(above - centre, centre - below) / step, slope)
            slopes.append(slope)
        return slopes

    def estimable(self) -> Mask:
        return self.estimable_rows

    def gaps(self, x: Array) -> Index:
        gaps = [gap_where(~self.estimable_rows, Gap.NOT_ESTIMABLE)]
        overflows = np.zeros(1, bool)
        for predictor in self.predictors:
            inputs = predictor.columns.values.sum(axis=0) + (
                0 if predictor.offset is None else predictor.offset
            )
            gaps.append(gap_where(~np.isfinite(inputs), Gap.MISSING))
            overflows = overflows | (np.abs(predictor.at(x)) > OVERFLOWS)
        return deepest(*gaps, gap_where(np.isnan(self.at(x)) & ~overflows, Gap.OUT_OF_RANGE))

    def is_saturated(self, x: Array) -> Mask:
        if self.function is None:
            return super().is_saturated(x)
        first, *others = self._slopes(x)
        return np.asarray(sum(map(np.abs, others), np.abs(first) * self.unit) < FLAT)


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

    def gaps(self, x: Array) -> Index:
        variance = self.variance.at(x)
        return deepest(self._given(variance).gaps(x), gap_where(np.isnan(variance), Gap.MISSING))

    def is_saturated(self, x: Array) -> Mask:
        return self._given(self.variance.at(x)).is_saturated(x)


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

    def gaps(self, x: Array) -> Index:
        return self.of.gaps(x)


@dataclass(frozen=True, eq=False)
class Restricted(Estimand):
    """Another estimand, which is unknown in those (..., rows) that have one of the `own_gaps`."""

    of: Estimand
    own_gaps: Index

    def at(self, x: Array) -> Array:
        return self.of.at(x)

    def jacobian(self, x: Array) -> Array:
        return self.of.jacobian(x)

    def estimable(self) -> Mask:
        return np.asarray(self.of.estimable() & (self.own_gaps == Gap.NONE))

    def gaps(self, x: Array) -> Index:
        return deepest(self.of.gaps(x), self.own_gaps)
