"""The seam between a fit and what is concluded from it: standard errors, df, limits, tests and draws.

`wald.py` and `posterior.py` implement it, and `fitted.uncertainty_of` chooses between them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.model.estimands import Estimand, LinearCombinations
from glmflow.model.gaps import Gap, deepest, gap_where


class Adjustment(Protocol):
    """The reference distribution of a family of t statistics that are read together."""

    def p_value(self, statistic: Array, df: Array) -> Array: ...

    def critical_value(self, confidence: float, df: Array) -> Array: ...


class RowTests(NamedTuple):
    """Of each row against zero. The fields before `gaps` are named as the tables' columns."""

    estimate: Array
    std_error: Array
    df: Array
    statistic: Array
    p_value: Array
    conf_low: Array
    conf_high: Array
    gaps: Index


class JointTest(NamedTuple):
    """That several combinations are all zero. With infinite `df_denominator` it is a chi-square test."""

    chisq: float
    df: int
    df_denominator: float
    p_value: float

    @property
    def f(self) -> float:
        return self.chisq / self.df if self.df else np.nan


@dataclass(frozen=True, eq=False)
class Estimates(ABC):
    """What is known of each row of an estimand. Every array is (..., rows)."""

    value: Array
    std_error: Array  # NaN where the value is not estimable, or is infinite in the limit
    df: Array  # infinite where the reference distribution is not t
    gaps: Index  # the `Gap` of each row that has no standard error

    @abstractmethod
    def take(self, rows: Index) -> Self: ...

    @abstractmethod
    def limits(self, confidence: float) -> Array:
        """(2, ..., rows): the lower limits, and the upper."""

    @abstractmethod
    def tests(self, confidence: float, adjustment: Adjustment | None = None) -> RowTests:
        """With an `adjustment`, the rows are one family, whose limits hold all at once."""

    @abstractmethod
    def moments(self, function: Callable[[Array], Array]) -> tuple[Array, Array]:
        """The estimate and the standard error of a monotone function of each value."""

    @abstractmethod
    def cdf(self, values: Array) -> Array:
        """The confidence that each truth lies below `values`, which may have further axes in front."""


@dataclass(frozen=True, eq=False)
class Uncertainty(ABC):
    """Of the coefficients of the fits at `position`.

    A slice gives every array a first axis of fits, which the shapes below write as `...`; a number gives
    none. `points` and `coefficients` need no `fits.roots`.
    """

    block: Block
    fits: Fits
    position: int | slice

    has_p_values: ClassVar[bool]

    @property
    def x(self) -> Array:
        return np.asarray(self.fits.coefficients[self.position])

    @property
    def root(self) -> Array:
        """(..., coefficients, any): the covariance is root @ root.T."""
        assert self.fits.roots is not None
        return np.asarray(self.fits.roots[self.position])

    @property
    @abstractmethod
    def points(self) -> Array:
        """(..., points, coefficients): a function of the coefficients is summarised over these."""

    @abstractmethod
    def coefficients(self) -> Estimates:
        """Of each coefficient on its own."""

    @abstractmethod
    def of(self, estimand: Estimand) -> Estimates: ...

    def _gaps(self, estimand: Estimand, value: Array, std_error: Array, *own: Index) -> Index:
        """A row that lacks its error for none of the estimand's reasons, nor one's `own`, has overflowed."""
        is_missing = np.isnan(std_error)
        if not is_missing.any():
            return np.zeros(std_error.shape, np.intp)
        overflows = np.where(np.isinf(value), Gap.AT_END, Gap.TOO_LARGE)
        return gap_where(is_missing, deepest(overflows, estimand.gaps(self.x), *own))

    def linear(self, weights: Array) -> Estimates:
        """Of the combinations `weights` (rows, coefficients)."""
        return self.of(LinearCombinations(weights))

    @abstractmethod
    def joint_test(self, weights: Array) -> JointTest:
        """For one fit, that the linearly independent `weights` (rows, coefficients) all give zero."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """(..., count, coefficients): values that the coefficients could have. `Estimand.at` takes them."""

    @abstractmethod
    def group_effects(self) -> list[tuple[Array, Array]]:
        """For each random effect of one fit: its (levels, effects) estimates, and their sds."""

    def nearest_null(self, weights: Array) -> Array:
        """For one fit, the coefficients nearest to its own, in standard errors, that `weights` take to 0."""
        return self.x - self.root @ self._whitened_step(weights)

    def _whitened_step(self, weights: Array) -> Array:
        """The step from that null to the fit, in the columns of `root`. NaN if a coefficient is infinite."""
        used = weights.any(axis=0)
        root = weights[:, used] @ self.root[used]
        if not len(weights):
            return np.zeros(root.shape[1])
        std_error = np.linalg.norm(root, axis=1)
        if not ((std_error > 0).all() and np.isfinite(self.fits.variances[self.position][used]).all()):
            return np.full(root.shape[1], np.nan)
        z = weights[:, used] @ self.x[used] / std_error
        return np.asarray(np.linalg.lstsq(root / std_error[:, None], z)[0])
