"""One term of the random-effects model matrix Z, with its block of Lambda, in the solver's layout."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.covariance import CovarianceFactor
from glmflow.engine.mixed.grouping import Grouping
from glmflow.engine.mixed.structure import Pattern


@dataclass(frozen=True, eq=False)
class EffectTerm:
    """Effects that share a grouping. Z is never formed: products with it are sums and look-ups by group.

    Rows are sorted by group and levels run along the last axis, so that both read memory in order.
    """

    grouping: Grouping
    span: slice  # its place in the vector of all effects
    columns: Array  # (effects, rows); (1, 1) for an intercept alone
    slots: Index  # the place of theta among the model's parameters
    covariance: CovarianceFactor
    unit: float  # multiplies the covariance's factor, so that a theta of 1 is large

    @staticmethod
    def placed(
        structure: Pattern,
        position: int,
        *,
        columns: Array,
        slots: Index,
        covariance: CovarianceFactor,
        unit: float = 1,
    ) -> "EffectTerm":
        """The term at `position` in `structure`, in whose order the rows of `columns` must be."""
        if len(columns) == 1 and (columns == 1).all():
            columns = np.ones((1, 1))
        grouping, span = structure.groupings[position], structure.spans[position]
        return EffectTerm(grouping, span, columns, slots, covariance, unit)

    @property
    def is_intercept(self) -> bool:
        return bool(self.columns.shape[1] == 1)

    def factor(self, x: Array) -> Array:
        """Lambda (members, effects, effects), from all the parameters `x`."""
        return self.unit * self.covariance.factor(x[:, self.slots])

    def part(self, effects: Array) -> Array:
        """(..., effects, levels), from the vector of all effects."""
        return effects[..., self.span].reshape(*effects.shape[:-1], len(self.columns), self.grouping.count)

    def z_times(self, b: Array) -> Array:
        """Zb as (..., rows), from (..., effects, levels)."""
        if self.is_intercept:
            return self.grouping.spread(b[..., 0, :])
        if self.grouping.count == 1:
            return b[..., 0] @ self.columns
        return np.asarray(np.einsum("...in,in->...n", self.grouping.spread(b), self.columns))

    def z_transpose_times(self, values: Array) -> Array:
        """Z' values as (..., effects, levels), from (..., rows)."""
        if self.is_intercept:
            return self.grouping.sum(values)[..., None, :]
        if self.grouping.count == 1 and values.shape[-1] > 1:
            return (values @ self.columns.T)[..., None]
        return self.grouping.sum(values[..., None, :] * self.columns)
