"""A random effect, as the engine is given it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index


@dataclass(frozen=True, eq=False)
class RandomEffect:
    """Normal effects on the mean's predictor: for each level of a factor, one for each of `columns`.

    Its parameters are the entries of the Cholesky factor of their covariance, in the columns' own units:
    the lower triangle by rows, or the diagonal alone if the effects are not `correlated`.
    """

    codes: Index
    levels: int
    columns: Array  # (effects, rows)
    correlated: bool

    @cached_property
    def entries(self) -> tuple[Index, Index]:
        count = len(self.columns)
        rows, columns = np.tril_indices(count) if self.correlated else np.diag_indices(count)
        return rows, columns

    def regrouped(self, codes: Index, rows: Index | slice = slice(None)) -> "RandomEffect":
        """On `rows`, in the groups `codes`, numbered afresh."""
        levels, codes = np.unique(codes, return_inverse=True)
        return replace(self, codes=codes, levels=len(levels), columns=self.columns[:, rows])

    def factor(self, parameters: Array) -> Array:
        """(..., effects, effects), from (..., parameters)."""
        factor = np.zeros((*parameters.shape[:-1], len(self.columns), len(self.columns)))
        factor[..., *self.entries] = parameters
        return factor

    def contribution(self, b: Array, rows: Index | slice = slice(None)) -> Array:
        """Zb: what the groups' effects `b` (..., levels, effects) add to the predictor, as (..., rows)."""
        return np.asarray(np.einsum("qi,...iq->...i", self.columns[:, rows], b[..., self.codes[rows], :]))
