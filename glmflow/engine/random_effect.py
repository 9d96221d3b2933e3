"""A random effect, as the engine is given it."""

from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.covariance import Covariance


@dataclass(frozen=True, eq=False)
class RandomEffect:
    """Normal effects b on the mean's predictor: for each level of a factor, one for each of `columns`.

    Its parameters are those of `covariance`, in the columns' own units.
    """

    codes: Index  # each row's level
    levels: int
    columns: Array  # (effects, rows)
    covariance: Covariance

    @property
    def entries(self) -> tuple[Index, Index]:
        return self.covariance.entries

    @property
    def correlated(self) -> bool:
        return len(self.covariance.independent_sets) == 1

    def regrouped(self, codes: Index, rows: Index | slice = slice(None)) -> "RandomEffect":
        """On `rows`, in the groups `codes`, numbered afresh."""
        levels, codes = np.unique(codes, return_inverse=True)
        return replace(self, codes=codes, levels=len(levels), columns=self.columns[:, rows])

    def factor(self, parameters: Array) -> Array:
        """Lambda (..., effects, effects), from (..., parameters). A level's covariance is Lambda Lambda'."""
        return self.covariance.factor(parameters)

    def loadings(self, parameters: Array) -> Array:
        """(Z Lambda)' as (..., effects, rows). A row's squared length is its variance in a new group."""
        return self.factor(parameters).mT @ self.columns

    def contribution(self, b: Array, rows: Index | slice = slice(None)) -> Array:
        """Zb: what the groups' effects `b` (..., levels, effects) add to the predictor, as (..., rows)."""
        return np.asarray(np.einsum("qi,...iq->...i", self.columns[:, rows], b[..., self.codes[rows], :]))
