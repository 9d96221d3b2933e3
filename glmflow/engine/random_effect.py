"""A random effect, as the engine is given it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.covariance import CorrelatedCovariance, Covariance

if TYPE_CHECKING:
    from glmflow.engine.correlation import Correlation, Sites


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

    @property
    def correlation(self) -> "Correlation | None":
        """Among the levels, unless they are independent."""
        return self.covariance.correlation if isinstance(self.covariance, CorrelatedCovariance) else None

    @property
    def in_units(self) -> Mask:
        """Which of its parameters grow with the effects, as the one that sets a correlation does not."""
        return self.covariance.scales | (self.correlation is None)

    def regrouped(self, codes: Index, rows: Index | slice = slice(None)) -> "RandomEffect":
        """On `rows`, in the groups `codes`, numbered afresh. Level l + k * `levels` is a copy of l."""
        levels, codes = np.unique(codes, return_inverse=True)
        covariance = self.covariance
        if isinstance(covariance, CorrelatedCovariance):
            covariance = covariance.among(covariance.correlation.with_copies(levels))
        return RandomEffect(codes, len(levels), self.columns[:, rows], covariance)

    def drawn(self, parameters: Array, rng: np.random.Generator) -> Array:
        """New effects b (draws, levels, effects), for `parameters` (draws, size)."""
        u = rng.standard_normal((len(parameters), self.levels, len(self.columns)))
        if isinstance(covariance := self.covariance, CorrelatedCovariance):
            t = covariance.t(parameters)
            for value in np.unique(t).tolist():
                u[t == value, :, 0] = covariance.correlation.drawing_root(value).times(u[t == value, :, 0])
        return np.asarray(u @ self.factor(parameters).mT)

    def factor(self, parameters: Array) -> Array:
        """Lambda (..., effects, effects), from (..., parameters). A level's covariance is Lambda Lambda'."""
        return self.covariance.factor(parameters)

    def loadings(self, parameters: Array) -> Array:
        """(Z Lambda)' as (..., effects, rows). A row's squared length is its variance in a new group."""
        return self.factor(parameters).mT @ self.columns

    def contribution(self, b: Array, rows: Index | slice = slice(None)) -> Array:
        """Zb: what the groups' effects `b` (..., levels, effects) add to the predictor, as (..., rows)."""
        return np.asarray(np.einsum("qi,...iq->...i", self.columns[:, rows], b[..., self.codes[rows], :]))


class NewEffect(NamedTuple):
    """A random effect on other rows. A row that lacks it has `columns` of zeros, and any code or site."""

    codes: Index
    columns: Array
    sites: "Sites | None" = None  # for a correlated effect, in place of the codes

    def take(self, rows: Index) -> "NewEffect":
        return NewEffect(self.codes[rows], self.columns[:, rows], self.sites and self.sites.take(rows))

    def contribution(self, effect: RandomEffect, theta: Array, b: Array) -> tuple[Array, Array | float]:
        """Its mean (draws, rows) and variance, given the fitted levels' `b` (draws, levels, effects).

        All draws of `theta` (draws, size) are taken to have their median t.
        """
        covariance = effect.covariance
        if self.sites is None or not isinstance(covariance, CorrelatedCovariance):
            return np.einsum("qi,...iq->...i", self.columns, b[..., self.codes, :]), 0.0
        weights, variance = covariance.correlation.kriging(float(np.median(covariance.t(theta))), self.sites)
        return (weights @ b[..., 0].T).T * self.columns[0], variance * self.columns[0] * theta[:, :1] ** 2
