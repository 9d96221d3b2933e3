"""Functions of a fit's coefficients: what an `Uncertainty` is asked about."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.problem import Predictor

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

    def at(self, x: Array) -> Array:
        if self.function is None:
            return self.predictors[0].at(x)
        return self.function(*(predictor.at(x) for predictor in self.predictors))

    def jacobian(self, x: Array) -> Array:
        rows = self.predictors[0].columns.values.shape[1]
        jacobian = np.zeros((*x.shape[:-1], rows, x.shape[-1]))
        for predictor, slope in zip(self.predictors, self._slopes(x), strict=False):
            jacobian[..., predictor.slots] = slope[..., None] * predictor.columns.values.T
        return jacobian

    def _slopes(self, x: Array) -> list[Array]:
        """The derivative in each linear predictor, up to the last one that matters."""
        if self.function is None:
            return [np.ones(1)]
        etas = [predictor.at(x) for predictor in self.predictors]
        slopes = []
        for k, eta in enumerate(etas):
            above = self.function(*etas[:k], eta + STEP, *etas[k + 1 :])
            below = self.function(*etas[:k], eta - STEP, *etas[k + 1 :])
            slopes.append((above - below) / (2 * STEP))
        return slopes

    def estimable(self) -> Mask:
        return self.estimable_rows


@dataclass(frozen=True, eq=False)
class Differences(Estimand):
    """The rows `first` of another estimand, less its rows `second`."""

    of: OfPredictors
    first: Index
    second: Index

    def at(self, x: Array) -> Array:
        values = self.of.at(x)
        return values[..., self.first] - values[..., self.second]

    def jacobian(self, x: Array) -> Array:
        jacobian = self.of.jacobian(x)
        return jacobian[..., self.first, :] - jacobian[..., self.second, :]

    def estimable(self) -> Mask:
        estimable = self.of.estimable()
        return estimable[..., self.first] & estimable[..., self.second]
