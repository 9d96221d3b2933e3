"""The seam for the covariance of a random term's effects. Its structures are in `terms/covariance/`.

Each level's effects are b = Lambda(theta) u, with u standard normal, so their covariance is Lambda Lambda'.
Bates, Mächler, Bolker & Walker (2015), Journal of Statistical Software 67(1), section 2.2. Unlike lme4's,
this Lambda is not relative to sigma, and theta has no bounds: a variance of zero is an ordinary value.

Where the levels are correlated, u has a `Correlation` among them in place of the identity.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import finite_or_zero

if TYPE_CHECKING:
    from glmflow.engine.correlation import Correlation


class CovarianceFactor(ABC):
    """Lambda as a function of theta: all that the search for a maximum asks.

    `theta` is (members, size). The defaults suit a factor in which each parameter scales effects of its own.
    """

    size: int  # the number of parameters
    scales: Mask  # (size,): those at whose zero the covariance is singular

    @abstractmethod
    def factor(self, theta: Array) -> Array:
        """Lambda, as (..., effects, effects), from (..., size)."""

    @abstractmethod
    def jacobian(self, theta: Array) -> Array:
        """Lambda's derivative by each parameter. It broadcasts to (members, size, effects, effects)."""

    def gradient(self, theta: Array, by_factor: Array) -> Array:
        """The chain rule: a gradient by theta, from one by Lambda (members, effects, effects)."""
        return np.asarray(np.einsum("...ij,...kij->...k", by_factor, self.jacobian(theta)))

    def start(self, sd: float) -> Array:
        """(size,): the parameters of independent effects with this standard deviation."""
        return np.where(self.scales, sd, 0.0)

    def squaring_curvature(self, theta: Array, by_factor: Array) -> Array:
        """(members, size, size): the part of the Hessian that comes from squaring Lambda, made positive.

        At a variance of zero there is no other part, so the search needs it to arrive there.
        """
        ratios = finite_or_zero(self.gradient(theta, by_factor) / theta)
        return np.asarray(np.abs(ratios)[:, None] * np.eye(self.size))

    def lower_rank(self, theta: Array, below: float) -> tuple[Mask, Array]:
        """Who should search again from a singular covariance, having an sd `below` this; and from where."""
        return np.zeros(len(theta), bool), theta

    def off_limits(self, theta: Array) -> Array:
        """A start near `theta`, with all but the scales brought back to where the likelihood slopes."""
        return theta

    def signs(self, theta: Array) -> Array:
        """The 1s and -1s that turn `theta` into the form reported, and leave its covariance the same."""
        return np.where(self.scales & (theta < 0), -1.0, 1.0)


class ParameterLabel(NamedTuple):
    """What one parameter is reported as."""

    parameter: int
    kind: str  # as in the table `random`: "sd" or "cor"; or a correlation's parameter
    term: str  # the effect's name, or the names of two


class Covariance(CovarianceFactor):
    """A structure that a formula can give to the effects of one grouping factor."""

    # Where in Lambda each parameter stands, as (rows, columns). Priors and the sampler are stated on these.
    entries: tuple[Index, Index]

    @property
    @abstractmethod
    def independent_sets(self) -> list[slice]:
        """The effects, in sets that are independent of one another and free within.

        One term is nested in another when each of its sets lies in the span of one of the other's.
        """

    @abstractmethod
    def whitening(self, columns: Array, all_free: bool) -> Array:
        """T (effects, effects), such that T @ `columns` are of like size, and take this same structure.

        Unless the parameters are `all_free`, T must not mix them.
        """

    @abstractmethod
    def unwhitening(self, whitening: Array, unit: float) -> Array:
        """The matrix (size, size) that takes theta for whitened columns, in this `unit`, to the given's."""

    @abstractmethod
    def labels(self, names: Sequence[str]) -> list[ParameterLabel]:
        """The words for each parameter, in the order of a table, given the effects' `names`."""

    @abstractmethod
    def reported(self, theta: Array) -> Array:
        """(..., size): the values that `labels` names."""


class CorrelatedCovariance(Covariance):
    """One effect for each level, with a `correlation` among the levels.

    Its first parameter is the standard deviation. If the correlation has one, the last gives its t.
    """

    correlation: "Correlation"

    @abstractmethod
    def t(self, theta: Array) -> Array:
        """(...), from (..., size)."""

    @abstractmethod
    def t_slope(self, theta: Array) -> Array:
        """By the last parameter."""

    @abstractmethod
    def t_curvature(self, theta: Array, by_t: Array) -> Array:
        """As `squaring_curvature`, for the last parameter, given the gradient by t."""

    @abstractmethod
    def with_t(self, theta: Array, t: Array | float) -> Array: ...

    @abstractmethod
    def among(self, correlation: "Correlation") -> Self:
        """The same parameters, for other levels."""
