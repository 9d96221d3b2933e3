"""Weighted sums of an estimand's rows: what contrasts and slopes both are."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.model.estimands import Estimand

ROUNDING = 1e-13  # of its terms' sizes: a smaller sum is one that the model holds at zero


class RowWeights(NamedTuple):
    """Sum i adds the `rows[i]` of something, times `weights[i]`. Both are (sums, terms)."""

    rows: Index
    weights: Array

    @classmethod
    def differences(cls, first: Index, second: Index) -> Self:
        return cls(np.column_stack([first, second]), np.tile([1.0, -1.0], (len(first), 1)))

    def repeated(self, times: int, stride: int) -> "RowWeights":
        """The same sums in each of so many runs of `stride` rows."""
        rows = self.rows + stride * np.arange(times)[:, None, None]
        return RowWeights(rows.reshape(-1, self.rows.shape[1]), np.tile(self.weights, (times, 1)))

    def of(self, values: Array) -> Array:
        """From (..., rows) to (..., sums)."""
        total, size = np.zeros((2, *values.shape[:-1], len(self.rows)))
        for rows, weights in zip(self.rows.T, self.weights.T, strict=True):
            term = values[..., rows] * weights
            total += term
            size += np.abs(term)
        return np.where(np.abs(total) < ROUNDING * size, 0, total)


@dataclass(frozen=True, eq=False)
class WeightedSums(Estimand):
    """Of the rows of another estimand."""

    of: Estimand
    sums: RowWeights

    def at(self, x: Array) -> Array:
        return self.sums.of(self.of.at(x))

    def jacobian(self, x: Array) -> Array:
        return self.sums.of(self.of.jacobian(x).mT).mT

    def estimable(self) -> Mask:
        estimable = self.of.estimable()
        return estimable if estimable.shape[-1] == 1 else np.all(estimable[..., self.sums.rows], axis=-1)

    def gaps(self, x: Array) -> Index:
        gaps = self.of.gaps(x)
        return gaps if gaps.shape[-1] == 1 else np.max(gaps[..., self.sums.rows], axis=-1)
