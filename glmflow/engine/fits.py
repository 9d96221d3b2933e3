"""What the engine gives back."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.member_arrays import MemberArrays


class Ending(IntEnum):
    """How a fit ended. Up to SEPARATED, its log-likelihood is the maximum or the supremum."""

    CONVERGED = 0
    BOUNDARY = 1  # a parameter outside the mean ran to the end of its range
    EDGE = 2  # a fitted mean lies at the end of the link's range
    SEPARATED = 3  # a coefficient of the mean is infinite
    NOT_CONVERGED = 4
    NO_START = 5  # no coefficients keep every mean in range
    EXACT = 6  # the residuals are zero, so the density is unbounded


@dataclass(frozen=True, eq=False)
class EffectiveDf(MemberArrays):
    """Degrees of freedom where a penalty makes them fewer than the coefficients."""

    total: Array  # what a criterion counts
    mean: Array  # those of the mean alone
    smooths: Array  # (members, penalties): those of each one's columns, or its share of them
    sds: Array  # (members, penalties): the standard deviations that were chosen; 0 for one that is absent


@dataclass(frozen=True, eq=False)
class Satterthwaite(MemberArrays):
    """A contrast c with variance v has 2 v^2 / sum((c' slope c)^2) degrees of freedom."""

    df: Array  # (members, coefficients)
    covariance_slopes: Array | None = None  # with roots: (members, any, coefficients, coefficients)
    roots: Array | None = None  # of the covariance that gives v, where that is a working model's


@dataclass(frozen=True, eq=False)
class Integration(MemberArrays):
    """How the random effects were integrated out of each member's `loglik`."""

    nodes: Index  # of quadrature; 1 for Laplace's method, with or without the next term of its series
    is_laplace: Mask  # whether `loglik` is an approximation that nothing has corrected
    correction: Array  # `loglik` less Laplace's approximation: at its own maximum, if that was sought
    error: Array  # a rough estimate of the true integral less `loglik`; 0 where it is negligible

    @staticmethod
    def exact(members: int) -> "Integration":
        return Integration(np.ones(members, np.intp), np.zeros(members, bool), *np.zeros((2, members)))


@dataclass(frozen=True, eq=False)
class Posterior(MemberArrays):
    """A sample from each member's posterior. A slot is a coefficient, or after those a smooth's sd."""

    draws: Array  # (members, draws, coefficients)
    smooth_sds: Array  # (members, draws, smooths)
    effect_draws: Array  # (members, draws, the effects of every group)
    diverging: Mask  # (members, draws)
    sampled: Mask  # (members, slots), and so are the three diagnostics
    rhat: Array
    ess_bulk: Array
    ess_tail: Array
    elpd: Array  # (members, rows): each row's log predictive density when it is left out
    pareto_k: Array  # (members, rows)
    p_loo: Array
    acceptance: Array  # the rate that the sampler aimed at


@dataclass(frozen=True, eq=False)
class Fits(MemberArrays):
    """The fits of a batch. Every array has one row for each member."""

    masks: Mask  # what was estimated, once aliased columns were dropped
    coefficients: Array  # one that is infinite in the limit holds the large value that it reached
    variances: Array  # inf for those; 0 for a coefficient that was not estimated
    loglik: Array
    endings: Index
    roots: Array | None = None  # (members, coefficients, any): the covariance is root @ root.T
    limits: Array | None = None  # with `roots`, in that shape: the directions in which the fit ran away
    effective_df: EffectiveDf | None = None
    satterthwaite: Satterthwaite | None = None
    integration: Integration | None = None
    provisional: Mask | None = None  # those whose errors still lack the correction for small samples
    posterior: Posterior | None = None
    penalised_loglik: Array | None = None  # what was maximised, where `loglik` is only its value there
    restricted_loglik: Array | None = None  # REML's maximum, where the ranking asks for it
    responses: Array | None = None  # (members, rows): what each was fitted to, if not the problem's own

    def __len__(self) -> int:
        return len(self.loglik)

    @property
    def usable(self) -> Mask:
        return self.endings <= Ending.SEPARATED

    @property
    def df(self) -> Array:
        """The parameters that a criterion counts."""
        if self.effective_df is not None:
            return self.effective_df.total
        counted = self.masks if self.posterior is None else self.posterior.sampled
        return np.asarray(counted.sum(axis=1), dtype=float)

    @property
    def ranked_loglik(self) -> Array:
        """What criteria, and ratios between candidates, are taken from."""
        return self.loglik if self.restricted_loglik is None else self.restricted_loglik

    @property
    def loglik_error(self) -> Array:
        """As `Integration.error`."""
        return np.zeros(len(self)) if self.integration is None else self.integration.error

    @property
    def is_laplace(self) -> Mask:
        """As `Integration.is_laplace`. A test with one such model takes both without their correction."""
        return np.zeros(len(self), bool) if self.integration is None else self.integration.is_laplace

    @property
    def laplace_correction(self) -> Array:
        """As `Integration.correction`."""
        return np.zeros(len(self)) if self.integration is None else self.integration.correction

    def mean_df(self, mean: slice) -> Array:
        """The parameters of the mean, whose coefficients are `mean`."""
        if self.effective_df is not None:
            return self.effective_df.mean
        return np.asarray(self.masks[:, mean].sum(axis=1), dtype=float)

    @staticmethod
    def blank(members: int, size: int, roots: bool) -> "Fits":
        return Fits(
            np.zeros((members, size), bool),
            np.zeros((members, size)),
            np.zeros((members, size)),
            np.full(members, np.nan),
            np.full(members, Ending.NO_START, np.intp),
            np.zeros((members, size, size)) if roots else None,
            np.zeros((members, size, size)) if roots else None,
        )
